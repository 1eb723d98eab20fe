"""Ground classes as intervals along the drive, and the bars that draw them."""

from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from frontend.charts import figure as f
from projects.columns import Columns, Floats, Mask
from projects.drive import summaries
from projects.ground import Classes, Ground
from projects.models import Tunnel

_GAP_STEPS = 5
# A bar under this share of the chart's width is outlined and drawn last, so that it always shows.
_NARROW = 1 / 300


class Intervals(NamedTuple):
    strip: str
    name: str
    starts: Floats
    ends: Floats


def by_class(strip: str, edges: Floats, classes: Classes, names: list[str]) -> list[Intervals]:
    """`classes` has that of the cell between each two edges, or -1."""
    return [where(strip, name, edges, classes == k) for k, name in enumerate(names)]


def where(strip: str, name: str, edges: Floats, cells: Mask) -> Intervals:
    turns = np.flatnonzero(np.diff(cells, prepend=False, append=False))
    return Intervals(strip, name, edges[turns[::2]], edges[turns[1::2]])


def cells_of(starts: Floats, ends: Floats) -> tuple[Floats, Classes]:
    """Edges, and between each two the piece that lies there, or -1 in a gap in the logs.

    Neighbouring pieces meet halfway.
    """
    low, high = np.fmin(starts, ends), np.fmax(starts, ends)
    order = np.argsort(low, kind="stable")[: np.count_nonzero(~np.isnan(low))]
    if not len(order):
        return np.zeros(1), order
    low, high = low[order], np.maximum.accumulate(high[order])
    steps, apart = np.diff(low), low[1:] - high[:-1]
    usual = float(np.median(steps[steps > 0])) if steps.any() else 1.0
    gap = apart > _GAP_STEPS * max(usual, np.quantile(steps, 0.9) if len(steps) else 0)
    margin = np.where(gap, usual, apart).clip(0) / 2
    outer = (high == low)[[0, -1]] * usual / 2
    edges = np.c_[
        low - np.r_[outer[0], margin],
        np.r_[np.minimum(high[:-1], low[1:]) + margin, high[-1] + outer[1]],
    ]
    kept = np.c_[np.ones(len(order), bool), np.r_[gap, True]].ravel()
    return edges.ravel()[kept], np.c_[order, np.full(len(order), -1)].ravel()[kept][:-1]


def labelled(ground: Ground, axis: str) -> list[Intervals]:
    """Labels along this axis keep their own ends. Any others follow the rows that they cover."""
    own = [interval for interval in ground.intervals if interval.axis == axis]
    ends = np.array([(i.start, i.end + (axis == "ring")) for i in own]).reshape(-1, 2)
    logged, pieces, places = np.zeros(0), np.zeros(0, np.intp), {}
    indirect = ground.tunnel.ground_spellings or len(own) < len(ground.intervals)
    if indirect and (account := summaries.account(ground.tunnel)):
        places = account.places
        logged, pieces = cells_of(*extents(account.stretches | {"ring": places["ring"]}, axis))
    # A label at one point is a cell of no width.
    points = np.unique(ends[ends[:, 0] == ends[:, 1]])
    edges = np.sort(np.r_[np.unique(np.r_[ends.ravel(), logged]), points])
    middles = (edges[1:] + edges[:-1]) / 2
    piece = np.r_[-1, pieces, -1][logged.searchsorted(middles)]
    there = {name: np.append(values, np.nan)[piece] for name, values in places.items()}
    there[axis] = np.floor(middles) if axis == "ring" else middles
    return [
        *by_class("Design", edges, ground.design(there), ground.classes),
        *by_class("Mapped", edges, ground.mapped(there), ground.classes),
    ]


def extents(table: Columns, axis: str) -> tuple[Floats, Floats]:
    """Of stretches, rings or cycles. A ring is drawn from its number up to the next."""
    if axis == "row":
        return table["first_position"], table["last_position"]
    if axis != "ring":
        return table[f"start_{axis}"], table[f"end_{axis}"]
    return shared_rings(table["ring"])


def shared_rings(ring: Floats) -> tuple[Floats, Floats]:
    """Successive pieces of one ring get equal parts of it."""
    firsts = np.flatnonzero(np.diff(ring, prepend=np.nan) != 0)
    sizes = np.diff(firsts, append=len(ring))
    rank, parts = np.arange(len(ring)) - firsts.repeat(sizes), sizes.repeat(sizes)
    return ring + rank / parts, ring + (rank + 1) / parts


def bars(
    intervals: list[Intervals], colours: dict[str, str], tunnel: Tunnel, axis: str, span: float
) -> list[go.Bar]:
    """A trace of each name's wide intervals, and then one of each name's narrow ones."""
    traces, named = [], set()
    for narrow in (False, True):
        for name, colour in colours.items():
            own = [each for each in intervals if each.name == name]
            strips = np.repeat([each.strip for each in own], [len(each.starts) for each in own])
            starts, ends = np.hstack([np.zeros((2, 0)), *(each[2:] for each in own)])
            if not (at := (ends - starts < _NARROW * span) == narrow).any():
                continue
            traces.append(
                go.Bar(
                    name=f.text(name),
                    y=strips[at].tolist(),
                    base=f.along(tunnel, axis, starts[at])[0],
                    x=f.rounded((ends - starts)[at] * (1000 if axis == "time" else 1), 8),
                    orientation="h",
                    marker={"color": colour, "line": {"color": colour, "width": 1.5 * narrow}},
                    legendgroup=f.text(name),
                    showlegend=name not in named,
                    hoverinfo="y+name",
                    _validate=False,
                )
            )
            named.add(name)
    return traces
