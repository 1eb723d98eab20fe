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
from workers.torque.clock import HARMONICS, Clock, Phase, ripple
from workers.torque.rows import Rows
from workers.torque.signals import LEVEL, RIPPLE, SLOPE, ageing, leak, mean_step, soften
from workers.torque.tracker import SPANS, Belief, Tracker

CHANNELS = ("thrust", "advance_speed", "rpm")
# A law has a weight on each channel's level, and on its changes over each of these spans.
CHANGE_SPANS = (1.0, 2.5, 8.0, 40.0)
SHAPE = (1 + len(CHANGE_SPANS), len(CHANNELS))
FIRST_WEIGHT = 1 + 2 * HARMONICS  # its column in the design, after the constant and the ripple
_FOLLOWED_HARMONICS = 6
_WIDEST_RATIO = 50.0
_AGE_OF_A_GAP = 30.0


@storable("LogTrail")
@dataclass(frozen=True)
class LogTrail:
    logs: Floats
    changes: Floats
    phase: Phase


class LogReading(NamedTuple):
    design: Floats
    ageing: Floats
    trail: LogTrail  # after the last row


@storable("LogSignals")
@dataclass(frozen=True)
class LogSignals:
    clock: Clock
    places: NDArray[np.intp]  # the inputs that are used
    typical: Floats  # their medians
    powers: Floats  # (places, channels): how the channels are made of them
    rpm: int | None  # its column, where the angle can be followed

    @classmethod
    def of(cls, X: Floats, kinds: Sequence[str], clock: Clock) -> Self:
        makings = {kind: np.eye(len(CHANNELS))[place] for place, kind in enumerate(CHANNELS)}
        found = {kind: kinds.index(kind) for kind in (*CHANNELS, "penetration") if kind in kinds}
        found = {kind: place for kind, place in found.items() if np.median(X[:, place]) > 0}
        if "advance_speed" in found:
            found.pop("penetration", None)
        elif "penetration" in found:  # advance speed is penetration times rpm
            makings["penetration"] = makings["advance_speed"]
            makings["rpm"] = makings["rpm"] + makings["advance_speed"]
        places = np.array(list(found.values()), np.intp)
        powers = np.reshape([makings[kind] for kind in found], (-1, len(CHANNELS)))
        rpm = found.get("rpm") if clock.follows_angle else None
        return cls(clock, places, np.median(X[:, places], axis=0), powers, rpm)

    @property
    def channels(self) -> list[str]:
        return [name for name, made in zip(CHANNELS, self.powers.T, strict=True) if made.any()]

    def start(self, first: Floats) -> LogTrail:
        changes = np.zeros((len(CHANGE_SPANS), len(CHANNELS)))
        return LogTrail(self._logs(first[None])[0], changes, Phase())

    def read(self, X: Floats, time: Floats, trail: LogTrail) -> LogReading:
        logs = self._logs(X)
        steps = soften(logs - np.vstack([trail.logs, logs[:-1]]), 0.3)
        changes = leak(steps, np.array(CHANGE_SPANS)[:, None], trail.changes)
        rpm = None if self.rpm is None else X[:, self.rpm]
        gaps, turns, phase = self.clock.follow(time, rpm, trail.phase)
        waves = np.zeros((len(X), 2 * HARMONICS)) if rpm is None else ripple(turns)
        design = np.hstack([np.ones((len(X), 1)), waves, logs, changes.reshape(len(X), -1)])
        return LogReading(
            design, ageing(gaps, gaps, _AGE_OF_A_GAP), LogTrail(logs[-1], changes[-1], phase)
        )

    def _logs(self, X: Floats) -> Floats:
        ratios = np.clip(X[:, self.places] / self.typical, 1 / _WIDEST_RATIO, _WIDEST_RATIO)
        return soften(np.log(ratios) @ self.powers, 3)


@storable("Law")
@dataclass(frozen=True)
class Law:
    """A tracker that starts from given weights and needs no fitting, only the tunnel's scale."""

    typical: float  # torque
    tracker: Tracker

    @classmethod
    def of(cls, y: Floats, weights: Floats, doubt: float) -> Self:
        """`doubt` is the variance of a level's weight about the given one."""
        step = 1.5 * mean_step(np.log(y)) ** 2 + 1e-8
        order = np.arange(1, _FOLLOWED_HARMONICS + 1)
        effects = FIRST_WEIGHT + np.arange(math.prod(SHAPE)).reshape(SHAPE)
        families: list[tuple[Any, int, Any, Any]] = [
            (0, LEVEL, SPANS[LEVEL], step * np.array([0.1, 0.15, 0.3, 20])),
            (order, RIPPLE, SPANS[RIPPLE][-1], 0.1 * step / order),
            (order + HARMONICS, RIPPLE, SPANS[RIPPLE][-1], 0.1 * step / order),
            (effects[0], SLOPE, SPANS[SLOPE][0], doubt / 20),
            (effects[0], SLOPE, SPANS[SLOPE][-1], doubt),
            (effects[1:].ravel(), SLOPE, SPANS[SLOPE][-1], doubt / 5),
        ]
        states = zip(*(np.broadcast_arrays(*family) for family in families), strict=True)
        w0 = np.append(np.zeros(FIRST_WEIGHT), weights)
        return cls(float(np.median(y)), Tracker(w0, 0.1 * step, *map(np.concatenate, states)))

    def follow(self, belief: Belief, reading: LogReading, y: Floats) -> tuple[Belief, Floats]:
        """The belief after these rows, and its mean after each."""
        return self.tracker.follow(
            belief, reading.design, reading.ageing, np.log(y / self.typical)
        )[:2]

    def torque(self, means: Floats, design: Floats, aged: Floats) -> Floats:
        z = self.tracker.parts(means, design, aged).sum(axis=1)
        return self.typical * np.exp(np.clip(z, -10, 10))


@dataclass(frozen=True)
class Audition:
    """The end of a history, on which laws are tried before they are trusted."""

    rows: Rows
    reading: LogReading
    asked: NDArray[np.intp]
    last: NDArray[np.intp]  # the last known row, for each that is asked

    @classmethod
    def of(cls, rows: Rows, signals: LogSignals, ahead: NDArray[np.intp]) -> Self:
        """The last rows are asked about, each from so many rows back."""
        asked = np.arange(len(rows) - len(ahead), len(rows))
        reading = signals.read(rows.X, rows.time, signals.start(rows.X[0]))
        return cls(rows, reading, asked, np.maximum(asked - ahead, 0))

    def hear(self, law: Law) -> tuple[Belief, Floats]:
        """The law's belief at the end of the history, and the size of its errors."""
        belief, means = law.follow(law.tracker.start(), self.reading, self.rows.y)
        ages = np.cumsum(self.reading.ageing, axis=0)
        aged = ages[self.asked] - ages[self.last]
        said = law.torque(means[self.last], self.reading.design[self.asked], aged)
        return belief, np.abs(said - self.rows.y[self.asked])
