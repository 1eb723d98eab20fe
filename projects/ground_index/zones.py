"""Stretches of the drive that bore alike."""

from typing import TypedDict

import numpy as np

from projects.columns import Floats
from projects.ground import Ground
from projects.ground_index.table import GroundIndex

GROUPS = ("Much weaker", "Weaker", "Usual", "Harder", "Much harder")
_GROUP_BORDERS = (0.6, 0.85, 1.15, 1.5)


class Zone(TypedDict):
    number: int
    axis: str
    start: float
    end: float
    count: int  # of rings or cycles
    index: float  # against the median of the whole drive
    group: str
    warnings: int
    mapped: str | None  # the class of most of it, if most of it is mapped


def zones(index: GroundIndex, ground: Ground) -> list[Zone]:
    if not len(index):
        return []
    rows, (axis, starts, ends) = index.rows, _extents(index)
    middles = {n: (rows[f"start_{n}"] + rows[f"end_{n}"]) / 2 for n in ("time", "chainage")}
    classes = ground.mapped(middles | {"ring": rows["ring"]})
    usual, found = np.median(rows["resistance"]), []
    for number, at in enumerate(index.zones, 1):
        level = float(np.median(rows["resistance"][at]) / usual)
        known = classes[at][classes[at] >= 0]
        found.append(
            Zone(
                number=number,
                axis=axis,
                start=float(starts[at][0]),
                end=float(ends[at][-1]),
                count=len(classes[at]),
                index=level,
                group=GROUPS[int(np.searchsorted(_GROUP_BORDERS, level))],
                warnings=int(rows["warning"][at].sum()),
                mapped=ground.classes[np.bincount(known).argmax()]
                if 2 * len(known) > len(classes[at])
                else None,
            )
        )
    return found


def _extents(index: GroundIndex) -> tuple[str, Floats, Floats]:
    """The best axis that places every row, and where on it each begins and ends."""
    rows = index.rows
    for axis in ("chainage", "ring", "time"):
        starts, ends = (
            rows[axis if axis == "ring" else f"{edge}_{axis}"] for edge in ("start", "end")
        )
        if np.isfinite(starts + ends).all():
            return axis, starts.round(2), ends.round(2)
    return "row", rows["first_position"], rows["last_position"]
