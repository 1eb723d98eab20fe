"""Rows of a drive in memory: one float64 array per column, with NaN for a missing value.

Columns carry their stored names (``torque``, ``chamber_pressure_2``, a PLC tag) and are in
channel units. ``time`` is seconds since 1970 in UTC.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def as_records(columns: Columns) -> list[Any]:
    """A dictionary for each row, with None for NaN."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [
        {name: value if value == value else None for name, value in zip(columns, row, strict=True)}
        for row in rows
    ]
