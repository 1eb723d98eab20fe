"""Sustained departures of torque from what the main channels lead one to expect.

The estimate follows a change of ground within a few rows, so it cannot be the reference. This one
is slow on purpose: a power law in the main channels, times a factor that remembers a long stretch
of the drive. A departure starts once the smoothed gap has stayed past a threshold for some rows,
and ends when it is back within half of it, or has become the new normal.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.clock import Clock
from workers.torque.follower import MOST_ROWS
from workers.torque.report import Departure
from workers.torque.rows import Rows
from workers.torque.signals import MAIN_KINDS, leak

SUSTAINED_SECONDS = 120
SMALLEST_GAP = math.log(1.15)
_DEVIATIONS = 3.5
_MEMORY = 30  # of the normal, in sustained stretches


@storable("Watch")
@dataclass(frozen=True)
class Watch:
    """A watcher's state. The sums are over the rows for which the gap has been past its limit."""

    normal: float
    gap: float = 0.0
    rows: int = 0
    measured: float = 0.0
    expected: float = 0.0


@storable("Watcher")
@dataclass(frozen=True)
class Watcher:
    inputs: NDArray[np.intp]
    bounds: Floats  # (2, inputs): the law is not trusted outside the history's range
    exponents: Floats
    sustained_rows: int
    threshold: float

    @classmethod
    def fit(cls, history: Rows, kinds: Sequence[str]) -> tuple[Self, Watch]:
        rows = history[-MOST_ROWS:]
        main = [kinds.index(kind) for kind in MAIN_KINDS if kind in kinds]
        inputs = np.array([place for place in main if np.median(rows.X[:, place]) > 0], np.intp)
        X, step = rows.X[:, inputs], Clock.of(rows.time).step
        low, typical, high = np.quantile(X, [0.01, 0.5, 0.99], axis=0)
        bounds = np.array([np.maximum(low / 1.5, typical / 50), 1.5 * high])
        wanted = 24 if math.isnan(step) else SUSTAINED_SECONDS / step
        sustained = round(max(min(wanted, 120, len(rows) / 10), 5))
        logs = np.log(np.column_stack([np.clip(X, *bounds), rows.y]))
        least, most = np.quantile(logs[:, -1], [0.01, 0.99])
        logs[:, -1] = np.clip(logs[:, -1], least - 1, most + 1)
        spans = np.array([[sustained / 2], [_MEMORY * sustained]])
        first = spans * np.median(logs[: 4 * sustained], axis=0)
        quick, slow = np.moveaxis(leak(logs, spans, first) / spans, 1, 0)
        swings, targets = (quick - slow)[:, :-1], (quick - slow)[:, -1]
        ridge = 1e-4 * len(rows) * np.eye(len(inputs))
        exponents = np.linalg.solve(swings.T @ swings + ridge, swings.T @ targets)
        deviation = 1.48 * float(np.median(np.abs(targets - swings @ exponents)))
        watcher = cls(
            inputs, bounds, exponents, sustained, max(_DEVIATIONS * deviation, SMALLEST_GAP)
        )
        return watcher, Watch(float(slow[-1, -1] - slow[-1, :-1] @ exponents))

    def advance(self, watch: Watch, rows: Rows) -> tuple[Watch, list[Departure]]:
        """The watch after these rows, and the departures that ended among them."""
        law = np.log(np.clip(rows.X[:, self.inputs], *self.bounds)) @ self.exponents
        ended: list[Departure] = []
        for row, (y, by_law) in enumerate(zip(rows.y.tolist(), law.tolist(), strict=True)):
            # Limiting each row's say keeps a spike or a restart from passing for a departure.
            off = min(
                max(math.log(y) - by_law - watch.normal, -2 * self.threshold), 2 * self.threshold
            )
            gap = watch.gap + (off - watch.gap) * 2 / self.sustained_rows
            normal = watch.normal + off / (_MEMORY * self.sustained_rows)
            limit = self.threshold / 2 if self.present(watch) else self.threshold
            if abs(gap) > limit and gap * watch.gap > 0:
                expected = watch.expected + math.exp(min(by_law + watch.normal, 50))
                watch = Watch(normal, gap, watch.rows + 1, watch.measured + y, expected)
            else:
                ended += self.open(watch, row - 1)
                watch = Watch(normal, gap)
        return watch, ended

    def present(self, watch: Watch) -> bool:
        return watch.rows >= self.sustained_rows

    def open(self, watch: Watch, last_row: int) -> list[Departure]:
        """The departure that has lasted up to this row, if there is one."""
        if not self.present(watch):
            return []
        measured, expected = watch.measured / watch.rows, watch.expected / watch.rows
        first_row = last_row + 1 - watch.rows
        return [
            Departure(first_row=first_row, last_row=last_row, measured=measured, expected=expected)
        ]
