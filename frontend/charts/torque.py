"""Charts of torque: live, replayed by a run, and as the paper's study found it."""

import numpy as np
import plotly.graph_objects as go

from frontend.charts import figure as f
from frontend.charts.figure import Chart
from frontend.charts.template import BLUE, GREEN, GREY, INK, ORANGE, RED, SERIES
from frontend.formats import chance
from projects.columns import Columns, Floats, column, length, take
from projects.errors import Refusal
from projects.logs.store import POSITION
from projects.models import Result, Task, Tunnel
from workers.runs import results
from workers.serving import live
from workers.torque.wording import PARAMETER_LABELS

_MOST_POINTS = 3_000
_LIVE_ROWS = 200
_TORQUE = "Torque (kN·m)"
_BANDS = "The band about the line is the 90 % interval."
_FORECAST_BAND = "rgba(0, 158, 115, 0.2)"
_DEPARTURE = go.layout.Shape(
    type="rect", yref="paper", y0=0, y1=1, fillcolor=ORANGE, opacity=0.2, line_width=0
).to_plotly_json()


def _numbers(count: int) -> Floats:
    return np.arange(1, count + 1, dtype=np.float64)


def _replayed(rows: Columns) -> list[go.Scatter]:
    return [
        *f.band(rows["low"], rows["high"]),
        f.line("Measured", rows["measured"], INK, 1),
        f.line("Expected", rows["predicted"], BLUE),
    ]


def _limit(tunnel: Tunnel, x: f.Numbers, highest: float) -> list[go.Scatter]:
    """Left out where it is so far above that it would flatten the curves."""
    limit = tunnel.machine.max_torque if tunnel.machine else None
    if not limit or limit > 1.6 * highest:
        return []
    return [f.line("Limit", [limit] * 2, RED, 1.5, "dash", x=x, hoverinfo="skip")]


def now(tunnel: Tunnel) -> Chart:
    model = live.model_of(tunnel, Task.TORQUE)[1]
    limit = tunnel.machine.max_torque if tunnel.machine else None
    recent, ahead = take(model.recent(), slice(-_LIVE_ROWS, None)), model.forecast(limit)
    if not length(recent):
        raise Refusal("The live model has seen no boring rows yet.")
    step = np.fmax.reduce(ahead["seconds"] / ahead["rows"], initial=0)
    scale, unit = (step / 60, "min") if 0 < step <= 120 else (1, "rows")
    past = f.rounded(np.arange(1.0 - length(recent), 1) * scale)
    coming = f.rounded(ahead["rows"] * scale)
    traces = [
        *_replayed(recent),
        *f.band(ahead["low"], ahead["high"], _FORECAST_BAND, x=coming),
        f.line("Forecast", ahead["torque"], GREEN, 2, x=coming),
        *_limit(tunnel, [past[0], coming.max(initial=0)], recent["high"].max()),
    ]
    xaxis = f.axis(f"From the latest boring row ({unit})", zeroline=True)
    caption = _BANDS
    if limit and length(ahead):
        most = chance(float(np.fmax.reduce(ahead["over_limit"], initial=0)))
        caption += f" The chance of passing {limit:,.0f} kN·m peaks at {most}."
    return f.chart(traces, x=past, caption=caption, xaxis=xaxis, yaxis=f.axis(_TORQUE))


def replay(result: Result) -> Chart:
    tunnel, rows = result.run.tunnel, results.series_of(result.pk)["torque"]
    if not length(rows):
        raise Refusal("This run had no rows to be scored on.")
    shown = take(rows, slice(-_MOST_POINTS, None))
    x = _numbers(length(shown))
    traces = [*_replayed(shown), *_limit(tunnel, [1, len(x)], shown["high"].max())]
    edges = [(each["first_row"], each["last_row"]) for each in result.report["departures"]]
    shapes = [
        {"x0": start, "x1": end, **_DEPARTURE}
        for start, end in (shown["row"].searchsorted(edges[:50]) + 1).tolist()
    ]
    xaxis = f.by_row(tunnel, shown, x, "Boring rows")
    return f.chart(traces, x=x, caption=_BANDS, xaxis=xaxis, yaxis=f.axis(_TORQUE), shapes=shapes)


def modes(result: Result) -> Chart:
    shares = results.series_of(result.pk)["modes"]
    if not shares:
        raise Refusal("The history is too short to tell working modes apart.")
    x = _numbers(length(shares))
    traces = [
        f.bars(name.replace("mode_", "Mode "), 100 * share, SERIES[int(name[5:]) - 1])
        for name, share in shares.items()
        if name.startswith("mode_")
    ]
    xaxis = f.by_row(result.run.tunnel, shares, x, "History")
    yaxis = f.axis("Share of rows (%)")
    return f.chart(
        traces, x=x, xaxis=xaxis, yaxis=yaxis, barmode="stack", bargap=0, showlegend=True
    )


def _error_axis(title: str) -> f.Axis:
    return f.axis(f"{title} (kN·m)", rangemode="tozero")


def _spread_axis(title: str, x: list[float]) -> f.Axis:
    """Logarithmic where the values are far apart, with ticks that read as plain numbers."""
    ratio = max(x) / min(x)
    if ratio <= 20:
        return f.axis(title)
    if ratio > 1_000:
        return f.axis(title, type="log", exponentformat="power")
    return f.axis(title, type="log", tickvals=np.outer(10.0 ** np.arange(7), [1, 3]).ravel())


def horizons(result: Result) -> Chart:
    steps = result.report["forecast"]
    traces = [
        f.marked_line("Forecast", [step["mae"] for step in steps], BLUE),
        f.line(
            "Repeat the last value", [step["last_value_mae"] for step in steps], GREY, 2, "dash"
        ),
    ]
    timed = all(step["seconds"] for step in steps)
    x = [step["seconds" if timed else "rows"] for step in steps]
    xaxis = _spread_axis(f"Ahead ({'s' if timed else 'rows'})", x)
    return f.chart(traces, x=x, xaxis=xaxis, yaxis=_error_axis("Mean error"))


def learning(result: Result) -> Chart:
    curve = (result.report["transfer"] or {}).get("curve") or []
    if not curve:
        raise Refusal("There are too few rows yet to draw a learning curve.")
    traces = [
        f.marked_line(name, [point[key] for point in curve], colour, dash)
        for key, name, colour, dash in (
            ("with", "With the sources", BLUE, "solid"),
            ("without", "Without them", ORANGE, "solid"),
            ("last_value", "Repeat the last value", GREY, "dash"),
        )
    ]
    x = [f"{point['rows']:,}" for point in curve]
    xaxis = f.axis("Rows of its own that the tunnel had", type="category")
    return f.chart(traces, x=x, xaxis=xaxis, yaxis=_error_axis("Mean error"))


def sweep(result: Result, number: int) -> Chart:
    found = result.report["sweeps"][number % len(result.report["sweeps"])]
    traces = [
        f.marked_line("MAE", found["mae"], BLUE),
        f.marked_line("RMSE", found["rmse"], ORANGE),
        f.line(
            "Last value's MAE", [found["last_value_mae"]] * len(found["values"]), GREY, 2, "dash"
        ),
    ]
    xaxis = _spread_axis(PARAMETER_LABELS[found["parameter"]], found["values"])
    return f.chart(traces, x=found["values"], xaxis=xaxis, yaxis=_error_axis("Error"))


def overlay(chosen: list[Result]) -> Chart:
    """Runs of one tunnel, on the rows that all of them were scored on."""
    runs = [results.series_of(result.pk)["torque"] for result in chosen]
    keys = [_row_keys(rows) for rows in runs]
    shared = sorted(set(keys[0]).intersection(*keys))[-_MOST_POINTS // 2 :]
    if not shared:
        raise Refusal("These runs were scored on different rows, with none in common.")
    picked = []
    for rows, own in zip(runs, keys, strict=True):
        index = {key: n for n, key in enumerate(own)}
        picked.append(take(rows, np.array([index[key] for key in shared])))
    traces = [f.line("Measured", picked[0]["measured"], INK, 1)]
    errors = []
    for result, rows, colour in zip(chosen, picked, SERIES, strict=False):
        traces.append(f.line(f"Run {result.pk}", rows["predicted"], colour, 1.2))
        errors.append(
            f"run {result.pk}, {np.abs(rows['predicted'] - rows['measured']).mean():,.1f}"
        )
    x = _numbers(len(shared))
    xaxis = f.by_row(chosen[0].run.tunnel, picked[0], x, "Boring rows")
    caption = f"Mean error on these {len(shared):,} rows, in kN·m: {'; '.join(errors)}."
    return f.chart(traces, x=x, caption=caption, xaxis=xaxis, yaxis=f.axis(_TORQUE))


def _row_keys(rows: Columns) -> list[tuple[float, int, float]]:
    """Rows that share a position are told apart by how many follow them there."""
    position = rows[POSITION]
    before_end = np.arange(len(position)) - position.searchsorted(position, "right")
    return list(
        zip(position.tolist(), before_end.tolist(), column(rows, "measured").tolist(), strict=True)
    )
