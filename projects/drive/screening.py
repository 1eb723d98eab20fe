"""Rows whose time, chainage or ring their neighbours contradict.

Only a short run of rows is found here. A change that lasts is a re-base or a reset, and is left to
`distance` and `numbering`. A row's verdict depends on the `CONTEXT` rows either side of it alone.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, length

CONTEXT = 150
_LONGEST_RUN, _FEW = 30, 3
_NEIGHBOURHOOD = 50
_HOUR, _HALF_A_YEAR = 3600, 183 * 86_400


class Reason(IntEnum):
    NONE = 0
    TIME = 1
    CHAINAGE = 2
    RING = 3
    EDITOR = 4


class Limits(NamedTuple):
    """The most that a place changes: from one row to the next, in a second, and in unknown time."""

    step: float
    rate: float
    untimed: float


CHAINAGE = Limits(5, 0.2 / 60, 200)
RING = Limits(1.5, 1 / 600, 100)


def misplaced(rows: Columns, opens: bool, closes: bool) -> NDArray[np.int8]:
    """Each row's `Reason`. `opens` and `closes` say whether these are the drive's first or last."""
    reasons = np.zeros(length(rows), np.int8)
    time = rows.get("time", np.full(len(reasons), np.nan))
    ends = [(np.arange(len(reasons))[::way][:CONTEXT], way) for way in [1] * opens + [-1] * closes]
    for name, limits in (("ring", RING), ("chainage", CHAINAGE)):
        if name in rows:
            values, reason = rows[name], Reason[name.upper()]
            reasons[wrong := _excursions(values, limits.step)] = reason
            for end, way in ends:
                at = end[~wrong[end] & ~np.isnan(values[end])]
                onward = way if name == "ring" else 0
                reasons[at[: _stray_places(values[at], time[at], limits, onward)]] = reason
    for end, way in ends:
        reasons[end[: _stray_times(time[end], way)]] = Reason.TIME
    return reasons


def _excursions(values: Floats, step: float) -> Mask:
    """Short runs that leap away, after which the drive goes on where it was."""
    found = np.zeros(len(values), bool)
    # Once more for each of several different wrong values in a row.
    for _ in range(_FEW):
        at = np.flatnonzero(~np.isnan(values) & ~found)
        known = values[at]
        sizes = np.abs(np.diff(known))
        leaps = np.flatnonzero(sizes > step)
        out, back = leaps[:-1], leaps[1:]
        returns = np.abs(known[back + 1] - known[out]) < np.minimum(sizes[out], sizes[back]) / 2
        short = (back - out <= _LONGEST_RUN) & (at[back + 1] - at[out] <= 2 * _NEIGHBOURHOOD)
        if not (suspect := returns & short).any():
            break
        # The good rows between two bad ones look like such a run too.
        beside_another = np.r_[False, suspect[:-1]] | np.r_[suspect[1:], False]
        for before, last, doubt in zip(
            out[suspect], back[suspect], beside_another[suspect], strict=True
        ):
            if not doubt or _is_further(known, before + 1, before):
                found[at[before + 1 : last + 1]] = True
    return found


def _is_further(values: Floats, one: int, other: int) -> bool:
    usual = np.median(values[max(one - _NEIGHBOURHOOD, 0) : one + _NEIGHBOURHOOD])
    return bool(abs(values[one] - usual) > abs(values[other] - usual))


def _stray_places(values: Floats, time: Floats, limits: Limits, onward: int) -> int:
    """How many rows at this end the machine cannot have come from, or gone to.

    `onward` is the way that the values run from this end, or 0 to take it from the rows.
    """
    steps, seconds = np.diff(values), np.abs(np.diff(time))
    reach = np.where(np.isnan(seconds), limits.untimed, seconds * limits.rate)
    for last in np.flatnonzero(np.abs(steps[:_LONGEST_RUN]) > limits.step)[::-1].tolist():
        stray, rest = values[: last + 1], values[last + 1 :]
        way = onward or np.sign(np.median(rest[len(rest) // 2 :]) - rest[0])
        impossible = steps[last] * way < 0 or abs(steps[last]) > limits.step + reach[last]
        # Ordered by ring, a row with a wrong number is alone at the end, beside rings of many.
        alone = len(stray) <= _FEW and len(rest) > _LONGEST_RUN and not np.ptp(rest[:_LONGEST_RUN])
        impossible |= bool(onward and alone and np.isnan(seconds[last]))
        few = len(stray) <= _FEW or np.ptp(stray) <= limits.step
        if impossible and few and len(rest) >= 3 * len(stray) + 1:
            return len(stray)
    return 0


def _stray_times(time: Floats, way: int) -> int:
    """How many rows at this end lie alone, far from the rest. The first after a stop do too."""
    steps = np.abs(np.diff(time))
    if not (steps > _HOUR).any():
        return 0
    far = max(_HOUR, 50 * np.median(steps[steps > 0]))
    stray = 0
    for end in (np.flatnonzero(steps[:_LONGEST_RUN] > far) + 1).tolist():
        long_before = way == 1 and steps[end - 1] > _HALF_A_YEAR
        if (end - stray > _FEW and not long_before) or len(time) < 4 * end + 1:
            break
        stray = end
    return stray


def misdated(stretches: Columns) -> Mask:
    """The stretches at either end, far off in time, whose places lie in the middle of the drive.

    So a PLC's clock leaves them, for any number of rows, when it starts again from the year 2000.
    """
    found = np.zeros(length(stretches), bool)
    places = [stretches[name] for name in ("ring", "end_chainage")]
    places = [values for values in places if not np.isnan(values).all()]
    # A reset or a re-base after a long stop moves one of the two alone.
    far = 24 * _HOUR if len(places) > 1 else _HALF_A_YEAR
    gaps = np.flatnonzero(stretches["start_time"][1:] - stretches["until"][:-1] > far) + 1
    at, rows = np.arange(len(found)), stretches["rows"]
    for end in (at < gaps[0], at >= gaps[-1]) if len(gaps) and places else ():
        if 4 * rows[end].sum() < rows.sum() and all(
            _amid(each, end, ~end & ~found) for each in places
        ):
            found |= end
    return found


def _amid(values: Floats, some: Mask, rest: Mask) -> bool:
    """Whether the drive passes from one side of these places to the other, well after it began."""
    own, others = (values[mask & ~np.isnan(values)] for mask in (some, rest))
    if not len(own) or len(others) < 4 * _FEW:
        return False
    low, high = sorted([np.median(others[: 2 * _FEW]), np.median(others[-2 * _FEW :])])
    return bool(low < own.min() and own.max() < high)
