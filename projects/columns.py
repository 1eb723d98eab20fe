"""Rows of a drive in memory: one float64 array per column, with NaN for a missing value.

Columns carry their stored names (``torque``, ``chamber_pressure_2``, a PLC tag) and are in
channel units. ``time`` is seconds since 1970 in UTC.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Columns = dict[str, Floats]


def length(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def take(columns: Columns, rows: slice | NDArray[Any]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def column(columns: Columns, name: str) -> Floats:
    """The named column, or all NaN where these rows lack it."""
    return columns[name] if name in columns else np.full(length(columns), np.nan)


def concatenate(parts: Sequence[Columns]) -> Columns:
    """The parts end to end, over the union of their columns."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([column(part, name) for part in parts]) for name in names}


def runs(mask: Mask) -> NDArray[np.intp]:
    """Where each run of true rows starts and ends, with shape (runs, 2)."""
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2)


def changes(values: ArrayLike) -> Mask:
    """Where a value differs from the one before. NaN equals NaN."""
    plain = np.nan_to_num(np.asarray(values), nan=-np.inf)
    return np.r_[False, plain[1:] != plain[:-1]]


def known_sums(values: Floats, starts: NDArray[np.intp]) -> Floats:
    """From each start to the next. NaN where none is known."""
    missing = np.isnan(values)
    total = np.add.reduceat(np.where(missing, 0, values), starts)
    return np.where(np.logical_and.reduceat(missing, starts), np.nan, total)


def as_records(columns: Columns) -> list[Any]:
    """A dictionary for each row, with None for NaN."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [
        {name: value if value == value else None for name, value in zip(columns, row, strict=True)}
        for row in rows
    ]
