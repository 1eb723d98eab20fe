"""Charts of advance, use of time and energy."""

from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend.charts import figure as f
from frontend.charts.figure import Chart
from frontend.charts.template import BAND, BLUE, GREEN, INK, ORANGE
from projects.drive import advance, site, summaries
from projects.drive.advance import By, Period
from projects.errors import Refusal
from projects.models import Tunnel


def name_of(tunnel: Tunnel, period: Period, by: By) -> str:
    start = datetime.fromtimestamp(period["start"], tunnel.zone)
    return f"{start:%-d %b, %H:%M}" if by == "shift" else f"{start:%a %-d %b}"


def _periods(
    tunnel: Tunnel, by: By, count: int, until: date | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    found = advance.periods(tunnel, summaries.current(tunnel).drive, by, count, until)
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
    if not any(table["metres"]):
        if not any(table["rings"]):
            raise Refusal("To show advance, the logs need chainage, advance speed or ring.")
        return f.chart([f.bars("Rings", table["rings"], BLUE)], yaxis=f.axis("Rings begun"), **x)
    rings = [f"{count:.0f} rings" if count is not None else "" for count in table["rings"]]
    traces = [f.bars("Bored", table["metres"], BLUE, hovertext=rings)]
    if any(table["planned_metres"]):
        traces.append(f.marked_line("Plan", table["planned_metres"], INK, "dash"))
    return f.chart(traces, yaxis=f.axis("Advance (m)"), showlegend=True, **x)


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
    raise Refusal("To show energy, the logs need torque and rpm, or power, every few minutes.")


def _rings_over_time(tunnel: Tunnel) -> Chart:
    ended = tunnel.rings.exclude(end_time=None).order_by("end_time").values_list("end_time", "ring")
    if len(ended) < 2:
        raise Refusal("For distance, the logs need chainage, advance speed or ring.")
    times, rings = np.array(ended)[_thinned(len(ended))].T
    traces = [f.line("Ring", rings, BLUE, 2.5, x=f.clock(tunnel, times))]
    caption = "For metres and the plan, the logs need chainage, or advance speed every few minutes."
    return f.chart(traces, caption=caption, xaxis=f.axis("Date", type="date"), yaxis=f.axis("Ring"))


def _thinned(count: int) -> NDArray[np.intp]:
    return np.unique(np.linspace(0, count - 1, 150).astype(np.intp))


def against_plan(tunnel: Tunnel) -> Chart:
    drive = summaries.current(tunnel).drive
    times, bored = advance.curve(tunnel, drive)
    if not len(times):
        return _rings_over_time(tunnel)
    kept = _thinned(len(times))
    traces = [f.line("Bored", bored[kept], BLUE, 2.5, x=f.clock(tunnel, times[kept]))]
    if plan := advance.plan_of(tunnel):
        x = f.clock(tunnel, [plan.start, plan.finish])
        traces.append(f.line("Plan", [0, plan.length], INK, 1.5, "dash", x=x))
    if (finish := advance.finish(tunnel, drive, (times, bored))) and finish["latest"]:
        ends = [
            site.calendar(tunnel).start_of(day) for day in (finish["soonest"], finish["latest"])
        ]
        x = f.clock(tunnel, [times[-1], *ends, times[-1]])
        y = [bored[-1], tunnel.length, tunnel.length, bored[-1]]
        filled = {"fill": "toself", "fillcolor": BAND, "hoverinfo": "skip"}
        traces.append(f.line("At recent rates", y, BAND, 0, x=x, **filled))
    return f.chart(
        traces,
        xaxis=f.axis("Date", type="date"),
        yaxis=f.axis("Bored (m)", rangemode="tozero"),
        hovermode="closest",
        showlegend=True,
    )
