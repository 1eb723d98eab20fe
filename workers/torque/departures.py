"""Sustained departures of torque from what the main channels lead one to expect.

The estimate follows a change of ground within a few rows, so it cannot be the reference. This one
is slow on purpose: a power law in the main channels, times a factor that remembers a long stretch
of the drive. A departure starts once the smoothed gap has stayed past a threshold for some rows,
and ends when it is back within half of it, has become the new normal, or meets a gap in time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import MAIN_KINDS, Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.features import decaying_sums
from workers.torque.ensemble.state_space import MOST_ROWS
from workers.torque.report import Departure

SUSTAINED_SECONDS = 120
SMALLEST_GAP = math.log(1.15)
# A gap is longer than this, and than so many of the steps before it.
_GAP_SECONDS, _GAP_STEPS = 1800, 20
_DEVIATIONS = 3.5
_MEMORY = 30  # of the normal, in sustained stretches


@storable("Watch")
@dataclass(frozen=True)
class DetectorState:
    """The sums are over the rows for which the gap has been past its limit."""

    normal: float
    gap: float = 0.0
    rows: int = 0
    measured: float = 0.0
    expected: float = 0.0
    # Of the latest row, and the seconds from the one before.
    time: float = math.nan
    step: float = math.nan


@storable("Watcher")
@dataclass(frozen=True)
class DepartureDetector:
    inputs: NDArray[np.intp]
    bounds: Floats  # (2, inputs): the law is not trusted outside the history's range
    exponents: Floats
    sustained_rows: int
    threshold: float

    @classmethod
    def fit(cls, history: Rows, kinds: Sequence[str]) -> tuple[Self, DetectorState]:
        rows = history[-MOST_ROWS:]
        main = [kinds.index(kind) for kind in MAIN_KINDS if kind in kinds]
        inputs = np.array([place for place in main if np.median(rows.X[:, place]) > 0], np.intp)
        X, step = rows.X[:, inputs], Sampling.of(rows.time).step
        low, typical, high = np.quantile(X, [0.01, 0.5, 0.99], axis=0)
        bounds = np.array([np.maximum(low / 1.5, typical / 50), 1.5 * high])
        wanted = 24 if math.isnan(step) else SUSTAINED_SECONDS / step
        sustained = round(max(min(wanted, 120, len(rows) / 10), 5))
        logs = np.log(np.column_stack([np.clip(X, *bounds), rows.y]))
        least, most = np.quantile(logs[:, -1], [0.01, 0.99])
        logs[:, -1] = np.clip(logs[:, -1], least - 1, most + 1)
        spans = np.array([[sustained / 2], [_MEMORY * sustained]])
        first = spans * np.median(logs[: 4 * sustained], axis=0)
        quick, slow = np.moveaxis(decaying_sums(logs, spans, first) / spans, 1, 0)
        swings, targets = (quick - slow)[:, :-1], (quick - slow)[:, -1]
        ridge = 1e-4 * len(rows) * np.eye(len(inputs))
        exponents = np.linalg.solve(swings.T @ swings + ridge, swings.T @ targets)
        deviation = 1.48 * float(np.median(np.abs(targets - swings @ exponents)))
        detector = cls(
            inputs, bounds, exponents, sustained, max(_DEVIATIONS * deviation, SMALLEST_GAP)
        )
        return detector, DetectorState(float(slow[-1, -1] - slow[-1, :-1] @ exponents))

    def advance(self, state: DetectorState, rows: Rows) -> tuple[DetectorState, list[Departure]]:
        """The state after these rows, and the departures that ended among them."""
        law = np.log(np.clip(rows.X[:, self.inputs], *self.bounds)) @ self.exponents
        ended: list[Departure] = []
        steps = np.r_[state.step, np.abs(np.diff(rows.time, prepend=state.time))]
        after_gap = (steps[1:] > _GAP_SECONDS) & (steps[1:] > _GAP_STEPS * steps[:-1])
        for row, (y, by_law) in enumerate(zip(rows.y.tolist(), law.tolist(), strict=True)):
            if after_gap[row]:
                ended += self.ongoing(state, row - 1)
                state = DetectorState(state.normal)
            # Limiting each row's say keeps a spike or a restart from passing for a departure.
            off = min(
                max(math.log(y) - by_law - state.normal, -2 * self.threshold), 2 * self.threshold
            )
            gap = state.gap + (off - state.gap) * 2 / self.sustained_rows
            normal = state.normal + off / (_MEMORY * self.sustained_rows)
            limit = self.threshold / 2 if self.departing(state) else self.threshold
            if abs(gap) > limit and gap * state.gap > 0:
                expected = state.expected + math.exp(min(by_law + state.normal, 50))
                state = DetectorState(normal, gap, state.rows + 1, state.measured + y, expected)
            else:
                ended += self.ongoing(state, row - 1)
                state = DetectorState(normal, gap)
        if len(law):
            state = replace(state, time=float(rows.time[-1]), step=float(steps[-1]))
        return state, ended

    def departing(self, state: DetectorState) -> bool:
        return state.rows >= self.sustained_rows

    def ongoing(self, state: DetectorState, last_row: int) -> list[Departure]:
        """The departure that has lasted up to this row, if there is one."""
        if not self.departing(state):
            return []
        measured, expected = state.measured / state.rows, state.expected / state.rows
        first_row = last_row + 1 - state.rows
        return [
            Departure(first_row=first_row, last_row=last_row, measured=measured, expected=expected)
        ]
