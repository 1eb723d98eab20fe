"""Charts of advance, use of time and energy."""

from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend.charts import figure as f
from frontend.charts.figure import Figure
from projects.drive import advance, site, summaries
from projects.drive.advance import By, Period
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


def metres(tunnel: Tunnel, by: By, count: int, until: date | None) -> Figure:
    table, x = _periods(tunnel, by, count, until)
    if not any(table["metres"]):
        if not any(table["rings"]):
            return f.nothing("To show advance, the logs need chainage, advance speed or ring.")
        return f.figure([f.bars("Rings", table["rings"], f.BLUE)], yaxis=f.axis("Rings begun"), **x)
    rings = [f"{count:.0f} rings" if count is not None else "" for count in table["rings"]]
    data = [f.bars("Bored", table["metres"], f.BLUE, hovertext=rings)]
    if any(table["planned_metres"]):
        data.append(f.line("Plan", table["planned_metres"], f.INK, 2, "dash", mode="lines+markers"))
    return f.figure(data, yaxis=f.axis("Advance (m)"), showlegend=True, **x)


def hours(tunnel: Tunnel, by: By, count: int, until: date | None) -> Figure:
    table, x = _periods(tunnel, by, count, until)
    if not any(table["no_data_hours"] + table["boring_hours"]):
        return f.nothing(
            "To show how time was spent, the logs need a row at least every 15 minutes."
        )
    data = [
        f.bars("Boring", table["boring_hours"], f.BLUE),
        f.bars("Stopped", table["stopped_hours"], f.ORANGE),
        f.bars("No data", table["no_data_hours"], "#c5ccd4"),
    ]
    return f.figure(data, yaxis=f.axis("Time (h)"), barmode="stack", **x)


def energy(tunnel: Tunnel, by: By, count: int, until: date | None) -> Figure:
    table, x = _periods(tunnel, by, count, until)
    for key, unit in (
        ("energy_per_metre", "kWh/m"),
        ("energy_per_ring", "kWh/ring"),
        ("energy", "kWh"),
    ):
        if any(table[key]):
            return f.figure(
                [f.bars(unit, table[key], f.GREEN)],
                yaxis=f.axis(f"Cutterhead energy ({unit})"),
                **x,
            )
    return f.nothing("To show energy, the logs need torque and rpm, or power, every few minutes.")


def _rings_over_time(tunnel: Tunnel) -> Figure:
    ended = tunnel.rings.exclude(end_time=None).order_by("end_time").values_list("end_time", "ring")
    if len(ended) < 2:
        return f.nothing("For distance, the logs need chainage, advance speed or ring.")
    times, rings = np.array(ended)[_thinned(len(ended))].T
    data = [f.line("Ring", rings, f.BLUE, 2.5, x=f.clock(tunnel, times))]
    caption = "For metres and the plan, the logs need chainage, or advance speed every few minutes."
    return f.figure(data, f.axis("Date", type="date"), f.axis("Ring")) | {"caption": caption}


def _thinned(count: int) -> NDArray[np.intp]:
    return np.unique(np.linspace(0, count - 1, 150).astype(np.intp))


def against_plan(tunnel: Tunnel) -> Figure:
    drive = summaries.current(tunnel).drive
    times, bored = advance.curve(tunnel, drive)
    if not len(times):
        return _rings_over_time(tunnel)
    kept = _thinned(len(times))
    data = [f.line("Bored", bored[kept], f.BLUE, 2.5, x=f.clock(tunnel, times[kept]))]
    if plan := advance.plan_of(tunnel):
        x = f.clock(tunnel, [plan.start, plan.finish])
        data.append(f.line("Plan", [0, plan.length], f.INK, 1.5, "dash", x=x))
    if (finish := advance.finish(tunnel, drive, (times, bored))) and finish["latest"]:
        ends = [
            site.calendar(tunnel).start_of(day) for day in (finish["soonest"], finish["latest"])
        ]
        x = f.clock(tunnel, [times[-1], *ends, times[-1]])
        y = [bored[-1], tunnel.length, tunnel.length, bored[-1]]
        data.append(
            f.line(
                "At recent rates",
                y,
                f.BAND,
                0,
                x=x,
                fill="toself",
                fillcolor=f.BAND,
                hoverinfo="skip",
            )
        )
    return f.figure(
        data,
        f.axis("Date", type="date"),
        f.axis("Bored (m)", rangemode="tozero"),
        hovermode="closest",
        showlegend=True,
    )
