"""Channels along the drive, one panel each."""

import math
from typing import Any

import numpy as np

from frontend.charts import figure as f
from frontend.charts.figure import Figure
from frontend.formats import unit
from projects.models import Tunnel
from projects.reports import explorer


def channels(
    tunnel: Tunnel,
    names: list[str],
    axis: str | None,
    start: float = -math.inf,
    end: float = math.inf,
) -> Figure:
    view = explorer.view(tunnel, names, axis, start, end)
    if not len(view.x) or not names:
        return f.nothing("There are no rows in this range." if names else "Choose a channel.")
    rows = int(view.rows.sum())
    raw = rows == len(view.x)
    # A thinned line runs down and up through each piece, so it reaches every peak.
    x = view.x if raw else view.x.repeat(2)
    breaks = f.gaps(view.x) * (1 if raw else 2)
    places, xaxis = f.along(tunnel, view.axis, np.insert(x, breaks, x[breaks - 1]))
    data: list[dict[str, Any]] = []
    for n, name in enumerate(names):
        y = view.low[name] if raw else np.c_[view.low[name], view.high[name]].ravel()
        mode = "lines+markers" if raw and rows <= 200 else "lines"
        trace = f.line(
            tunnel.label(name),
            np.insert(y, breaks, np.nan),
            f.SERIES[n],
            1,
            yaxis=f.panel(n),
            mode=mode,
        )
        data.append(trace)
    layout = f.stacked([tunnel.label(name)[:24] for name in names])
    for panel, name in zip(layout.values(), names, strict=True):
        panel["title"]["text"] += f"<br>({unit(name)})" if unit(name) else ""
    xaxis |= {"anchor": f.panel(len(names) - 1), "showspikes": True, "spikemode": "across"}
    drawn = f.figure(
        data,
        xaxis,
        x=places,
        showlegend=False,
        hoversubplots="axis",
        height=120 + 150 * len(names),
        **layout,
    )
    thinned = "each one is drawn" if raw else "drawn by the least and greatest of each piece"
    return drawn | {"caption": f"{rows:,} rows; {thinned}."}
