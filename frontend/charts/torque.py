"""Charts of torque: live, replayed by a run, and as the paper's study found it."""

from typing import Any

import numpy as np

from frontend.charts import figure as f
from frontend.charts.figure import Figure
from projects.columns import Columns, Floats, column, length, take
from projects.logs.store import POSITION
from projects.models import Result, Task, Tunnel
from workers.runs import results
from workers.serving import live

_MOST_POINTS = 3_000
_LIVE_ROWS = 200
_BANDS = "The band about the line is the 90 % interval."
_FORECAST_BAND = "rgba(230, 159, 0, 0.25)"


def _numbers(count: int) -> Floats:
    return np.arange(1, count + 1, dtype=np.float64)


def _replayed(rows: Columns) -> list[dict[str, Any]]:
    return [
        *f.band(rows["low"], rows["high"]),
        f.line("Measured", rows["measured"], f.INK, 1),
        f.line("Expected", rows["predicted"], f.BLUE),
    ]


def _limit(tunnel: Tunnel, x: list[float], highest: float) -> list[dict[str, Any]]:
    """Left out where it is so far above that it would flatten the curves."""
    limit = tunnel.machine.max_torque if tunnel.machine else None
    if not limit or limit > 1.6 * highest:
        return []
    return [f.line("Limit", [limit] * 2, f.RED, 1.5, "dash", x=x, hoverinfo="skip")]


def now(tunnel: Tunnel) -> Figure:
    model = live.model_of(tunnel, Task.TORQUE)[1]
    recent, ahead = take(model.recent(), slice(-_LIVE_ROWS, None)), model.forecast(None)
    if not length(recent):
        return f.nothing("The live model has seen no boring rows yet.")
    past = np.arange(1.0 - length(recent), 1)
    ahead = take(ahead, ahead["rows"] <= max(length(recent) / 2, 10))
    coming = {"x": ahead["rows"].tolist()}
    data = [
        *_replayed(recent),
        *f.band(ahead["low"], ahead["high"], _FORECAST_BAND, **coming),
        f.line("Forecast", ahead["torque"], f.RED, 2, **coming),
        *_limit(tunnel, [past[0], max(coming["x"], default=0)], recent["high"].max()),
    ]
    step = np.fmax.reduce(ahead["seconds"] / ahead["rows"], initial=0)
    scale, unit = (step / 60, "min") if 0 < step <= 120 else (1, "rows")
    for trace in data:
        trace["x"] = f.values(np.array(trace.get("x", past)) * scale)
    xaxis = f.axis(f"From the latest boring row ({unit})", zeroline=True)
    return f.figure(data, xaxis, f.axis(f.TORQUE)) | {"caption": _BANDS}


def replay(result: Result) -> Figure:
    tunnel, rows = result.run.tunnel, results.series_of(result.pk)["torque"]
    shown = take(rows, slice(-_MOST_POINTS, None))
    x = _numbers(length(shown))
    data = [*_replayed(shown), *_limit(tunnel, [1, len(x)], shown["high"].max())]
    edges = [(each["first_row"], each["last_row"]) for each in result.report["departures"]]
    shapes = [
        {
            "type": "rect",
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "x0": start,
            "x1": end,
            "fillcolor": f.ORANGE,
            "opacity": 0.2,
            "line": {"width": 0},
        }
        for start, end in (shown["row"].searchsorted(edges[:50]) + 1).tolist()
    ]
    xaxis = f.by_row(tunnel, shown, x, "Boring rows")
    return f.figure(data, xaxis, f.axis(f.TORQUE), x.tolist(), shapes=shapes) | {"caption": _BANDS}


def modes(result: Result) -> Figure:
    shares = results.series_of(result.pk)["modes"]
    if not shares:
        return f.nothing("The history is too short to tell working modes apart.")
    x = _numbers(length(shares))
    data = [
        f.bars(name.replace("mode_", "Mode "), 100 * share, f.SERIES[int(name[5:]) - 1])
        for name, share in shares.items()
        if name.startswith("mode_")
    ]
    xaxis = f.by_row(result.run.tunnel, shares, x, "History")
    return f.figure(
        data,
        xaxis,
        f.axis("Share of rows (%)"),
        x.tolist(),
        barmode="stack",
        bargap=0,
        showlegend=True,
    )


def _spread_axis(title: str, x: list[float]) -> dict[str, Any]:
    """Logarithmic where the values are far apart, with ticks that read as plain numbers."""
    ratio = max(x) / min(x)
    if ratio <= 20:
        return f.axis(title)
    if ratio > 1_000:
        return f.axis(title, type="log", exponentformat="power")
    return f.axis(
        title, type="log", tickvals=np.outer(10.0 ** np.arange(7), [1, 3]).ravel().tolist()
    )


def horizons(result: Result) -> Figure:
    steps = result.report["forecast"]
    data = [
        f.line("Forecast", [step["mae"] for step in steps], f.BLUE, 2, mode="lines+markers"),
        f.line(
            "Repeat the last value", [step["last_value_mae"] for step in steps], f.GREY, 2, "dash"
        ),
    ]
    timed = all(step["seconds"] for step in steps)
    x = [step["seconds" if timed else "rows"] for step in steps]
    xaxis = _spread_axis(f"Ahead ({'s' if timed else 'rows'})", x)
    return f.figure(data, xaxis, f.axis("Mean error (kN·m)", rangemode="tozero"), x)


def learning(result: Result) -> Figure:
    curve = (result.report["transfer"] or {}).get("curve") or []
    if not curve:
        return f.nothing("There are too few rows yet to draw a learning curve.")
    data = [
        f.line(name, [point[key] for point in curve], colour, 2, dash, mode="lines+markers")
        for key, name, colour, dash in (
            ("with", "With w0", f.BLUE, "solid"),
            ("without", "Without w0", f.ORANGE, "solid"),
            ("last_value", "Repeat the last value", f.GREY, "dash"),
        )
    ]
    x = [f"{point['rows']:,}" for point in curve]
    return f.figure(
        data,
        f.axis("Rows bored", type="category"),
        f.axis("Mean error (kN·m)", rangemode="tozero"),
        x,
    )


def sweep(result: Result, number: int) -> Figure:
    found = result.report["sweeps"][number % len(result.report["sweeps"])]
    data = [
        f.line("MAE", found["mae"], f.BLUE, 2, mode="lines+markers"),
        f.line("RMSE", found["rmse"], f.ORANGE, 2, mode="lines+markers"),
        f.line(
            "Last value's MAE", [found["last_value_mae"]] * len(found["values"]), f.GREY, 2, "dash"
        ),
    ]
    xaxis = _spread_axis(found["label"], found["values"])
    return f.figure(data, xaxis, f.axis("Error (kN·m)", rangemode="tozero"), found["values"])


def overlay(chosen: list[Result]) -> Figure:
    """Runs of one tunnel, on the rows that all of them were scored on."""
    runs = [results.series_of(result.pk)["torque"] for result in chosen]
    keys = [_row_keys(rows) for rows in runs]
    shared = sorted(set(keys[0]).intersection(*keys))[-_MOST_POINTS // 2 :]
    if not shared:
        return f.nothing("These runs were scored on different rows, with none in common.")
    picked = []
    for rows, own in zip(runs, keys, strict=True):
        index = {key: n for n, key in enumerate(own)}
        picked.append(take(rows, np.array([index[key] for key in shared])))
    data = [f.line("Measured", picked[0]["measured"], f.INK, 1)]
    errors = []
    for result, rows, colour in zip(chosen, picked, f.SERIES, strict=False):
        data.append(f.line(f"Run {result.pk}", rows["predicted"], colour, 1.2))
        errors.append(
            f"run {result.pk}, {np.abs(rows['predicted'] - rows['measured']).mean():,.1f}"
        )
    x = _numbers(len(shared))
    xaxis = f.by_row(chosen[0].run.tunnel, picked[0], x, "Boring rows")
    caption = f"Mean error on these {len(shared):,} rows, in kN·m: {'; '.join(errors)}."
    return f.figure(data, xaxis, f.axis(f.TORQUE), x.tolist()) | {"caption": caption}


def _row_keys(rows: Columns) -> list[tuple[float, int, float]]:
    """Rows that share a position are told apart by how many follow them there."""
    position = rows[POSITION]
    before_end = np.arange(len(position)) - position.searchsorted(position, "right")
    return list(
        zip(position.tolist(), before_end.tolist(), column(rows, "measured").tolist(), strict=True)
    )
