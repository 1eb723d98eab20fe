"""Totals of rows that can be added up again: by ring, by cycle, by shift or for the whole drive."""

import math

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, column, length
from projects.drive import cycles
from projects.drive.cycles import PAUSE_SECONDS, State
from projects.drive.indices import Specification, indices, penetration

# Raise this when a figure or its meaning changes; stored stretches are then made again.
FORMAT = 1
AVERAGED = (
    "torque",
    "thrust",
    "rpm",
    "advance_speed",
    "penetration",
    "contact_force",
    "chamber_pressure",
)
NEEDED = tuple(dict.fromkeys((*cycles.NEEDED, *AVERAGED, "cutterhead_power")))

_FIRST = ("first_position", "start_time", "start_chainage")
_LAST = ("last_position", "ring", "end_time", "end_chainage")
_ADDED = (
    *("rows", "boring_rows", "steady_rows", "cycles", "rings"),
    *("boring_hours", "stopped_hours", "moved", "pushed", "energy"),
    *(f"{name}_{part}" for name in AVERAGED for part in ("sum", "count")),
)
FIGURES = (*_FIRST, *_LAST, "torque_max", *_ADDED)

QUARTER_HOUR = 900
_LONGEST_STROKE_METRES = 5.0
_FASTEST_METRES_A_SECOND = 0.2 / 60


def cut(columns: Columns, position: Floats, inside: slice, chunk: Floats) -> Columns:
    """The stretches of the rows `inside`. The rest are context: `cycles.CONTEXT` on each side.

    `chunk` numbers each row's chunk. No stretch spans two, so each chunk can be cut again alone.
    """
    state, opens_cycle = cycles.mark(columns)
    boring = state != State.STOPPED
    time, ring, chainage = (column(columns, name) for name in ("time", "ring", "chainage"))
    seconds = durations(time)
    readings = {name: column(columns, name) for name in AVERAGED} | {
        "torque": np.abs(column(columns, "torque")),
        "rpm": np.abs(column(columns, "rpm")),
        "penetration": penetration(columns),
    }
    power = readings["torque"] * readings["rpm"] * 2 * math.pi / 60
    power = np.where(np.isnan(power), np.abs(column(columns, "cutterhead_power")), power)
    rings_begun = np.sign(_steps(ring))
    rings_begun[np.isnan(rings_begun) & ~np.isnan(ring)] = 1
    rows: Columns = {
        **dict.fromkeys(("first_position", "last_position"), position),
        **dict.fromkeys(("start_time", "end_time"), time),
        **dict.fromkeys(("start_chainage", "end_chainage"), chainage),
        "ring": ring,
        "torque_max": readings["torque"],
        "rows": np.ones(len(position)),
        "boring_rows": boring.astype(np.float64),
        "steady_rows": (state == State.STEADY).astype(np.float64),
        "cycles": opens_cycle.astype(np.float64),
        "rings": rings_begun,
        "boring_hours": boring * seconds / 3600,
        "stopped_hours": ~boring * seconds / 3600,
        "moved": _moved(chainage, time),
        "pushed": boring * readings["advance_speed"] * seconds / 60_000,
        "energy": power * seconds / 3600,
    }
    for name, values in readings.items():
        rows[f"{name}_sum"] = np.where(boring, values, np.nan)
        rows[f"{name}_count"] = (boring & ~np.isnan(values)) * 1.0
    borders = opens_cycle | _changes(ring) | _changes(time // QUARTER_HOUR) | _changes(chunk)
    return add_up({name: values[inside] for name, values in rows.items()}, borders[inside].cumsum())


def durations(time: Floats) -> Floats:
    """The seconds that each row stands for: until the next row, or one step before a gap.

    NaN where rows are far apart and irregular, as in a log of one row per ring.
    """
    after = np.diff(time, append=np.nan)
    before, next_after = np.r_[np.nan, after[:-1]], np.r_[after[1:], np.nan]
    regular = (np.abs(after - before) <= 2) | (np.abs(after - next_after) <= 2)
    steps = np.where((after <= PAUSE_SECONDS) | (regular & (after <= QUARTER_HOUR)), after, np.nan)
    return np.where(np.isnan(steps), np.r_[np.nan, steps[:-1]], steps)


def _moved(chainage: Floats, time: Floats) -> Floats:
    """Metres of chainage since the row before, leaving out jumps that no machine could make.

    The metres of a gap of over a day are left out too, as they belong to no known shift.
    """
    metres, seconds = _steps(chainage), _steps(np.where(np.isnan(chainage), np.nan, time))
    reach = np.where(seconds <= 86_400, seconds * _FASTEST_METRES_A_SECOND, 0)
    return np.where(np.abs(metres) > np.maximum(reach, _LONGEST_STROKE_METRES), 0, metres)


def _steps(values: Floats) -> Floats:
    """Each value less the last one known before it."""
    known = ~np.isnan(values)
    steps = np.full(len(values), np.nan)
    steps[known] = np.diff(values[known], prepend=np.nan)
    return steps


def _changes(values: Floats) -> NDArray[np.bool_]:
    plain = np.nan_to_num(values, nan=-1)
    return np.r_[False, plain[1:] != plain[:-1]]


def add_up(stretches: Columns, group: NDArray[np.float64 | np.int64]) -> Columns:
    """One stretch for each run of equal `group`. A figure that none of its parts has is NaN."""
    if not len(group):
        return stretches
    starts = np.flatnonzero(np.r_[True, group[1:] != group[:-1]])
    rows = np.arange(len(group))
    added = {"torque_max": np.fmax.reduceat(stretches["torque_max"], starts)}
    for name in (*_FIRST, *_LAST, *_ADDED):
        values = stretches[name]
        missing = np.isnan(values)
        if name in _ADDED:
            total = np.add.reduceat(np.where(missing, 0, values), starts)
        elif name in _FIRST:
            total = values[np.minimum.reduceat(np.where(missing, len(rows) - 1, rows), starts)]
        else:
            total = values[np.maximum.reduceat(np.where(missing, 0, rows), starts)]
        added[name] = np.where(np.logical_and.reduceat(missing, starts), np.nan, total)
    return added


def describe(stretches: Columns, machine: Specification) -> Columns:
    """The stretches with their means, metres and indices. The indices are those of the means."""
    if not length(stretches):
        stretches = {name: np.empty(0) for name in FIGURES}
    means = {
        name: stretches[f"{name}_sum"] / np.maximum(stretches[f"{name}_count"], 1)
        for name in AVERAGED
    }
    moved = np.abs(stretches["moved"])
    per_turn = np.where(means["penetration"] > 0, means["penetration"], np.nan) / 1000
    return {
        **stretches,
        **{f"{name}_mean": values for name, values in means.items()},
        **indices(means, machine),
        "metres": np.where(np.isnan(moved), stretches["pushed"], moved),
        "energy_per_metre": 2 * math.pi * means["torque"] / per_turn / 3600,
    }
