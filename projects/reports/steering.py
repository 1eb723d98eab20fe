"""How far the machine has strayed from the line."""

from typing import NamedTuple

import numpy as np

from projects.alerts import episodes
from projects.alerts.limits import Watch
from projects.models import Tunnel
from projects.reports import explorer

KINDS = ("deviation_horizontal", "deviation_vertical")


class Deviation(NamedTuple):
    """`greatest` keeps its sign. `rings_outside` is None without a tolerance."""

    column: str
    greatest: float
    limits: list[str]
    rings_outside: int | None
    episodes: int


def columns(tunnel: Tunnel) -> list[str]:
    kinds = tunnel.kinds
    return [name for name in kinds if kinds[name] in KINDS][: explorer.MOST_CHANNELS]


def deviations(tunnel: Tunnel) -> list[Deviation]:
    names, watch = columns(tunnel), Watch(tunnel)
    if not names or not tunnel.row_count:
        return []
    outside = episodes.find(watch, [each for each in watch.limits if each.column in names])
    drive, found = explorer.view(tunnel, names), []
    for name in names:
        both = np.r_[drive.low[name], drive.high[name]]
        if np.isnan(both).all():
            continue
        greatest, own = (
            float(both[np.nanargmax(np.abs(both))]),
            [e for e in outside if e.limit.column == name],
        )
        groups = {group for each in own for group in each.pieces["group"].tolist() if group >= 0}
        found.append(
            Deviation(
                name,
                greatest,
                [f"{each.limit.typed.level}: {each.limit.typed.bounds}" for each in own],
                len(groups) if own else None,
                sum(len(each.episodes["worst"]) for each in own),
            )
        )
    return found
