"""Consecutive rows, summed up. Every figure of a drive is made from these, and not from rows.

A stretch lies in one ring and ground class, and has no gap or leap of chainage in it. It is either
part of a push, within one quarter of an hour, or else a standstill.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, changes, column, known_sums, length, take
from projects.drive import cycles, screening
from projects.drive.cycles import State
from projects.drive.indices import Specification, at_the_face, indices, penetration

# Raise this when a figure or its meaning changes; stored stretches are then made again.
FORMAT = 3
AVERAGED = (
    "torque",
    "thrust",
    "rpm",
    "advance_speed",
    "penetration",
    "contact_force",
    "chamber_pressure",
)
NEEDED = tuple(
    dict.fromkeys((*cycles.NEEDED, *AVERAGED, "cutterhead_power", "stroke", "ground_class"))
)

# `opens` is 0 for the rest of a stretch that the end of a chunk has cut. `gap` is 1 if the time
# since the row before is not accounted for, and `until` is when the last row's own time ends.
_FIRST = (
    *("opens", "gap", "pushing", "state", "ground_class"),
    *("first_position", "start_time", "start_chainage", "start_stroke"),
)
_LAST = ("last_position", "ring", "end_time", "until", "end_chainage", "end_stroke")
_ADDED = (
    *("rows", "boring_rows", "steady_rows", "cycles"),
    *("boring_hours", "stopped_hours", "by_speed", "by_stroke", "energy"),
    *(f"{name}_{part}" for name in AVERAGED for part in ("sum", "count")),
)
FIGURES = (*_FIRST, *_LAST, "torque_max", *_ADDED)

_QUARTER_HOUR = 900
# The jacks' noise, and the most that they extend between two rows of a log that has no times.
_STROKE_NOISE, _STROKE_UNTIMED = 0.02, 0.3
_SPIKE_ROWS = 20


def cut(columns: Columns, position: Floats, inside: slice, chunk: NDArray[np.intp]) -> Columns:
    """The stretches of the rows `inside`. The rest are context: `cycles.CONTEXT` on each side.

    `chunk` numbers each row's chunk. No stretch spans two, so each chunk can be cut again alone.
    The column `state`, if there is one, is the PLC's word on why the machine stands.
    """
    state, opens_cycle = cycles.mark(columns)
    boring = state != State.STOPPED
    time, ring, chainage, stroke = (
        column(columns, name) for name in ("time", "ring", "chainage", "stroke")
    )
    step = cycles.steps(columns)
    seconds = cycles.durations(time, step)
    readings = {name: column(columns, name) for name in AVERAGED} | {
        "torque": np.abs(column(columns, "torque")),
        "rpm": np.abs(column(columns, "rpm")),
        "penetration": penetration(columns),
    }
    telling = np.stack([readings[name] for name in ("torque", "thrust", "advance_speed")])
    silent = np.isnan(telling).all(axis=0)
    hours = np.where(silent & ~boring, np.nan, seconds / 3600)
    power = readings["torque"] * readings["rpm"] * 2 * math.pi / 60
    power = np.where(np.isnan(power), np.abs(column(columns, "cutterhead_power")), power)
    pushing, gap = _pushing(boring, opens_cycle), np.isnan(np.r_[np.nan, step[:-1]])
    # A row has the chainage gained since the row before, and so the first after a gap has none.
    moving = boring & ~(gap & ~np.isnan(chainage))
    speed = readings["advance_speed"]
    speed = np.where(np.isnan(speed), readings["penetration"] * np.abs(readings["rpm"]), speed)
    by_speed = moving * speed * seconds / 60_000
    plc, ground = (
        np.where(pushing, np.nan, column(columns, "state")),
        column(columns, "ground_class"),
    )
    quarter = np.where(pushing | silent, time // _QUARTER_HOUR, np.nan)
    opens = opens_cycle | (gap & ~np.isnan(time)) | _leaps(chainage)
    for values in (pushing, ring, plc, ground, quarter, silent):
        opens |= changes(values)
    rows: dict[str, Any] = {
        **dict.fromkeys(("first_position", "last_position"), position),
        **dict.fromkeys(("start_time", "end_time"), time),
        **dict.fromkeys(("start_chainage", "end_chainage"), chainage),
        **dict.fromkeys(("start_stroke", "end_stroke"), stroke / 1000),
        "until": time + np.nan_to_num(seconds),
        "opens": opens * 1.0,
        "gap": gap * 1.0,
        "pushing": pushing * 1.0,
        "state": plc,
        "ground_class": ground,
        "ring": ring,
        "torque_max": readings["torque"],
        "rows": np.ones(len(position)),
        "boring_rows": boring * 1.0,
        "steady_rows": (state == State.STEADY) * 1.0,
        "cycles": opens_cycle * 1.0,
        "boring_hours": boring * hours,
        "stopped_hours": ~boring * hours,
        "by_speed": by_speed,
        "by_stroke": pushing * _extension(stroke / 1000, step, np.isnan(time), by_speed),
        "energy": power * seconds / 3600,
    }
    for name, values in readings.items():
        rows[f"{name}_sum"] = np.where(boring, values, np.nan)
        rows[f"{name}_count"] = (boring & ~np.isnan(values)) * 1.0
    return add_up(take(rows, inside), (opens | changes(chunk))[inside].cumsum())


def _pushing(boring: Mask, opens_cycle: Mask) -> Mask:
    """From a cycle's first boring row to its last, with the short pauses between."""
    rows = np.flatnonzero(boring)
    goes_on = np.r_[~opens_cycle[rows], False]
    return boring | goes_on[rows.searchsorted(np.arange(len(boring)))]


def _extension(stroke: Floats, step: Floats, untimed: Mask, by_speed: Floats) -> Floats:
    """Metres that the jacks extend up to the next row. A retraction or a spike is no reading."""
    metres = np.diff(stroke, append=np.nan)
    reach = np.where(untimed, _STROKE_UNTIMED, _STROKE_NOISE + step * screening.CHAINAGE.rate)
    sound = (metres > -_STROKE_NOISE) & (metres < reach)
    # Across a spike of a few rows, the jacks go on from where they were.
    wrong = np.flatnonzero(~sound & ~np.isnan(metres))
    for steps in np.split(wrong, np.flatnonzero(np.diff(wrong) > _SPIKE_ROWS) + 1):
        across = slice(steps[0], steps[-1] + 1) if 1 < len(steps) <= _SPIKE_ROWS else slice(0)
        if len(metres[across]) and -_STROKE_NOISE < metres[across].sum() < reach[across].sum():
            metres[across], sound[across] = metres[across].mean(), True
    return np.where(sound, metres, np.where(np.isnan(stroke), np.nan, by_speed))


def _leaps(chainage: Floats) -> Mask:
    known = np.flatnonzero(~np.isnan(chainage))
    leaps = np.zeros(len(chainage), bool)
    leaps[known[1:]] = np.abs(np.diff(chainage[known])) > screening.CHAINAGE.step
    return leaps


def joined(stretches: Columns) -> Columns:
    """As if the rows had been in one chunk. Changes its argument."""
    rest = np.r_[False, stretches["opens"][1:] == 0][: length(stretches)]
    if not rest.any():
        return stretches
    cut_up = rest | np.r_[rest[1:], False]
    whole = add_up(take(stretches, cut_up), (~rest).cumsum()[cut_up])
    for name, values in stretches.items():
        values[cut_up & ~rest] = whole[name]
    return take(stretches, ~rest)


def add_up(stretches: Columns, group: NDArray[np.float64 | np.intp]) -> Columns:
    """One stretch for each run of equal `group`. A figure that none of its parts has is NaN.

    Any figure that is not one of `FIGURES` is summed.
    """
    if not len(group):
        return stretches
    starts = np.flatnonzero(np.r_[True, group[1:] != group[:-1]])
    ends = np.r_[starts[1:], len(group)] - 1
    added = {}
    for name, values in stretches.items():
        missing = np.isnan(values)
        if missing.all():
            added[name] = values[starts]
        elif name == "torque_max":
            added[name] = np.fmax.reduceat(values, starts)
        elif name in _FIRST or name in _LAST:
            known = np.flatnonzero(~missing)
            after = (
                known.searchsorted(starts) if name in _FIRST else known.searchsorted(ends + 1) - 1
            )
            at = known.take(after, mode="clip")
            added[name] = np.where((at >= starts) & (at <= ends), values[at], np.nan)
        else:
            added[name] = known_sums(values, starts)
    return added


def describe(stretches: Columns, machine: Specification) -> Columns:
    """The stretches with their means and indices. The indices are those of the means."""
    means = {
        name: stretches[f"{name}_sum"] / np.maximum(stretches[f"{name}_count"], 1)
        for name in AVERAGED
    }
    per_turn = np.where(means["penetration"] > 0, means["penetration"], np.nan) / 1000
    return {
        **stretches,
        **{f"{name}_mean": values for name, values in means.items()},
        **indices(at_the_face(means), machine),
        "energy_per_metre": 2 * math.pi * means["torque"] / per_turn / 3600,
    }


def middles(totals: Columns) -> Columns:
    """The middle of each ring or cycle, as a row that `Ground` can label."""
    middle = {n: (totals[f"start_{n}"] + totals[f"end_{n}"]) / 2 for n in ("time", "chainage")}
    return middle | {name: totals[name] for name in ("ring", "ground_class")}
