"""Consecutive rows, with what every scan of them needs to know."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, changes, column, length
from projects.drive import cycles, screening
from projects.drive.boring import boring
from projects.drive.screening import Reason

CONTEXT = 2 * screening.CONTEXT
_HELD_ROWS = screening.CONTEXT
_LOADS = ("thrust", "torque", "advance_speed", "penetration")


class Block:
    """Only the rows `inside` are scanned; the rest are context. `chunk` numbers each row's."""

    def __init__(
        self, rows: Columns, reasons: NDArray[np.int8], inside: slice, chunk: NDArray[np.intp]
    ) -> None:
        self.rows, self.reasons, self.chunk = rows, reasons, chunk
        self.inside = np.zeros(length(rows), bool)
        self.inside[inside] = True
        self.kept = reasons != Reason.EDITOR
        self.time = column(rows, "time")

    @cached_property
    def _steps(self) -> Floats:
        return cycles.steps(self.rows)

    @cached_property
    def seconds(self) -> Floats:
        return cycles.durations(self.time, self._steps)

    @cached_property
    def follows(self) -> Mask:
        """Whether each row comes after the one before with no gap."""
        return np.r_[False, (~np.isnan(self._steps) | np.isnan(self.time))[:-1]]

    @cached_property
    def ring(self) -> Floats:
        return self.held(column(self.rows, "ring"))

    @cached_property
    def breaks(self) -> Mask:
        """Where a chunk or a ring begins. No piece runs across those."""
        return np.r_[True, (changes(self.ring) | changes(self.chunk))[1:]]

    @cached_property
    def moving(self) -> Mask:
        """Boring, or not known to stand, as in a log that has neither loads nor a speed."""
        known = np.any([~np.isnan(column(self.rows, name)) for name in _LOADS], axis=0)
        return np.asarray(self.held(np.where(known, boring(self.rows), np.nan)) != 0)

    def readings(self, name: str) -> Floats:
        """Without those that an editor has set aside."""
        return np.where(self.kept, column(self.rows, name), np.nan)

    def held(self, values: Floats) -> Floats:
        """A reading stands until the next, if that comes within a short pause."""
        missing = np.isnan(values)
        if not missing.any() or missing.all():
            return values
        known, rows = np.flatnonzero(~missing), np.flatnonzero(missing)
        following = known.searchsorted(rows)
        before, after = known.take(following - 1, mode="clip"), known.take(following, mode="clip")
        soon = self.time[after] - self.time[before] <= cycles.PAUSE_SECONDS
        soon &= (before < after) & (after - before <= _HELD_ROWS)
        values = values.copy()
        values[rows[soon]] = values[before[soon]]
        return values
