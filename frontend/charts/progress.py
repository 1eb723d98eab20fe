"""Charts of advance, use of time and energy."""

from datetime import date, datetime
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from frontend.charts import figure as f
from frontend.charts.colours import OF_STOPS, look_of
from frontend.charts.figure import Chart
from frontend.charts.template import BAND, BLUE, GREEN, INK, ORANGE, SKY
from projects.drive.distance import STILL
from projects.errors import Refusal
from projects.models import Tunnel
from projects.reports import rings
from projects.reports.days import Days
from projects.reports.progress import By, Period, Progress

_MOST_CAUSES = 15


def name_of(tunnel: Tunnel, period: Period, by: By) -> str:
    start = datetime.fromtimestamp(period["start"], tunnel.zone)
    return f"{start:%-d %b, %H:%M}" if by == "shift" else f"{start:%a %-d %b}"


def _periods(
    tunnel: Tunnel, by: By, count: int, until: date | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    found = Progress(tunnel).periods(by, count, until)
    table = {key: [period.get(key) for period in found] for key in Period.__annotations__}
    xaxis = f.axis(
        {"week": "Week from", "day": "Working day", "shift": "Shift from"}[by],
        type="category",
        nticks=6,
        tickangle=0,
        range=[-0.5, max(len(found), min(count, 7)) - 0.5],
    )
    names = [
        name_of(tunnel, period, by).replace(", " if by == "shift" else " ", "<br>", 1)
        for period in found
    ]
    return table, {"x": names, "xaxis": xaxis}


def metres(tunnel: Tunnel, by: By, count: int, until: date | None) -> Chart:
    table, x = _periods(tunnel, by, count, until)
    if all(bored is None for bored in table["metres"]):
        if all(begun is None for begun in table["rings"]):
            raise Refusal("To show advance, the logs need chainage, advance speed or ring.")
        return f.chart([f.bars("Rings", table["rings"], BLUE)], yaxis=f.axis("Rings begun"), **x)
    begun = [f"{count:.0f} rings" if count is not None else "" for count in table["rings"]]
    logged = np.array(table["metres"]) - table["gap_metres"]
    traces = [f.bars("Bored", logged, BLUE, hovertext=begun)]
    if max(table["gap_metres"]) > STILL:
        traces.append(f.bars("Bored across a gap in the logs", table["gap_metres"], SKY))
    if any(table["planned_metres"]):
        traces.append(f.marked_line("Plan", table["planned_metres"], INK, "dash"))
    return f.chart(
        traces,
        yaxis=f.axis("Advance (m)", rangemode="nonnegative"),
        showlegend=True,
        barmode="stack",
        **x,
    )


def hours(tunnel: Tunnel, by: By, count: int, until: date | None) -> Chart:
    table, x = _periods(tunnel, by, count, until)
    if not any(table["no_data_hours"] + table["boring_hours"]):
        raise Refusal("To show how time was spent, the logs need a row at least every 15 minutes.")
    traces = [
        f.bars("Boring", table["boring_hours"], BLUE),
        f.bars("Stopped", table["stopped_hours"], ORANGE),
        f.bars("No data", table["no_data_hours"], "#c5ccd4"),
    ]
    return f.chart(traces, yaxis=f.axis("Time (h)"), barmode="stack", **x)


def causes(days: Days) -> Chart:
    if not (days.total and (hours := list(days.total["hours_by_cause"].items())[:_MOST_CAUSES])):
        raise Refusal("The machine did not stop in this time.")
    names = [f.text(name) for name, _ in hours]
    looks = {piece.cause.name: look_of(piece.cause) for piece in days.pieces if piece.cause}
    bars = go.Bar(
        name="Stopped",
        x=f.rounded([taken for _, taken in hours]),
        y=names,
        orientation="h",
        marker={"color": [OF_STOPS[looks.get(name, "routine")] for name, _ in hours]},
        _validate=False,
    )
    yaxis = f.axis(type="category", autorange="reversed")
    return f.chart([bars], xaxis=f.axis("Time (h)"), yaxis=yaxis, hovermode="closest")


def energy(tunnel: Tunnel, by: By, count: int, until: date | None) -> Chart:
    table, x = _periods(tunnel, by, count, until)
    for key, unit in (
        ("energy_per_metre", "kWh/m"),
        ("energy_per_ring", "kWh/ring"),
        ("energy", "kWh"),
    ):
        if any(table[key]):
            yaxis = f.axis(f"Cutterhead energy ({unit})")
            return f.chart([f.bars(unit, table[key], GREEN)], yaxis=yaxis, **x)
    if 0 in table["energy"]:
        raise Refusal("The cutterhead used no energy in this time.")
    raise Refusal("To show energy, the logs need torque and rpm, or power, every few minutes.")


def _rings_over_time(tunnel: Tunnel) -> Chart:
    ended = rings.rings(tunnel, ("end_time", "ring"))
    order = np.argsort(ended["end_time"])[: np.count_nonzero(ended["end_time"] > 0)]
    if len(order) < 2:
        raise Refusal("For distance, the logs need chainage, advance speed or ring.")
    times, numbers = (values[order[_thinned(len(order))]] for values in ended.values())
    traces = [f.line("Ring", numbers, BLUE, 2.5, x=f.clock(tunnel, times))]
    caption = "For metres and the plan, give the length of a ring under Settings."
    return f.chart(traces, caption=caption, xaxis=f.axis("Date", type="date"), yaxis=f.axis("Ring"))


def _thinned(count: int) -> NDArray[np.intp]:
    return np.unique(np.linspace(0, count - 1, 400).astype(np.intp))


def against_plan(tunnel: Tunnel) -> Chart:
    drive = Progress(tunnel)
    if not (drive.timed and drive.drive.measured):
        return _rings_over_time(tunnel)
    times, bored = drive.curve
    kept = _thinned(len(times))
    traces = [f.line("Bored", bored[kept], BLUE, 2.5, x=f.clock(tunnel, times[kept]))]
    if plan := drive.plan:
        traces.append(f.line("Plan", plan.metres, INK, 1.5, "dash", x=f.clock(tunnel, plan.times)))
    if (finish := drive.finish) and finish["latest"]:
        ends = [drive.calendar.start_of(day) for day in (finish["soonest"], finish["latest"])]
        x = f.clock(tunnel, [times[-1], *ends, times[-1]])
        y = [bored[-1], tunnel.length, tunnel.length, bored[-1]]
        filled = {"fill": "toself", "fillcolor": BAND, "hoverinfo": "skip"}
        traces.append(f.line("80 % of simulated finishes", y, BAND, 0, x=x, **filled))
    return f.chart(
        traces,
        xaxis=f.axis("Date", type="date"),
        yaxis=f.axis("Bored (m)", rangemode="tozero"),
        hovermode="closest",
        showlegend=True,
    )
