"""Episodes: runs of consecutive rows outside a limit, and rings whose figure is outside one.

They are a pure function of the stored rows and the limits, however and whenever those came.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from projects.alerts.limits import PIECES, Limit, Watch
from projects.columns import Columns, known_sums, length, runs, take
from projects.drive import stretches, summaries
from projects.drive.account import Account
from projects.ground_index import table
from projects.logs import store
from projects.models import Alert
from projects.scans import kept, ring_figures


class Outside(NamedTuple):
    """One limit's episodes, and the same cut at the end of each ring.

    Both have the figures of `PIECES`, and `group`, their (first) row of `Account.rings`, or -1.
    A piece's `episode` is equal for the parts of one.
    """

    limit: Limit
    episodes: Columns
    pieces: Columns


def find(
    watch: Watch, limits: Sequence[Limit] | None = None, first: float = -math.inf
) -> list[Outside]:
    """Episodes before the position `first` may be cut short or left out."""
    limits = watch.limits if limits is None else limits
    if limits and limits[-1].kind == Alert.Kind.WEAK_GROUND:
        return [*find(watch, limits[:-1], first), _of_weak_ground(limits[-1])]
    with store.snapshot(watch.tunnel):
        account = summaries.account(watch.tunnel) if limits else None
        if account is None:
            nothing = dict.fromkeys((*PIECES, "group", "last_ring", "episode"), np.empty(0))
            return [Outside(limit, nothing, nothing) for limit in limits]
        found: dict[Limit, Columns] = {}
        for by_ring, start in ((False, first), (True, -math.inf)):
            some = [limit for limit in limits if bool(limit.typed.figure) == by_ring]
            pieces = kept.read(watch.tunnel, [limit.scan for limit in some], start)
            found |= zip(some, pieces, strict=True)
    return [
        (_of_rings if limit.typed.figure else _of_rows)(limit, account, found[limit])
        for limit in limits
    ]


def _of_rows(limit: Limit, account: Account, pieces: Columns) -> Outside:
    if not length(pieces):
        pieces |= dict.fromkeys(("group", "last_ring", "episode"), np.empty(0))
        return Outside(limit, pieces, pieces)
    group = ring_figures.rings_of(account, pieces)
    pieces |= {"group": group * 1.0, "ring": np.r_[account.rings["ring"], np.nan][group]}
    starts = np.flatnonzero(np.r_[True, pieces["opens"][1:] > 0])
    ends = np.r_[starts[1:], length(pieces)] - 1
    side = np.where(pieces["worst"] > limit.above, 1, -1)
    episodes = take(pieces, starts) | {
        "last": pieces["last"][ends],
        "end": pieces["end"][ends],
        "last_ring": pieces["ring"][ends],
        "seconds": known_sums(pieces["seconds"], starts),
        "rows": np.add.reduceat(pieces["rows"], starts),
        "worst": side[starts] * np.maximum.reduceat(side * pieces["worst"], starts),
    }
    pieces["episode"] = pieces["opens"].cumsum()
    lasting = lasts(episodes, limit.typed.seconds or 0)
    return Outside(limit, take(episodes, lasting), take(pieces, lasting.repeat(ends - starts + 1)))


def lasts(episodes: Columns, seconds: float) -> np.ndarray:
    """One of unknown length is taken to."""
    return ~(episodes["seconds"] < seconds - 1e-3)


def _of_rings(limit: Limit, account: Account, pieces: Columns) -> Outside:
    rings, figure = account.rings, limit.typed.figure
    values = ring_figures.figures(account, pieces)[figure]
    # The latest ring may be under way, so only what further rows cannot undo counts for it.
    ended = rings["last_position"] < rings["last_position"].max(initial=-math.inf)
    ended |= rings["rows"] == 1
    over = (values > limit.above) & (ended | (figure in ("max", "increase")))
    under = (values < limit.below) & (ended | (figure == "min"))
    at = np.flatnonzero((over | under) & limit.applies(stretches.middles(rings)))
    at = at[rings["first_position"][at].argsort(kind="stable")]
    sources = {
        **dict.fromkeys(("ring", "last_ring"), "ring"),
        **{"first": "first_position", "last": "last_position", "rows": "rows"},
        **{"start": "start_time", "end": "until", "chainage": "start_chainage"},
    }
    episodes = {name: rings[source][at] for name, source in sources.items()}
    episodes |= {"seconds": np.full(len(at), np.nan), "worst": values[at], "group": at * 1.0}
    episodes["episode"] = episodes["group"]
    return Outside(limit, episodes, episodes)


def _of_weak_ground(limit: Limit) -> Outside:
    """Each run of rings with the warning on. `worst` is its least share of the recent median."""
    rows = table.of(limit.watch.tunnel).rows
    spells = runs(rows["warning"] > 0)
    first, last = take(rows, spells[:, 0]), take(rows, spells[:, 1] - 1)
    episodes = {
        **{"first": first["first_position"], "last": last["last_position"]},
        **{"start": first["start_time"], "end": last["until"], "chainage": first["start_chainage"]},
        **{"ring": first["ring"], "last_ring": last["ring"]},
        "rows": np.array([rows["rows"][start:end].sum() for start, end in spells]),
        "worst": np.array([rows["recent_index"][start:end].min() for start, end in spells]),
        "seconds": np.full(len(spells), np.nan),
        "group": np.full(len(spells), -1.0),
        "episode": np.arange(len(spells), dtype=float),
    }
    return Outside(limit, episodes, episodes)
