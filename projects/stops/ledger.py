"""Every second between two moments, with what the machine did and why it stood.

A typed cause comes first, then a shift sheet's, then the PLC's, and then what the rows show.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import F

from projects.columns import Columns, Floats, length, take
from projects.drive import site
from projects.drive.account import Account
from projects.drive.timeline import Activity
from projects.models import Cause, Tunnel
from projects.stops.causes import Tree

# In place of a cause's id.
BORING, NO_DATA, PAUSE = -1, -2, -3


class Entry(NamedTuple):
    id: int
    start: float
    end: float | None
    cause: int | None
    remark: str
    log: int | None


class Piece(NamedTuple):
    """A stop, the part of one that has one cause, or else a span of boring or of no data."""

    start: float
    end: float
    kind: int  # a cause's id, or BORING, NO_DATA or PAUSE
    cause: Cause | None
    entry: Entry | None
    ring: float | None
    stop: int | None  # the same for the parts of one stop

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def minutes(self) -> float:
        return (self.end - self.start) / 60


class Ledger:
    """`slices` are cut at each of `borders`, so that they can be added up by period."""

    def __init__(self, tunnel: Tunnel, account: Account, borders: Floats | Sequence[float]) -> None:
        self.account, self.tree = account, Tree(tunnel.project_id)
        start, end = np.clip([borders[0], borders[-1]], account.start, account.end).tolist()
        self.entries = _entries(tunnel, account, start, end)
        rest, spans = site.schedule(tunnel).rest(start, end), account.spans
        inside = slice(spans["end"].searchsorted(start), spans["start"].searchsorted(end))
        typed = np.array([(e.start, e.end) for e in self.entries], dtype=float).reshape(-1, 2)
        cuts = np.r_[borders, spans["start"][inside], typed.ravel(), rest.starts, rest.ends]
        cuts = np.unique(cuts.clip(start, end))
        slices = take(spans, spans["start"].searchsorted(cuts[:-1], "right") - 1)
        self.slices: Columns = slices | {"start": cuts[:-1], "end": cuts[1:]}

        code, activity = self.tree.by_code, slices["activity"].astype(int)
        given = {
            Activity.BORING: BORING,
            Activity.NO_DATA: NO_DATA,
            Activity.PAUSE: PAUSE,
            Activity.RING_BUILDING: code["ring_building"].pk,
            Activity.REGRIPPING: code["regripping"].pk,
            Activity.DELAY: code["unexplained"].pk,
        }
        self.kind = np.array([given[each] for each in Activity])[activity]
        resting = rest.starts.searchsorted(cuts[:-1], "right") > rest.ends.searchsorted(
            cuts[:-1], "right"
        )
        self.kind[resting & (activity == Activity.DELAY)] = code["rest"].pk
        for value, cause in tunnel.cause_rules.values_list("value", "cause"):
            self.kind[(slices["state"] == value) & (activity > Activity.PAUSE)] = cause
        self.entry, shown = np.full(len(activity), -1), self.kind.copy()
        for n, (first, after) in enumerate(cuts.searchsorted(typed.clip(start, end)).tolist()):
            self.entry[first:after] = n
            if (said := self.entries[n].cause) is not None:
                self.kind[first:after] = said
        as_shown = np.isin(activity, (Activity.BORING, Activity.PAUSE))
        self.kind[as_shown], self.entry[as_shown] = shown[as_shown], -1

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last slice of each piece."""
        marks = np.array([self.kind, self.entry, np.nan_to_num(self.slices["stop"])])
        changes = (marks[:, 1:] != marks[:, :-1]).any(axis=0)
        count = length(self.slices)
        return np.flatnonzero(np.r_[True, changes][:count]), np.flatnonzero(
            np.r_[changes, True][:count]
        )

    def pieces(self) -> Iterator[Piece]:
        first, last = self.runs()
        slices = self.slices
        rings = self.account.numbering.ring[slices["stretch"][first].astype(int).clip(0)]
        figures = (slices["start"][first], slices["end"][last], self.kind[first], self.entry[first])
        for start, end, kind, entry, ring, stop in zip(
            *(values.tolist() for values in (*figures, rings, slices["stop"][first])), strict=True
        ):
            yield Piece(
                start,
                end,
                kind,
                self.tree.by_id.get(kind),
                self.entries[entry] if entry >= 0 else None,
                ring if ring == ring else None,
                int(stop) if stop == stop else None,
            )


def _entries(tunnel: Tunnel, account: Account, start: float, end: float) -> list[Entry]:
    """The weakest first. Within a sheet, a short entry is the exception to a long one."""
    near = tunnel.stop_entries.filter(start__lt=end).exclude(end__lte=start)
    fields = ("id", "start", "end", "cause", "remark", "log")
    found = [
        Entry(*row)
        for row in near.order_by(F("log").asc(nulls_last=True), "id").values_list(*fields)
    ]
    found.sort(key=lambda e: (e.log is None, e.log or e.id, e.start - (e.end or e.start)))
    spans = account.spans
    resumes = np.r_[spans["start"][spans["activity"] == Activity.BORING], np.inf]
    return [
        entry._replace(end=entry.end or float(resumes[resumes.searchsorted(entry.start, "right")]))
        for entry in found
    ]
