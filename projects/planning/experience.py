"""What a drive has shown in each class of ground. It is plain JSON, with no place and no date."""

from collections.abc import Callable
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, length, take
from projects.drive import finish, stretches
from projects.drive.account import Account
from projects.drive.calendar import DAY, Schedule
from projects.drive.distance import STILL
from projects.reading.labels.classes import classify

QUANTITIES = ("torque", "thrust", "penetration", "energy_per_metre")
UNCLASSED = ""  # stands for all of a drive's ground
FEWEST_RINGS, GROUP = 20, 5
_MOST_GROUPS = 50
# Ground and crews stay alike for weeks, so days and rings are drawn in a few long blocks.
_BLOCKS = 6
# A ring that barely moved would rule any mean of time or of energy per metre.
_SLOWEST = 0.1


class Record(TypedDict):
    """One drive in one class. A ring stands for a cycle where no rings are logged."""

    rings: int
    # For each quantity that is logged: the means of equal groups of rings, in rising order.
    groups: dict[str, list[float]]
    # Consecutive blocks, as their metres and their days: of boring alone, and of work.
    boring: list[list[float]]
    worked: list[list[float]]


type Experience = dict[str, Record]


def key(name: str) -> str:
    return classify(name, "own") or UNCLASSED


def of(
    account: Account,
    classes: list[str],
    mapped: Callable[[Columns], NDArray[np.intp]],
    schedule: Schedule,
) -> Experience:
    """A class met in under `FEWEST_RINGS` counts nowhere, so no ring can be told from the rest."""
    rings = bored_rings(account)
    of_ring = mapped(stretches.middles(rings))
    seconds, metres, of_leg = _legs(account, mapped(account.places), schedule)
    codes, counts = np.unique(of_ring, return_counts=True)
    met = codes[counts >= FEWEST_RINGS].tolist()
    wanted = {key(classes[code]): [code] for code in met if code >= 0}
    found = {}
    for name, some in (wanted | {UNCLASSED: met} if met else {}).items():
        legs = np.isin(of_leg, some)
        worked = finish.Spells(metres[legs], seconds[legs] / DAY)
        found[name] = _record(take(rings, np.isin(of_ring, some)), worked)
    return found


def bored_rings(account: Account) -> Columns:
    table = take(account.units, account.units["boring_rows"] > 0)
    speed, penetration = table["advance_speed_mean"], table["penetration_mean"]
    speed = np.where(np.isnan(speed), penetration * table["rpm_mean"], speed)
    table = table | {name: table[f"{name}_mean"] for name in QUANTITIES[:3]} | {"speed": speed}
    return take(table, ~(_crawling(speed) | _crawling(penetration)))


def _crawling(rate: Floats) -> Mask:
    return rate <= _SLOWEST * _usual(rate, 0)


def _usual(values: Floats, otherwise: float) -> float:
    return float(np.median(values[values > 0])) if (values > 0).any() else otherwise


def _legs(
    account: Account, of_stretch: NDArray[np.intp], schedule: Schedule
) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Working seconds, metres and class, from the first advance to the last."""
    if not (account.timed and account.measured):
        return np.empty(0), np.empty(0), of_stretch[:0]
    middles, seconds, metres = finish.recurring(*account.curve, schedule)
    under_way = (metres.cumsum() > 0) & (metres[::-1].cumsum()[::-1] > 0)
    stretch = account.stretches["start_time"].searchsorted(middles, "right") - 1
    return seconds * under_way, metres, of_stretch[stretch.clip(0)]


def _record(rings: Columns, worked: finish.Spells) -> Record:
    groups = {}
    for name in QUANTITIES:
        if len(known := np.sort(rings[name][rings[name] > 0])) >= FEWEST_RINGS:
            means = _means(np.ones(len(known)), known, min(len(known) // GROUP, _MOST_GROUPS))
            groups[name] = [float(f"{mean:.4g}") for mean in means]
    speed = rings["speed"][rings["speed"] > 0]
    metres = np.full(len(speed), _usual(rings["metres"], 1))
    boring_days = metres / (1.44 * speed)  # 1 mm/min is 1.44 m a day
    lasted = worked.days.sum() >= finish.FEWEST_DAYS
    return Record(
        rings=length(rings),
        groups=groups,
        boring=_blocks(metres, boring_days) if len(speed) >= FEWEST_RINGS else [],
        worked=_blocks(*worked) if lasted and worked.metres.sum() > STILL else [],
    )


def _means(sizes: Floats, values: Floats, count: int) -> Floats:
    """The values for each unit of size, in so many consecutive parts of equal size."""
    edges = np.linspace(0, sizes.sum(), count + 1)
    totals = np.interp(edges, np.r_[0, sizes.cumsum()], np.r_[0, values.cumsum()])
    totals[[0, -1]] = 0, values.sum()
    return np.diff(totals) / np.diff(edges)


def _blocks(metres: Floats, days: Floats) -> list[list[float]]:
    each = float(metres.sum()) / _BLOCKS
    return [[each, each * pace] for pace in _means(metres, days, _BLOCKS).tolist()]
