"""Where the time went: in each period, shift of the day or class of ground."""

from collections import defaultdict
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from projects.drive.account import Account
from projects.ground import Ground
from projects.models import Cause, Tunnel
from projects.reports import reaches
from projects.stops import ledger
from projects.stops.ledger import Ledger

SHORT_PAUSES = "Short pauses"
DEFINITIONS = {
    "Working time": "All the time that the logs account for, less planned rest.",
    "Utilisation": "Boring, as a share of working time.",
    "Availability": "The share of working time not lost to the machine's repair or upkeep.",
    "Ring building": "The stop at a change of ring, for up to twice the drive's median.",
}


class Use(TypedDict):
    """The three kinds of hours add up to the calendar's. None: the logs' rows are too far apart."""

    boring_hours: float | None
    stopped_hours: float | None
    no_data_hours: float | None
    working_hours: float | None
    utilisation: float | None
    availability: float | None
    ring_builds: int
    ring_build_minutes: float | None
    # These add up to `stopped_hours`, the longest first.
    hours_by_cause: dict[str, float]


class Row(Use):
    name: str
    metres: float | None


UNKNOWN = Use(
    boring_hours=None,
    stopped_hours=None,
    no_data_hours=None,
    working_hours=None,
    utilisation=None,
    availability=None,
    ring_builds=0,
    ring_build_minutes=None,
    hours_by_cause={},
)


def use(book: Ledger, group: NDArray[np.intp], count: int) -> list[Use]:
    """For each of `count` groups of the ledger's slices."""
    start, end = book.slices["start"], book.slices["end"]
    boring = np.diff(book.account.sum_before("boring_hours", np.r_[start, end[-1:]]))
    if np.isnan(book.account.stretches["boring_hours"]).all():
        return [UNKNOWN] * count
    kinds, kind = np.unique(book.kind, return_inverse=True)
    hours = np.zeros((count, len(kinds)))
    np.add.at(hours, (group, kind), (end - start) / 3600)
    bored, builds = np.bincount(group, boring, count), _ring_builds(book, group)
    return [
        _use(book, dict(zip(kinds.tolist(), row, strict=True)), float(bored[n]), builds[n])
        for n, row in enumerate(hours.tolist())
    ]


def _use(book: Ledger, hours: dict[int, float], boring: float, builds: list[float]) -> Use:
    no_data = hours.pop(ledger.NO_DATA, 0.0)
    pauses = max(hours.pop(ledger.BORING, 0) - boring, 0) + hours.pop(ledger.PAUSE, 0)
    by_name, counted = defaultdict[str, float](float), defaultdict[str, float](float)
    by_name[SHORT_PAUSES] = pauses
    for pk, taken in hours.items():
        cause = book.tree.by_id[pk]
        by_name[cause.name] += taken
        counted[cause.counts_as] += taken
    stopped = sum(by_name.values())
    working = boring + stopped - counted[Cause.CountsAs.PLANNED]
    works = working > 1e-9
    return Use(
        boring_hours=boring,
        stopped_hours=stopped,
        no_data_hours=no_data,
        working_hours=working,
        utilisation=boring / working if works else None,
        availability=1 - counted[Cause.CountsAs.MACHINE] / working if works else None,
        ring_builds=len(builds),
        ring_build_minutes=float(np.median(builds)) if builds else None,
        hours_by_cause={n: h for n, h in sorted(by_name.items(), key=lambda i: -i[1]) if h > 1e-9},
    )


def _ring_builds(book: Ledger, group: NDArray[np.intp]) -> dict[int, list[float]]:
    """The minutes of each, in the group in which it began."""
    building = book.tree.by_code["ring_building"].pk
    kinds = [pk for pk, cause in book.tree.by_id.items() if building in (pk, cause.parent_id)]
    at = np.flatnonzero(np.isin(book.kind, kinds) & ~np.isnan(book.slices["stop"]))
    _, first, stop = np.unique(book.slices["stop"][at], return_index=True, return_inverse=True)
    minutes = np.bincount(stop, (book.slices["end"] - book.slices["start"])[at] / 60)
    builds = defaultdict(list)
    for index, taken in zip(group[at[first]].tolist(), minutes.tolist(), strict=True):
        builds[index].append(taken)
    return builds


def between(tunnel: Tunnel, account: Account, borders: Floats) -> list[Use]:
    book = Ledger(tunnel, account, borders)
    return use(book, borders.searchsorted(book.slices["start"], "right") - 1, len(borders) - 1)


def by_shift(tunnel: Tunnel, account: Account, start: float, end: float) -> list[Row]:
    """All the first shifts of the days beside all the second ones."""
    calendar = account.site.calendar
    borders = calendar.borders(calendar.day_of(start), calendar.day_of(end))
    book = Ledger(tunnel, account, borders.clip(start, end))
    shift = (borders.searchsorted(book.slices["start"], "right") - 1) % calendar.shifts_a_day
    return _rows(book, shift, calendar.shift_names)


def by_ground(tunnel: Tunnel, account: Account, start: float, end: float) -> list[Row]:
    """By the class that was mapped where the machine was. Empty if there are no labels."""
    ground = Ground(tunnel)
    if not ground.classes:
        return []
    found = reaches.cut(account, ground)
    mapped = found["mapped"].astype(int) % (len(ground.classes) + 1)
    begins = np.maximum.accumulate(found["start_time"])
    changes = begins[np.diff(mapped, prepend=-1) != 0]
    book = Ledger(tunnel, account, np.r_[start, changes.clip(start, end), end])
    group = mapped[begins.searchsorted(book.slices["start"], "right") - 1]
    rows = _rows(book, group, [*ground.classes, "Not mapped"])
    return [row for n, row in enumerate(rows) if n in group]


def _rows(book: Ledger, group: NDArray[np.intp], names: list[str]) -> list[Row]:
    edges = np.r_[book.slices["start"], book.slices["end"][-1:]]
    metres = np.bincount(group, np.diff(book.account.metres_before(edges)), len(names)).tolist()
    return [
        Row(name=name, metres=bored if book.account.measured else None, **used)
        for name, bored, used in zip(names, metres, use(book, group, len(names)), strict=True)
    ]
