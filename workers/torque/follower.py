"""A tracker on a drive's signals, and what it knows after each row.

The estimate and the forecast are both built on this. They differ in whether the tracker may use
the inputs of the row in question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.clock import Clock
from workers.torque.estimator import UNFITTED, Tick, quiet
from workers.torque.rows import Rows
from workers.torque.signals import Reading, Signals, Trail, leak, mean_step
from workers.torque.tracker import Belief, Tracker

# Older rows add little, and leaving them out bounds the cost of a fit.
MOST_ROWS = 25_000
# Torque of more than this many times what is usual for the drive is a false reading.
_CEILING = 50.0
_LAGS = np.array([0, 1, 2, 4, 9])
# Running means of z (three), of the one-step error (three), and of its size (two).
_SPANS = np.array([5.0, 20, 100, 1, 5, 25, 30, 300])


@storable("Known")
@dataclass(frozen=True)
class Known:
    """What was known just after each of some rows."""

    means: Floats  # of the tracker's states
    torque: Floats  # z some rows back, and its running means
    errors: Floats  # running means of the one-step error
    size: Floats  # a column: the recent size of that error
    lasting: Floats  # a column: w0's part of z
    levels: Floats
    changes: Floats
    turns: Floats
    pace: Floats
    since_break: Floats

    def __getitem__(self, rows: Any) -> "Known":
        return Known(*(values[rows] for values in vars(self).values()))

    @property
    def last(self) -> Floats:
        return self.torque[:, 0]

    @property
    def slope(self) -> Floats:
        """Of z, by the row."""
        return (self.torque[:, 0] - self.torque[:, 2]) / _LAGS[2]

    @property
    def smoothed(self) -> Floats:
        """The mean z of the last few rows."""
        return self.torque[:, len(_LAGS)]

    def compared(self, parts: Floats, ahead: NDArray[Any]) -> Floats:
        """Features for trees: the tracker's answer against the recent past, in units of error."""
        z = parts.sum(axis=1, keepdims=True)
        trends = (self.torque[:, :1] - self.torque[:, 1:4]) / _LAGS[1:4] * ahead[:, None]
        moved = [parts[:, :1] - self.lasting, parts[:, 1:4], parts[:, 5:]]
        relative = np.hstack([self.torque - z, trends, *moved, self.errors])
        return np.hstack([relative / self.size, z, self.size])


@storable("Position")
@dataclass(frozen=True)
class Position:
    """Where a follower is on the drive."""

    trail: Trail
    belief: Belief
    latest: Floats  # z
    running: Floats
    known: Known = UNFITTED  # after the last row


@storable("Follower")
@dataclass(frozen=True)
class Follower:
    """Works on z, the standardised square root of torque, whose scatter depends less on load."""

    signals: Signals
    ceiling: float
    centre: float
    spread: float
    tracker: Tracker

    @classmethod
    def fit(
        cls, rows: Rows, kinds: Sequence[str], clock: Clock, blind: bool, tick: Tick = quiet
    ) -> tuple[Self, Position, Reading, Known]:
        """Learn from the rows, then follow them. A `blind` tracker uses no input but the angle."""
        from workers.torque.evidence import learn  # needs SciPy, which serving does without

        ceiling = _CEILING * float(np.quantile(rows.y, 0.9))
        root = np.sqrt(np.minimum(rows.y, ceiling))
        centre, spread = float(root.mean()), float(root.std() + 1e-3 * root.mean())
        z, signals = (root - centre) / spread, Signals.of(rows.X, kinds, clock)
        trail = signals.start(rows.X[0])
        reading = signals.read(rows.X, rows.time, trail)
        design = reading.design[:, : 1 + signals.ripple_columns if blind else None]
        tracker = learn(design, reading.ageing, z, signals.ripple_columns, tick)
        follower = cls(signals, ceiling, centre, spread, tracker)
        size = mean_step(z[:100])
        running = _SPANS * np.repeat([z[0], 0, size], [3, 3, 2])
        start = Position(trail, tracker.start(), np.full(_LAGS[-1], z[0]), running)
        position, known = follower.follow(start, reading, z)
        return follower, position, reading, known

    def z(self, torque: Floats) -> Floats:
        return (np.sqrt(np.minimum(torque, self.ceiling)) - self.centre) / self.spread

    def torque(self, z: Floats) -> Floats:
        return np.maximum(z * self.spread + self.centre, 0) ** 2

    def follow(self, at: Position, reading: Reading, z: Floats) -> tuple[Position, Known]:
        design = reading.design[:, : len(self.tracker.w0)]
        belief, means, errors = self.tracker.follow(at.belief, design, reading.ageing, z)
        terms = np.repeat(np.column_stack([z, errors, np.abs(errors)]), [3, 3, 2], axis=1)
        sums = leak(terms, _SPANS, at.running)
        running, latest = sums / _SPANS, np.append(at.latest, z)
        lagged = latest[np.arange(len(at.latest), len(latest))[:, None] - _LAGS]
        known = Known(
            means,
            np.hstack([lagged, running[:, :3]]),
            running[:, 3:6],
            running[:, 6:7] + 0.3 * running[:, 7:] + 1e-4,
            design @ self.tracker.w0[:, None],
            reading.levels,
            reading.changes,
            reading.turns,
            reading.pace,
            reading.since_break,
        )
        return Position(reading.trail, belief, latest[len(z) :], sums[-1], known[-1:]), known


def tuned_clock(rows: Rows, kinds: Sequence[str]) -> Clock:
    clock = Clock.of(rows.time)
    if "rpm" not in kinds:
        return clock
    return clock.tuned(rows.time, rows.X[:, kinds.index("rpm")], np.sqrt(rows.y))
