"""The space in which w0 travels between tunnels: torque as a power law of three channels.

Logarithms free it of units and of the machine's size: a weight says by how many per cent torque
moves when thrust, advance speed or rpm moves by one. The features are fixed in advance, so the
weights of any two tunnels mean the same and can be pooled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows
from workers.torque.data.sampling import HARMONICS, Phase, Sampling, ripple
from workers.torque.ensemble.features import (
    LEVEL,
    RIPPLE,
    SLOPE,
    ageing,
    decaying_sums,
    mean_step,
    soft_clip,
)
from workers.torque.ensemble.kalman import SPANS, KalmanFilter, Posterior

CHANNELS = ("thrust", "advance_speed", "rpm")
# A law has a weight on each channel's level, and on its changes over each of these spans.
CHANGE_SPANS = (1.0, 2.5, 8.0, 40.0)
SHAPE = (1 + len(CHANGE_SPANS), len(CHANNELS))
FIRST_WEIGHT = 1 + 2 * HARMONICS  # its column in the design, after the constant and the ripple
_FILTERED_HARMONICS = 6
_WIDEST_RATIO = 50.0
_AGE_OF_A_GAP = 30.0


@storable("LogTrail")
@dataclass(frozen=True)
class LogFeatureState:
    logs: Floats
    changes: Floats
    phase: Phase


class LogFeatures(NamedTuple):
    design: Floats
    ageing: Floats
    feature_state: LogFeatureState  # after the last row


@storable("LogSignals", sampling="clock")
@dataclass(frozen=True)
class LogFeatureMap:
    sampling: Sampling
    places: NDArray[np.intp]  # the inputs that are used
    typical: Floats  # their medians
    powers: Floats  # (places, channels): how the channels are made of them
    rpm: int | None  # its column, where the angle can be followed

    @classmethod
    def of(cls, X: Floats, kinds: Sequence[str], sampling: Sampling) -> Self:
        exponents = {kind: np.eye(len(CHANNELS))[place] for place, kind in enumerate(CHANNELS)}
        found = {kind: kinds.index(kind) for kind in (*CHANNELS, "penetration") if kind in kinds}
        found = {kind: place for kind, place in found.items() if np.median(X[:, place]) > 0}
        if "advance_speed" in found:
            found.pop("penetration", None)
        elif "penetration" in found:  # advance speed is penetration times rpm
            exponents["penetration"] = exponents["advance_speed"]
            exponents["rpm"] = exponents["rpm"] + exponents["advance_speed"]
        places = np.array(list(found.values()), np.intp)
        powers = np.reshape([exponents[kind] for kind in found], (-1, len(CHANNELS)))
        rpm = found.get("rpm") if sampling.resolves_angle else None
        return cls(sampling, places, np.median(X[:, places], axis=0), powers, rpm)

    @property
    def channels(self) -> list[str]:
        return [name for name, made in zip(CHANNELS, self.powers.T, strict=True) if made.any()]

    def start(self, first: Floats) -> LogFeatureState:
        changes = np.zeros((len(CHANGE_SPANS), len(CHANNELS)))
        return LogFeatureState(self._logs(first[None])[0], changes, Phase())

    def transform(self, X: Floats, time: Floats, feature_state: LogFeatureState) -> LogFeatures:
        logs = self._logs(X)
        steps = soft_clip(logs - np.vstack([feature_state.logs, logs[:-1]]), 0.3)
        changes = decaying_sums(steps, np.array(CHANGE_SPANS)[:, None], feature_state.changes)
        rpm = None if self.rpm is None else X[:, self.rpm]
        gaps, turns, phase = self.sampling.angles(time, rpm, feature_state.phase)
        waves = np.zeros((len(X), 2 * HARMONICS)) if rpm is None else ripple(turns)
        design = np.hstack([np.ones((len(X), 1)), waves, logs, changes.reshape(len(X), -1)])
        return LogFeatures(
            design, ageing(gaps, gaps, _AGE_OF_A_GAP), LogFeatureState(logs[-1], changes[-1], phase)
        )

    def _logs(self, X: Floats) -> Floats:
        ratios = np.clip(X[:, self.places] / self.typical, 1 / _WIDEST_RATIO, _WIDEST_RATIO)
        return soft_clip(np.log(ratios) @ self.powers, 3)


@storable("Law", kalman="tracker")
@dataclass(frozen=True)
class PowerLaw:
    """A filter that starts from given weights and needs no fitting, only the tunnel's scale."""

    typical: float  # torque
    kalman: KalmanFilter

    @classmethod
    def of(cls, y: Floats, weights: Floats, variance: float) -> Self:
        """`variance` is that of a level's weight about the given one."""
        step = 1.5 * mean_step(np.log(y)) ** 2 + 1e-8
        order = np.arange(1, _FILTERED_HARMONICS + 1)
        effects = FIRST_WEIGHT + np.arange(math.prod(SHAPE)).reshape(SHAPE)
        groups: list[tuple[Any, int, Any, Any]] = [
            (0, LEVEL, SPANS[LEVEL], step * np.array([0.1, 0.15, 0.3, 20])),
            (order, RIPPLE, SPANS[RIPPLE][-1], 0.1 * step / order),
            (order + HARMONICS, RIPPLE, SPANS[RIPPLE][-1], 0.1 * step / order),
            (effects[0], SLOPE, SPANS[SLOPE][0], variance / 20),
            (effects[0], SLOPE, SPANS[SLOPE][-1], variance),
            (effects[1:].ravel(), SLOPE, SPANS[SLOPE][-1], variance / 5),
        ]
        states = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
        w0 = np.append(np.zeros(FIRST_WEIGHT), weights)
        return cls(float(np.median(y)), KalmanFilter(w0, 0.1 * step, *map(np.concatenate, states)))

    def update(
        self, posterior: Posterior, features: LogFeatures, y: Floats
    ) -> tuple[Posterior, Floats]:
        """The posterior after these rows, and its mean after each."""
        return self.kalman.update(
            posterior, features.design, features.ageing, np.log(y / self.typical)
        )[:2]

    def torque(self, means: Floats, design: Floats, aged: Floats) -> Floats:
        z = self.kalman.components(means, design, aged).sum(axis=1)
        return self.typical * np.exp(np.clip(z, -10, 10))


@dataclass(frozen=True)
class Backtest:
    """The end of a history, on which laws are tried before they are trusted."""

    rows: Rows
    features: LogFeatures
    scored: NDArray[np.intp]
    last: NDArray[np.intp]  # the last known row, for each that is scored

    @classmethod
    def of(cls, rows: Rows, feature_map: LogFeatureMap, ahead: NDArray[np.intp]) -> Self:
        """The last rows are estimated, each from so many rows back."""
        scored = np.arange(len(rows) - len(ahead), len(rows))
        features = feature_map.transform(rows.X, rows.time, feature_map.start(rows.X[0]))
        return cls(rows, features, scored, np.maximum(scored - ahead, 0))

    def evaluate(self, law: PowerLaw) -> tuple[Posterior, Floats]:
        """The law's posterior at the end of the history, and the size of its errors."""
        posterior, means = law.update(law.kalman.prior(), self.features, self.rows.y)
        ages = np.cumsum(self.features.ageing, axis=0)
        aged = ages[self.scored] - ages[self.last]
        estimates = law.torque(means[self.last], self.features.design[self.scored], aged)
        return posterior, np.abs(estimates - self.rows.y[self.scored])
