"""Channels along the drive, one panel each."""

import math

import numpy as np

from frontend.charts import figure as f
from frontend.charts.figure import Chart
from frontend.charts.template import SERIES
from frontend.formats import unit
from projects.errors import Refusal
from projects.models import Tunnel
from projects.reports import explorer


def channels(
    tunnel: Tunnel,
    names: list[str],
    axis: str | None,
    start: float = -math.inf,
    end: float = math.inf,
) -> Chart:
    view = explorer.view(tunnel, names, axis, start, end)
    if not len(view.x) or not names:
        raise Refusal("There are no rows in this range." if names else "Choose a channel.")
    rows = int(view.rows.sum())
    raw = rows == len(view.x)
    # A thinned line runs down and up through each piece, so it reaches every peak.
    x = view.x if raw else view.x.repeat(2)
    breaks = f.gaps(view.x) * (1 if raw else 2)
    places, xaxis = f.along(tunnel, view.axis, np.insert(x, breaks, x[breaks - 1]))
    mode = "lines+markers" if raw and rows <= 200 else "lines"
    traces, panels = [], []
    for n, name in enumerate(names):
        y = view.low[name] if raw else np.c_[view.low[name], view.high[name]].ravel()
        broken, label = np.insert(y, breaks, np.nan), tunnel.label(name)
        traces.append(f.line(label, broken, SERIES[n], 1, yaxis=f.panel(n), mode=mode))
        panels.append(f.panel_axis(label[:24], unit(name)))
    thinned = "each one is drawn" if raw else "drawn by the least and greatest of each piece"
    xaxis |= {"anchor": f.panel(len(names) - 1), "showspikes": True, "spikemode": "across"}
    return f.chart(
        traces,
        x=places,
        caption=f"{rows:,} rows; {thinned}.",
        xaxis=xaxis,
        showlegend=False,
        hoversubplots="axis",
        height=120 + 150 * len(names),
        **f.stacked(panels, [1] * len(names)),
    )
