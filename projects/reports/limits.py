"""A drive against its limits: the list of episodes, and each ring's colour and minutes outside."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from projects.alerts import episodes, wording
from projects.alerts.episodes import Outside
from projects.alerts.limits import Limit, Watch
from projects.columns import Columns, Floats, as_records, concatenate, length, take
from projects.drive import stretches, summaries
from projects.drive.account import Account
from projects.models import Threshold, Tunnel
from projects.scans import kept, ring_figures

GREEN, AMBER, RED = range(3)
_LEVELS = ("green", "amber", "red")
_FIGURES = ("start", "end", "ring", "worst", "seconds", "rows", "last_ring", "chainage")


class Listing(NamedTuple):
    """Episodes in drive order. `limit` is each one's place in `limits`."""

    limits: list[Limit]
    table: Columns

    def words(self) -> dict[str, list[Any]]:
        of = [self.limits[n] for n in self.table["limit"].astype(int).tolist()]
        return {
            "kind": [str(limit.kind) for limit in of],
            "column": [limit.column for limit in of],
            "level": ["red" if red else "amber" for red in self.table["red"].tolist()],
            "threshold": [limit.typed.pk for limit in of],
        }

    def only(self, rows: Any) -> Listing:
        return Listing(self.limits, take(self.table, rows))

    def records(self) -> list[dict[str, Any]]:
        words = self.words()
        return [
            {name: each[n] for name, each in words.items()}
            | {name: record[name] for name in _FIGURES}
            | {"message": wording.sentence(self.limits[int(record["limit"])], record)}
            for n, record in enumerate(as_records(self.table))
        ]


def listing(tunnel: Tunnel, start: float = -math.inf, end: float = math.inf) -> Listing:
    """Those that touch this time."""
    watch = Watch(tunnel)
    parts = [dict.fromkeys((*_FIGURES, "first", "limit", "red"), np.empty(0))]
    for n, (limit, found, _) in enumerate(episodes.find(watch, watch.with_weak_ground)):
        red = limit.levels(found["worst"]) * 1.0
        parts.append(found | {"limit": np.full(length(found), float(n)), "red": red})
    table = concatenate(parts)
    at = np.flatnonzero(~(table["end"] <= start) & ~(table["start"] >= end))
    return Listing(
        watch.with_weak_ground, take(table, at[table["first"][at].argsort(kind="stable")])
    )


class Line(NamedTuple):
    """All the limits on one column, or on one figure of it, with an entry for each ring.

    A colour is NaN where no limit applies or the ring has no reading.
    """

    title: str
    colours: Floats


class Check(NamedTuple):
    """One limit in one ring. `worst` is the ring's figure, or else the furthest reading outside."""

    limit: Threshold
    level: str
    minutes: float | None
    episodes: int
    worst: float | None


def of_ring(tunnel: Tunnel, at: int) -> list[Check]:
    """For a row of `Account.rings`: the limits that apply there, and that it has readings for."""
    account, found = summaries.account(tunnel), episodes.find(Watch(tunnel))
    checks = []
    for (limit, _, pieces), (colours, values) in zip(
        found, _colours(tunnel, account, found), strict=True
    ):
        if np.isnan(colour := colours[at]):
            continue
        own = take(pieces, pieces["group"] == at)
        worst = float(own["worst"][limit.excess(own["worst"]).argmax()]) if colour else None
        minutes: float | None = float(own["seconds"][~np.isnan(own["seconds"])].sum()) / 60
        if limit.typed.figure:
            minutes, worst = None, float(values[at])
        elif colour and not minutes:
            minutes = None
        count = len(set(own["episode"].tolist()))
        checks.append(Check(limit.typed, _LEVELS[int(colour)], minutes, count, worst))
    return checks


def _colours(
    tunnel: Tunnel, account: Account | None, found: Sequence[Outside]
) -> list[tuple[Floats, Floats]]:
    """For each limit, each ring's colour and figure."""
    if account is None:
        return []
    places, every = stretches.middles(account.rings), []
    by_ring = kept.read(tunnel, [each.limit.by_ring for each in found], patient=True)
    for (limit, _, pieces), read in zip(found, by_ring, strict=True):
        values = ring_figures.figures(account, read)[limit.typed.figure or "mean"]
        colours = np.where(limit.applies(places) & ~np.isnan(values), GREEN, np.nan)
        pieces = take(pieces, pieces["group"] >= 0)
        level = np.where(limit.levels(pieces["worst"]), RED, AMBER)
        np.fmax.at(colours, pieces["group"].astype(int), level)
        every.append((colours, values))
    return every


def lines(tunnel: Tunnel, account: Account, found: Sequence[Outside]) -> list[Line]:
    grouped = defaultdict(list)
    for each, (colours, _) in zip(found, _colours(tunnel, account, found), strict=True):
        grouped[each.limit.typed.subject].append(colours)
    return [Line(title, np.fmax.reduce(colours)) for title, colours in grouped.items()]
