"""The drive against its limits, ring by ring, and the machine's track about the line."""

import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from frontend.charts import figure as f
from frontend.charts.explorer import LEVELS
from frontend.charts.figure import Chart
from frontend.charts.template import ALARM, BLUE, INK, ORANGE
from frontend.formats import plain
from projects.alerts import episodes
from projects.alerts.limits import Watch
from projects.drive import summaries
from projects.errors import Refusal
from projects.logs import store
from projects.models import Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import explorer, limits, steering

# A pale green, so that the three differ in lightness too.
_SCALE = [[0, "#b9e4d0"], [0.5, ORANGE], [1, ALARM]]
_PASSED = ((limits.AMBER, ORANGE), (limits.RED, ALARM))


def grid(tunnel: Tunnel) -> Chart:
    with store.snapshot(tunnel):
        account, found = summaries.account(tunnel), episodes.find(Watch(tunnel))
        if not (found and account and len(account.rings["ring"])):
            raise Refusal("There are no rings, or no limits to hold them against.")
        lines = limits.lines(tunnel, account, found)
    rings = list(
        zip(*(map(plain, account.rings[n].tolist()) for n in ("ring", "series")), strict=True)
    )
    colours = np.array([line.colours for line in lines])
    worst = np.fmax.reduce(colours)
    red, amber = (int((worst == level).sum()) for level in (limits.RED, limits.AMBER))
    names = [ring if series == "1" else f"{ring} ({series})" for ring, series in rings]
    cells = go.Heatmap(
        x=names,
        y=list(range(len(lines))),
        z=colours,
        meta=[f"{ring}/?series={series}" for ring, series in rings],
        colorscale=_SCALE,
        zmin=limits.GREEN,
        zmax=limits.RED,
        showscale=False,
        xgap=int(len(rings) < 100),
        ygap=3,
        hoverongaps=False,
        hovertemplate="Ring %{x}<extra></extra>",
        _validate=False,
    )
    titles = [
        "<br>".join(map(f.text, textwrap.wrap(line.title, 18, max_lines=2, placeholder="…")))
        for line in lines
    ]
    return f.chart(
        [cells, *(_marks(names, colours == level, shade) for level, shade in _PASSED)],
        caption=f"Of {len(rings):,} rings, {red:,} are red and {amber:,} amber. A blank has no "
        "limit or no reading. Click a ring for its sheet, or drag to zoom.",
        xaxis=f.axis(
            "Ring",
            type="category",
            nticks=5,
            tickangle=0,
            showgrid=False,
            range=[-0.5, len(rings) - 0.5],
        ),
        yaxis={
            "tickvals": list(range(len(lines))),
            "ticktext": titles,
            "range": [len(lines) - 0.5, -0.5],
            "fixedrange": True,
            "showgrid": False,
        },
        hovermode="closest",
        showlegend=False,
        height=70 + 36 * len(lines),
    )


def _marks(rings: list[str], passed: NDArray[np.bool_], colour: str) -> go.Scatter:
    """A cell narrower than a pixel may not be drawn at all, but its mark is."""
    lines, at = np.nonzero(passed)
    marker = {"symbol": "line-ns", "size": 18, "line": {"color": colour, "width": 1.5}}
    x = [rings[n] for n in at]
    return f.line("", lines.tolist(), colour, x=x, mode="markers", marker=marker, hoverinfo="skip")


def track(tunnel: Tunnel) -> Chart:
    """Seen along the drive, with the tolerances that hold at its latest row."""
    if not set(names := list(steering.KINDS)) <= set(tunnel.columns):
        raise Refusal("This needs both a horizontal and a vertical deviation.")
    places = [name for name in LABELLED_BY if name in tunnel.columns]
    view = explorer.view(tunnel, names, places=places)
    x, y = (np.where(-view.low[n] > view.high[n], view.low[n], view.high[n]) for n in names)
    if not (known := ~np.isnan(x + y)).any():
        raise Refusal("The deviations have no readings.")
    x, y = f.rounded(x[known]), y[known]
    shapes, reach = [], float(np.abs([x, y]).max())
    for limit in Watch(tunnel).limits:
        if limit.column in names and limit.applies(view.places | {"x": view.x})[-1]:
            own, other = "xy" if limit.column == names[0] else "yx"
            for bound in (each for each in (limit.above, limit.below) if not np.isnan(each)):
                ends = {f"{own}0": bound, f"{own}1": bound, f"{other}0": 0, f"{other}1": 1}
                style = {"color": LEVELS[limit.typed.level], "dash": "dash", "width": 1.5}
                shapes.append(
                    {"type": "line", f"{other}ref": f"{other} domain", "line": style, **ends}
                )
                reach = max(reach, abs(bound))
    square = {"range": [-1.1 * reach - 1, 1.1 * reach + 1], "zeroline": True, "constrain": "domain"}
    latest: dict[str, Any] = {"mode": "markers", "marker": {"size": 12, "color": INK}}
    return f.chart(
        [f.line("Track", y, BLUE, 1, x=x), f.line("Latest", y[-1:], INK, x=x[-1:], **latest)],
        caption="The furthest reading of each piece of the drive. The line is at the centre.",
        xaxis=f.axis("Horizontal deviation (mm)", **square),
        yaxis=f.axis("Vertical deviation (mm)", scaleanchor="x", **square),
        shapes=shapes,
        hovermode="closest",
        height=420,
    )
