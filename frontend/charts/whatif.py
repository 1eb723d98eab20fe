"""The map of torque, thrust, power or energy for a planned rpm and advance speed."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import plotly.graph_objects as go

from frontend.charts import figure as f
from frontend.charts.figure import Chart
from frontend.charts.template import GREEN, INK, PINK, RED
from projects.errors import Refusal
from projects.models import Tunnel
from projects.planning import next_ring
from workers.serving import predictions

QUANTITIES = {
    "torque": "Torque",
    "thrust": "Thrust",
    "power": "Power",
    "energy_per_metre": "Energy per metre",
}
_UNITS = {"torque": "kN·m", "thrust": "kN", "power": "kW", "energy_per_metre": "kWh/m"}
_HOVERED = ("torque", "low", "high", "power", "energy_per_metre", "thrust")


def what_if(tunnel: Tunnel, quantity: str) -> Chart:
    if (found := predictions.what_if(tunnel)) is None:
        raise Refusal(predictions.NO_WHAT_IF)
    cells: Mapping[str, Any] = found
    grids = {name: np.array(cells[name], dtype=float) for name in _HOVERED}
    pushed = not np.isnan(grids["thrust"]).all()
    if quantity == "thrust" and not pushed and not np.isnan(grids["torque"]).all():
        raise Refusal("The latest boring has no reading of thrust.")
    place = {"x": found["rpm"], "y": found["advance_speed"]}
    traces = [
        go.Heatmap(
            **place,
            z=grids[quantity],
            customdata=np.dstack([grids[name] for name in _HOVERED]),
            colorscale="Cividis",
            reversescale=True,
            colorbar=go.heatmap.ColorBar(title_text=_UNITS[quantity], thickness=12),
            hoverongaps=False,
            hovertemplate="%{x:.2f} rpm, %{y:.1f} mm/min<br>%{customdata[0]:,.0f} kN·m "
            "(%{customdata[1]:,.0f} to %{customdata[2]:,.0f})<br>%{customdata[3]:,.0f} kW, "
            "%{customdata[4]:,.0f} kWh/m"
            + ", %{customdata[5]:,.0f} kN" * pushed
            + "<extra></extra>",
        )
    ]
    speeds, rpms = np.nonzero(found["over_limit"])
    if len(rpms):
        traces.append(
            go.Scatter(
                name="Past the machine's limits",
                x=f.rounded(np.array(found["rpm"])[rpms]),
                y=f.rounded(np.array(found["advance_speed"])[speeds]),
                mode="markers",
                marker=go.scatter.Marker(symbol="x-thin", size=5, line_color=RED, line_width=1),
                hoverinfo="name",
            )
        )
    limit = tunnel.machine and tunnel.machine.max_torque
    if limit and (grids["high"] > limit).any():
        traces.append(
            go.Contour(
                **place,
                z=grids["high"],
                name="Torque limit within the interval",
                contours=go.contour.Contours(coloring="none", start=limit, end=limit, size=1),
                line=go.contour.Line(color=RED, width=3, dash="dot"),
                hoverinfo="skip",
                connectgaps=False,
            )
        )
    with suppress(Refusal):
        best = next_ring.of(tunnel)
        traces += _marks("Fastest", best["unit"], best["fastest"], "triangle-up", PINK)
        traces += _marks("Least energy", best["unit"], best["least_energy"], "diamond-tall", GREEN)
    traces.append(
        go.Scatter(
            name="Now",
            x=[found["now"]["rpm"]],
            y=f.rounded([found["now"]["advance_speed"]]),
            mode="markers",
            marker=go.scatter.Marker(color="white", size=13, line_color=RED, line_width=3),
        )
    )
    scored = "thrust" if quantity == "thrust" else "torque"
    caption = "The drive has had too few changes of setting to test this on."
    if score := found["thrust_score"] if scored == "thrust" else found["score"]:
        caption = (
            f"On {score['rows']:,} past changes of setting, {scored} was off by "
            f"{score['mae']:,.0f} {_UNITS[scored]} on average, against {score['naive_mae']:,.0f} "
            "for assuming no change."
        )
    return f.chart(
        traces,
        caption=caption + " The marks are a record of what was done, and no experiment.",
        xaxis=f.axis("Cutterhead speed (rpm)"),
        yaxis=f.axis("Advance speed (mm/min)"),
        hovermode="closest",
        showlegend=True,
    )


def _marks(
    name: str, unit: str, rings: list[next_ring.Ring], symbol: str, colour: str
) -> list[go.Scatter]:
    marks = go.Scatter(
        name=f"{name} in like ground",
        x=f.rounded([ring["rpm"] for ring in rings]),
        y=f.rounded([ring["advance_speed"] for ring in rings]),
        text=[f"Ring {r['ring']:.12g}" if unit == "ring" else unit.capitalize() for r in rings],
        mode="markers",
        marker={"symbol": symbol, "size": 13, "color": colour, "line": {"color": INK, "width": 1}},
        hovertemplate="%{text}: %{x:.2f} rpm, %{y:.1f} mm/min",
    )
    return [marks] if rings else []
