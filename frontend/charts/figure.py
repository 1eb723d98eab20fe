"""What figures are made of. A function that has nothing to draw raises a `Refusal` to say why.

Plotly's validation would make a small chart's request take half as long again. So it is turned off
here, and the tests put every figure through it.
"""

import html
import json
import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from plotly.basedatatypes import BaseTraceType

from frontend.charts.template import BAND, TEMPLATE
from projects.columns import Columns, Floats, column
from projects.models import Tunnel

type Numbers = Floats | Sequence[Any]
type Axis = dict[str, Any]


class Chart(NamedTuple):
    """`x` is sent once, for every trace that has none of its own."""

    figure: go.Figure
    caption: str
    x: Numbers | None

    def to_json(self) -> str:
        """Plotly's own encoder writes base64, which gzip packs worse than rounded numbers."""
        sent = {
            "data": [trace.to_plotly_json() for trace in self.figure.data],
            "layout": self.figure.layout.to_plotly_json(),
            "caption": self.caption,
            "x": self.x,
        }
        return json.dumps(sent, default=_listed, separators=(",", ":"))


def _listed(numbers: Floats) -> Any:
    return np.where(np.isfinite(numbers.astype(float)), numbers, np.array(None)).tolist()


def chart(
    traces: Sequence[BaseTraceType], *, x: Numbers | None = None, caption: str = "", **layout: Any
) -> Chart:
    figure = go.Figure(traces, {"template": TEMPLATE, **layout}, _validate=False)
    return Chart(figure, caption, x)


def text(words: object) -> str:
    """Plotly reads HTML in labels."""
    return html.escape(str(words), quote=False)


def rounded(numbers: Numbers, figures: int = 5) -> Floats:
    """To significant figures, with NaN for None."""
    exact = np.asarray(numbers, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        places = np.clip(figures - 1 - np.floor(np.log10(np.abs(exact))), -22, 22)
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        return np.round(exact * up / down) / up * down


def clock(tunnel: Tunnel, moments: Iterable[float]) -> list[str | None]:
    """On the site's wall clock, since Plotly knows no time zones."""
    zone = tunnel.zone
    return [
        datetime.fromtimestamp(at, zone).isoformat(" ", "milliseconds")[:23].removesuffix(".000")
        if math.isfinite(at)
        else None
        for at in moments
    ]


def axis(title: str = "", **options: Any) -> Axis:
    return {"title": {"text": text(title)}, **options}


def along(tunnel: Tunnel, name: str, places: Floats) -> tuple[Numbers, Axis]:
    """Places on the drive as x values, with their axis. The machine moves from left to right."""
    if name == "time":
        return clock(tunnel, places.tolist()), axis(f"Time ({tunnel.time_zone})", type="date")
    title = {"chainage": "Chainage (m)", "stroke": "Stroke (mm)"}.get(name, name.capitalize())
    known = places[~np.isnan(places)]
    falling = name == "chainage" and len(known) and known[-1] < known[0]
    return rounded(places, 10), axis(title, autorange="reversed" if falling else True)


def gaps(x: Floats) -> NDArray[np.intp]:
    """The points before which a line should break, since nothing was logged there."""
    steps = np.abs(np.diff(x))
    usual = np.median(steps) if len(steps) else 0
    return np.flatnonzero(steps > max(10 * usual, np.ptp(x) / 100))[:200] + 1


def by_row(tunnel: Tunnel, rows: Columns, x: Floats, title: str) -> Axis:
    """An axis of row numbers, which hides the stops, with ticks that say where each row is."""
    at = np.unique(np.linspace(0, len(x) - 1, 9).astype(int)[1::2])
    for name, word in (
        ("time", f"time, {tunnel.time_zone}"),
        ("chainage", "chainage, m"),
        ("ring", "ring"),
    ):
        if len(at) and not np.isnan(places := column(rows, name)[at]).any():
            ticks = [
                f"{datetime.fromtimestamp(place, tunnel.zone):%-d %b %y<br>%H:%M}"
                if name == "time"
                else f"{round(place, 1):,.10g}"
                for place in places.tolist()
            ]
            return axis(f"{title} ({word})", tickvals=x[at].tolist(), ticktext=ticks, tickangle=0)
    return axis(title)


def line(
    name: str, y: Numbers, colour: str, width: float = 1.5, dash: str = "solid", **more: Any
) -> go.Scatter:
    style = {"color": colour, "width": width, "dash": dash}
    more.setdefault("mode", "lines")
    return go.Scatter(name=text(name), y=rounded(y), line=style, _validate=False, **more)


def marked_line(name: str, y: Numbers, colour: str, dash: str = "solid", **more: Any) -> go.Scatter:
    """A line with a marker on each of its few points."""
    return line(name, y, colour, 2, dash, mode="lines+markers", **more)


def band(low: Numbers, high: Numbers, colour: str = BAND, **more: Any) -> list[go.Scatter]:
    more |= {"showlegend": False, "hoverinfo": "skip"}
    return [
        line("Low", low, colour, 0, **more),
        line("High", high, colour, 0, fill="tonexty", fillcolor=colour, **more),
    ]


def bars(name: str, y: Numbers, colour: str, **more: Any) -> go.Bar:
    return go.Bar(name=text(name), y=rounded(y), marker={"color": colour}, _validate=False, **more)


def stacked(panels: list[Axis], shares: list[float]) -> dict[str, Any]:
    """The y axes of panels that lie one above another and share x. The first is on top."""
    edges = np.clip(1 - np.r_[0, np.cumsum(shares)] / sum(shares), 0, 1).tolist()
    return {
        f"yaxis{panel(n)[1:]}": yaxis
        | {"domain": [edges[n + 1], edges[n] - 0.05 * bool(n)], "fixedrange": True}
        for n, yaxis in enumerate(panels)
    }


def panel(number: int) -> str:
    return f"y{number + 1}" if number else "y"


def panel_axis(title: str, unit: str) -> Axis:
    return {"title": {"text": text(title) + (f"<br>({text(unit)})" if unit else "")}}
