"""Channels along the drive, one panel each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from frontend.charts import figure as f
from frontend.charts.figure import Chart
from frontend.charts.template import ALARM, BLUE, GREY, ORANGE, SERIES
from projects import second_bore
from projects.alerts.limits import Limit, Watch
from projects.columns import Floats
from projects.errors import Refusal
from projects.models import Level, Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import explorer

LEVELS = {"amber": ORANGE, "red": ALARM}


def channels(
    tunnel: Tunnel,
    names: list[str],
    axis: str | None,
    start: float = -math.inf,
    end: float = math.inf,
    overlay: bool = False,
) -> Chart:
    """`overlay` adds the first bore, where this is a second one and is drawn by chainage."""
    limits = _limits(tunnel, names)
    places = [name for name in LABELLED_BY if limits and name in tunnel.columns]
    view = explorer.view(tunnel, names, axis, start, end, places)
    beside = _first_bore(tunnel, names, start, end) if overlay and view.axis == "chainage" else []
    return _panels(tunnel, names, view, limits, beside)


def _first_bore(tunnel: Tunnel, names: list[str], start: float, end: float) -> list[go.Scatter]:
    first, offset = second_bore.first_bore(tunnel), tunnel.chainage_offset or 0
    if first is None or "chainage" not in first.columns:
        return []
    shared = [name for name in names if name in first.every_column]
    view = explorer.view(first, shared, "chainage", start - offset, end - offset)
    x = f.along(tunnel, "chainage", view.x.repeat(2) + offset)[0]
    return [
        f.line(
            first.name,
            np.c_[view.low[name], view.high[name]].ravel(),
            GREY,
            1,
            x=x,
            yaxis=f.panel(names.index(name)),
            opacity=0.6,
        )
        for name in shared
    ]


def of_ring(tunnel: Tunnel, names: list[str], ring: Mapping[str, Any]) -> Chart:
    return _panels(tunnel, names, explorer.of_ring(tunnel, names, ring), _limits(tunnel, names))


def _limits(tunnel: Tunnel, names: list[str]) -> list[Limit]:
    return [each for each in Watch(tunnel).limits if each.column in names and not each.typed.figure]


def _bands(limits: list[Limit], view: explorer.View) -> Iterator[tuple[str, Floats]]:
    """For each level and side, the tightest limit that applies at each place."""
    for level in Level.values:
        above = below = np.full(len(view.x), np.nan)
        for limit in (each for each in limits if each.typed.level == level):
            applies = np.where(limit.applies(view.places | {"x": view.x}), 1, np.nan)
            above, below = (
                np.fmin(above, applies * limit.above),
                np.fmax(below, applies * limit.below),
            )
        yield from ((level, bound) for bound in (above, below) if not np.isnan(bound).all())


def _panels(
    tunnel: Tunnel,
    names: list[str],
    view: explorer.View,
    limits: list[Limit],
    beside: Sequence[go.Scatter] = (),
) -> Chart:
    if not len(view.x) or not names:
        raise Refusal("There are no rows in this range." if names else "Choose a channel.")
    rows = int(view.rows.sum())
    raw = rows == len(view.x)
    # A thinned line runs down and up through each piece, so it reaches every peak.
    x = view.x if raw else view.x.repeat(2)
    breaks = f.gaps(view.x) * (1 if raw else 2)
    places, xaxis = f.along(tunnel, view.axis, np.insert(x, breaks, x[breaks - 1]))
    traces, panels = [], []
    for n, name in enumerate(names):
        y = view.low[name] if raw else np.c_[view.low[name], view.high[name]].ravel()
        broken, label = np.insert(y, breaks, np.nan), tunnel.label(name)
        # A line cannot show a reading that has no neighbour.
        known = np.r_[False, ~np.isnan(broken), False]
        marked = known[1:-1] & ((raw and rows <= 200) | ~(known[:-2] | known[2:]))
        look: dict[str, Any] = {"yaxis": f.panel(n)}
        if marked.any():
            look |= {"mode": "lines+markers", "marker": {"size": 6 * marked, "line": {"width": 0}}}
        traces.append(f.line(label, broken, BLUE if limits else SERIES[n], 1, **look))
        for level, bound in _bands([each for each in limits if each.column == name], view):
            drawn = bound.repeat(1 if raw else 2)
            drawn = np.insert(drawn, breaks, drawn[breaks - 1])
            title, colour = f"{level.capitalize()} limit", LEVELS[level]
            traces.append(f.line(title, drawn, colour, 1.5, "dash", yaxis=f.panel(n)))
        panels.append(f.panel_axis(label[:24], tunnel.unit(name)))
    thinned = "each one is drawn" if raw else "drawn by the least and greatest of each piece"
    xaxis |= {"anchor": f.panel(len(names) - 1), "showspikes": True, "spikemode": "across"}
    return f.chart(
        [*beside, *traces],
        x=places,
        caption=f"{rows:,} rows; {thinned}."
        + " Dashed lines are limits." * (len(traces) > len(names))
        + " Grey is the first bore, moved by the chainage offset." * bool(beside),
        xaxis=xaxis,
        showlegend=False,
        hoversubplots="axis",
        height=120 + 150 * len(names),
        **f.stacked(panels, [1] * len(names)),
    )
