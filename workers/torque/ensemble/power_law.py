"""Torque as a power law of three channels, which is what any two machines have in common.

Logarithms free it of units and of the machine's size: a weight says by how many per cent torque
moves when thrust, advance speed or rpm moves by one. The features are fixed in advance, so the
weights of any two tunnels mean the same and can be pooled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows, stamps
from workers.torque.data.sampling import HARMONICS, Phase, Sampling, ripple
from workers.torque.ensemble.features import (
    LEVEL,
    RIPPLE,
    SLOPE,
    aged_since,
    ageing,
    decaying_sums,
    mean_step,
    soft_clip,
)
from workers.torque.ensemble.kalman import SPANS, KalmanFilter, Posterior
from workers.torque.estimator import Estimator, batch_starts

CHANNELS = ("thrust", "advance_speed", "rpm")
# A law has a weight on each channel's level, and on its changes over each of these spans.
CHANGE_SPANS = (1.0, 2.5, 8.0, 40.0)
SHAPE = (1 + len(CHANGE_SPANS), len(CHANNELS))
FIRST_WEIGHT = 1 + 2 * HARMONICS  # its column in the design, after the constant and the ripple
# The variance of a level's weight about zero, and about the weight that another tunnel found.
BLANK_VARIANCE, SOURCED_VARIANCE = 0.6, 0.04
_FILTERED_HARMONICS = 6
_WIDEST_RATIO = 50.0
_AGE_OF_A_GAP = 30.0


@storable("LogFeatureState")
@dataclass(frozen=True)
class LogFeatureState:
    logs: Floats
    changes: Floats
    phase: Phase


class LogFeatures(NamedTuple):
    design: Floats
    ageing: Floats
    feature_state: LogFeatureState  # after the last row


@storable("LogFeatureMap")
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
        return LogFeatureState(self.logs(first[None])[0], changes, Phase())

    def transform(self, X: Floats, time: Floats, feature_state: LogFeatureState) -> LogFeatures:
        logs = self.logs(X)
        steps = soft_clip(logs - np.vstack([feature_state.logs, logs[:-1]]), 0.3)
        changes = decaying_sums(steps, np.array(CHANGE_SPANS)[:, None], feature_state.changes)
        rpm = None if self.rpm is None else X[:, self.rpm]
        gaps, turns, phase = self.sampling.angles(time, rpm, feature_state.phase)
        waves = np.zeros((len(X), 2 * HARMONICS)) if rpm is None else ripple(turns)
        design = np.hstack([np.ones((len(X), 1)), waves, logs, changes.reshape(len(X), -1)])
        return LogFeatures(
            design, ageing(gaps, gaps, _AGE_OF_A_GAP), LogFeatureState(logs[-1], changes[-1], phase)
        )

    def logs(self, X: Floats) -> Floats:
        ratios = np.clip(X[:, self.places] / self.typical, 1 / _WIDEST_RATIO, _WIDEST_RATIO)
        return soft_clip(np.log(ratios) @ self.powers, 3)


@storable("LawState")
@dataclass(frozen=True)
class LawState:
    feature_state: LogFeatureState
    posterior: Posterior


@storable("PowerLaw")
@dataclass(eq=False, kw_only=True)
class PowerLaw(Estimator):
    """A filter that starts from given weights and needs no fitting, only the tunnel's scale."""

    feature_map: LogFeatureMap
    typical: float  # torque
    log_step: float  # the mean change in its logarithm from row to row
    weights: Floats
    variance: float

    @classmethod
    def of(cls, rows: Rows, kinds: Sequence[str], sampling: Sampling) -> Self:
        """One that starts from nothing, at the scale of these rows."""
        return cls(
            feature_map=LogFeatureMap.of(rows.X, kinds, sampling),
            typical=float(np.median(rows.y)),
            log_step=mean_step(np.log(rows.y)),
            weights=np.zeros(SHAPE),
            variance=BLANK_VARIANCE,
        )

    def start(self, first: Floats) -> LawState:
        """Before the row with these inputs."""
        return LawState(self.feature_map.start(first), self._kalman.prior())

    def backtest(self, rows: Rows, ahead: NDArray[np.intp]) -> tuple[LawState, Floats]:
        """The state after these rows, and the errors of the last, each from so many rows back."""
        start, scored = self.start(rows.X[0]), np.arange(len(rows) - len(ahead), len(rows))
        features = self.feature_map.transform(rows.X, rows.time, start.feature_state)
        state, means = self._update(start, features, rows.y)
        ages, last = np.cumsum(features.ageing, axis=0), np.maximum(scored - ahead, 0)
        estimates = self._torque(means[last], features.design[scored], ages[scored] - ages[last])
        return state, rows.y[scored] - estimates

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        state = self.state_
        features = self.feature_map.transform(X, stamps(time, len(X)), state.feature_state)
        return self._torque(state.posterior.mean, features.design, features.ageing.cumsum(axis=0))

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        return self.step_batches(X, y, stamps(time, len(y)), len(y))

    def step_batches(self, X: Floats, y: Floats, time: Floats, batch_rows: int) -> Floats:
        old, starts = self.state_, batch_starts(len(y), batch_rows)
        features = self.feature_map.transform(X, time, old.feature_state)
        self.state_, means = self._update(old, features, y)
        known = np.vstack([old.posterior.mean, means])[starts]
        return self._torque(known, features.design, aged_since(features.ageing, starts))

    @property
    def _kalman(self) -> KalmanFilter:
        w0 = np.append(np.zeros(FIRST_WEIGHT), self.weights)
        return replace(_filter(self.log_step, self.variance), w0=w0)

    def _update(self, state: LawState, features: LogFeatures, y: Floats) -> tuple[LawState, Floats]:
        """The state after these rows, and the posterior's mean after each."""
        posterior, means, _ = self._kalman.update(
            state.posterior, features.design, features.ageing, np.log(y / self.typical)
        )
        return LawState(features.feature_state, posterior), means

    def _torque(self, means: Floats, design: Floats, aged: Floats) -> Floats:
        z = self._kalman.components(means, design, aged).sum(axis=1)
        return self.typical * np.exp(np.clip(z, -10, 10))


@lru_cache(maxsize=256)
def _filter(log_step: float, variance: float) -> KalmanFilter:
    """A law's filter, but for its weights."""
    step, order = 1.5 * log_step**2 + 1e-8, np.arange(1, _FILTERED_HARMONICS + 1)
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
    return KalmanFilter(np.empty(0), 0.1 * step, *map(np.concatenate, states))
