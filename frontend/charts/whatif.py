"""The map of torque, power or energy for a planned rpm and advance speed."""

from typing import Any

import numpy as np

from frontend.charts import figure as f
from frontend.charts.figure import Figure
from projects.models import Tunnel
from workers.serving import predictions

QUANTITIES = {"torque": "Torque", "power": "Power", "energy_per_metre": "Energy per metre"}


def what_if(tunnel: Tunnel, quantity: str) -> Figure:
    if (found := predictions.what_if(tunnel)) is None:
        return f.nothing(predictions.NO_WHAT_IF)
    grids: dict[str, Any] = dict(found)
    unit = {"torque": "kN·m", "power": "kW", "energy_per_metre": "kWh/m"}[quantity]
    place = {"x": found["rpm"], "y": found["advance_speed"]}
    shown = ("torque", "low", "high", "power", "energy_per_metre")
    data = [
        place
        | {
            "type": "heatmap",
            "z": grids[quantity],
            "customdata": [
                list(zip(*row, strict=True)) for row in zip(*(grids[n] for n in shown), strict=True)
            ],
            "colorscale": "Cividis",
            "reversescale": True,
            "colorbar": {"title": {"text": unit}, "thickness": 12},
            "hoverongaps": False,
            "hovertemplate": "%{x:.2f} rpm, %{y:.1f} mm/min<br>%{customdata[0]:,.0f} kN·m "
            "(%{customdata[1]:,.0f} to %{customdata[2]:,.0f})<br>%{customdata[3]:,.0f} kW, "
            "%{customdata[4]:,.0f} kWh/m<extra></extra>",
        },
        f.line(
            "Now", [found["now"]["advance_speed"]], f.RED, x=[found["now"]["rpm"]], mode="markers"
        )
        | {"marker": {"color": "white", "size": 13, "line": {"color": f.RED, "width": 3}}},
    ]
    caption = ""
    if limit := tunnel.machine and tunnel.machine.max_torque:
        reached = [
            (n, w, d)
            for n, w, d in (
                ("torque", "Machine's limit", "solid"),
                ("high", "Limit within the interval", "dot"),
            )
            if np.nanmax(np.array(grids[n], dtype=float)) > limit
        ]
        caption = "" if reached else f"No setting shown reaches the limit of {limit:,.0f} kN·m. "
        for name, words, dash in reached:
            contours = {"coloring": "none", "start": limit, "end": limit, "size": 1}
            style = {"color": f.RED, "width": 3, "dash": dash}
            data.append(
                place
                | {
                    "type": "contour",
                    "z": grids[name],
                    "name": words,
                    "contours": contours,
                    "line": style,
                    "hoverinfo": "skip",
                    "connectgaps": False,
                }
            )
    if score := found["score"]:
        caption += (
            f"On {score['rows']:,} past changes of setting, this was off by {score['mae']:,.0f} "
            f"kN·m on average, against {score['naive_mae']:,.0f} for assuming no change."
        )
    else:
        caption += "The drive has had too few changes of setting to test this on."
    drawn = f.figure(
        data,
        f.axis("Cutterhead speed (rpm)"),
        f.axis("Advance speed (mm/min)"),
        hovermode="closest",
        showlegend=True,
    )
    return drawn | {"caption": caption}
