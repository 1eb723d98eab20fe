"""The parts of a Plotly figure. Figures are plain JSON, so the web server never imports Plotly."""

import html
import math
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, column
from projects.models import Tunnel

Figure: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, SKY, GREEN, YELLOW, ORANGE, RED, PINK = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#F0E442",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
)
INK, GREY, PALE, BAND = "#1d2733", "#8a94a0", "#e3e7ec", "rgba(0, 114, 178, 0.18)"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK, GREY, YELLOW, "#6a4c93")
TORQUE = "Torque (kN·m)"


def text(words: object) -> str:
    """Plotly reads HTML in labels."""
    return html.escape(str(words), quote=False)


def values(numbers: Iterable[float | None], figures: int = 5) -> list[float | None]:
    return [
        float(f"{number:.{figures}g}") if number is not None and math.isfinite(number) else None
        for number in (numbers.tolist() if isinstance(numbers, np.ndarray) else numbers)
    ]


def clock(tunnel: Tunnel, moments: Iterable[float]) -> list[str | None]:
    """On the site's wall clock, since Plotly knows no time zones."""
    zone = tunnel.zone
    return [
        datetime.fromtimestamp(at, zone).isoformat(" ", "milliseconds")[:23].removesuffix(".000")
        if math.isfinite(at)
        else None
        for at in moments
    ]


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": text(title), "standoff": 8},
        "gridcolor": PALE,
        "zeroline": False,
        "ticklabelstandoff": 4,
        "automargin": True,
        "exponentformat": "none",
        "separatethousands": True,
    } | options


def along(tunnel: Tunnel, name: str, places: Floats) -> tuple[list[Any], dict[str, Any]]:
    """Places on the drive as x values, with their axis. The machine moves from left to right."""
    if name == "time":
        return clock(tunnel, places.tolist()), axis(f"Time ({tunnel.time_zone})", type="date")
    title = "Chainage (m)" if name == "chainage" else name.capitalize()
    known = places[~np.isnan(places)]
    falling = name == "chainage" and len(known) and known[-1] < known[0]
    return values(places, 10), axis(title, autorange="reversed" if falling else True)


def gaps(x: Floats) -> NDArray[np.intp]:
    """The points before which a line should break, since nothing was logged there."""
    steps = np.abs(np.diff(x))
    usual = np.median(steps) if len(steps) else 0
    return np.flatnonzero(steps > max(10 * usual, np.ptp(x) / 100))[:200] + 1


def by_row(tunnel: Tunnel, rows: Columns, x: Floats, title: str) -> dict[str, Any]:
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
    name: str,
    y: Iterable[float | None],
    colour: str,
    width: float = 1.5,
    dash: str = "solid",
    **more: Any,
) -> dict[str, Any]:
    style = {"color": colour, "width": width, "dash": dash}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": text(name),
        "y": values(y),
        "line": style,
    } | more


def band(
    low: Iterable[float | None],
    high: Iterable[float | None],
    colour: str = BAND,
    **more: Any,
) -> list[dict[str, Any]]:
    more |= {"showlegend": False, "hoverinfo": "skip"}
    return [
        line("Low", low, colour, 0, **more),
        line("High", high, colour, 0, fill="tonexty", fillcolor=colour, **more),
    ]


def bars(name: str, y: Iterable[float | None], colour: str, **more: Any) -> dict[str, Any]:
    return {"type": "bar", "name": text(name), "y": values(y), "marker": {"color": colour}} | more


def stacked(titles: list[str], shares: list[float] | None = None) -> dict[str, Any]:
    """The y axes of panels that lie one above another and share x. The first is on top."""
    edges = 1 - np.r_[0, np.cumsum(shares or [1] * len(titles))] / sum(shares or [1] * len(titles))
    gap = 0.05 if len(titles) > 1 else 0
    return {
        f"yaxis{panel(n)[1:]}": axis(
            title, domain=[max(edges[n + 1], 0), edges[n] - gap * bool(n)], fixedrange=True
        )
        for n, title in enumerate(titles)
    }


def panel(number: int) -> str:
    return f"y{number + 1}" if number else "y"


def figure(
    data: list[dict[str, Any]],
    xaxis: dict[str, Any],
    yaxis: dict[str, Any] | None = None,
    x: list[Any] | None = None,
    **layout: Any,
) -> Figure:
    """`x` is sent once, for every trace that has none of its own."""
    base = {
        "xaxis": xaxis,
        "yaxis": yaxis,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},
    }
    return {"data": data, "x": x, "layout": base | layout}


def nothing(why: str) -> Figure:
    return {"nothing": why}
