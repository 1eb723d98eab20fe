"""The map of torque, power or energy for a planned rpm and advance speed."""

import numpy as np
import plotly.graph_objects as go

from frontend.charts import figure as f
from frontend.charts.figure import Chart
from frontend.charts.template import RED
from projects.errors import Refusal
from projects.models import Tunnel
from workers.serving import predictions

QUANTITIES = {"torque": "Torque", "power": "Power", "energy_per_metre": "Energy per metre"}
_UNITS = {"torque": "kN·m", "power": "kW", "energy_per_metre": "kWh/m"}
_HOVERED = ("torque", "low", "high", "power", "energy_per_metre")
_LIMITS = (("torque", "Machine's limit", "solid"), ("high", "Limit within the interval", "dot"))


def what_if(tunnel: Tunnel, quantity: str) -> Chart:
    if (found := predictions.what_if(tunnel)) is None:
        raise Refusal(predictions.NO_WHAT_IF)
    grids = {name: np.array(grid, dtype=float) for name, grid in found.items() if name in _HOVERED}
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
            "%{customdata[4]:,.0f} kWh/m<extra></extra>",
        ),
        go.Scatter(
            name="Now",
            x=[found["now"]["rpm"]],
            y=f.rounded([found["now"]["advance_speed"]]),
            mode="markers",
            marker=go.scatter.Marker(color="white", size=13, line_color=RED, line_width=3),
        ),
    ]
    caption = ""
    if limit := tunnel.machine and tunnel.machine.max_torque:
        contours = [
            go.Contour(
                **place,
                z=grids[name],
                name=label,
                contours=go.contour.Contours(coloring="none", start=limit, end=limit, size=1),
                line=go.contour.Line(color=RED, width=3, dash=dash),
                hoverinfo="skip",
                connectgaps=False,
            )
            for name, label, dash in _LIMITS
            if np.nanmax(grids[name]) > limit
        ]
        traces += contours
        caption = "" if contours else f"No setting shown reaches the limit of {limit:,.0f} kN·m. "
    if score := found["score"]:
        caption += (
            f"On {score['rows']:,} past changes of setting, this was off by {score['mae']:,.0f} "
            f"kN·m on average, against {score['naive_mae']:,.0f} for assuming no change."
        )
    else:
        caption += "The drive has had too few changes of setting to test this on."
    return f.chart(
        traces,
        caption=caption,
        xaxis=f.axis("Cutterhead speed (rpm)"),
        yaxis=f.axis("Advance speed (mm/min)"),
        hovermode="closest",
        showlegend=True,
    )
