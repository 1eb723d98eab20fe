"""A plan's loads along the line."""

from typing import Any

import plotly.graph_objects as go

from frontend.charts import figure as f
from frontend.charts.colours import colour
from frontend.charts.figure import Chart
from frontend.charts.template import BLUE, GREY, RED
from projects.drive.indices import Specification
from projects.models import Plan
from projects.planning import plans, profiles

_PANELS = {
    "torque": ("Torque", "kN·m"),
    "thrust": ("Thrust", "kN"),
    "penetration": ("Penetration", "mm/rev"),
    "energy_per_metre": ("Energy", "kWh/m"),
}


def along_the_line(plan: Plan) -> Chart:
    found, machine = plans.figures(plan), Specification.of(plan.bored_by)
    names = [each["ground_class"] for each in found["profile"]]
    classes: dict[str, Any] = {each["ground_class"]: each for each in found["classes"]}
    edges = profiles.edges(found["profile"])
    x, traces, panels = edges.repeat(2)[1:-1], [], [f.axis(visible=False)]
    for name in classes:
        at = [n for n, each in enumerate(names) if each == name]
        traces.append(
            go.Bar(
                name=f.text(name or "Unclassed"),
                base=edges[at],
                x=(edges[1:] - edges[:-1])[at],
                y=[0] * len(at),
                orientation="h",
                marker={"color": colour(name, filter(None, names)) if name else GREY},
                hoverinfo="name",
                _validate=False,
            )
        )
    for quantity, (title, unit) in _PANELS.items():
        ranges = [classes[name][quantity] or {} for name in names]
        if not any(ranges):
            continue
        low, mean, high = (
            [each.get(end) for each in ranges for _ in range(2)] for end in ("low", "mean", "high")
        )
        place: dict[str, Any] = {"x": x, "yaxis": f.panel(len(panels)), "showlegend": False}
        traces += [*f.band(low, high, **place), f.line(title, mean, BLUE, 2, **place)]
        if (limit := getattr(machine, f"max_{quantity}", 0)) > 0:
            place["x"] = edges[[0, -1]]
            traces.append(f.line("Machine's maximum", [limit] * 2, RED, dash="dash", **place))
        panels.append(f.panel_axis(title, unit))
    return f.chart(
        traces,
        caption="The mean in each class, and the range that held 80 % of its rings. "
        "A dashed line is the machine's maximum.",
        xaxis=f.axis("From the launch (m)", anchor=f.panel(len(panels) - 1), range=edges[[0, -1]]),
        barmode="overlay",
        hovermode="closest",
        showlegend=True,
        height=20 + 135 * len(panels),
        **f.stacked(panels, [0.2] + [1] * (len(panels) - 1)),
    )
