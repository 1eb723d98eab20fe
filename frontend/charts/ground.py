"""Charts of a ground study."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from frontend.charts import figure as f
from frontend.charts.colours import colour
from frontend.charts.figure import Chart
from frontend.charts.template import BLUE, GREY, ORANGE, RED, SERIES
from projects.columns import Floats
from projects.errors import Refusal
from projects.models import Result
from workers.ground.settings import MODELS
from workers.runs import results

_MOST_CHANNELS, _MOST_CORRELATED = 12, 36


def tuning(result: Result) -> Chart:
    scores: dict[str, list[float | None]] = {}
    for model, score in result.run.trials.exclude(state="final").values_list("model", "score"):
        scores.setdefault(model, []).append(score)
    traces = []
    for (model, found), shade in zip(scores.items(), SERIES * 2, strict=False):
        best = np.fmax.accumulate(np.array(found, dtype=float))
        traces.append(f.marked_line(MODELS.get(model, model), best, shade, x0=1))
    xaxis = f.axis("Trial", tickformat="d")
    return f.chart(traces, xaxis=xaxis, yaxis=f.axis("Best macro-F1 so far"), showlegend=True)


def importance(result: Result) -> Chart:
    channels, classes = result.report["importance"][:_MOST_CHANNELS][::-1], result.report["classes"]
    rows, traces = range(len(channels)), []
    for k, name in enumerate(classes):
        sizes = f.rounded([100 * channel["per_class"][k] / len(classes) for channel in channels])
        traces.append(f.bars(name, rows, colour(name, classes), x=sizes, orientation="h"))
    return f.chart(
        traces,
        xaxis=f.axis("Mean size of SHAP value (percentage points)"),
        yaxis=_channel_axis([channel["label"] for channel in channels]),
        barmode="stack",
        hovermode="y unified",
    )


def beeswarm(result: Result, k: int) -> Chart:
    channels = result.report["importance"][:_MOST_CHANNELS][::-1]
    if not channels or not 0 <= k < len(result.report["classes"]):
        raise Refusal("This run has no SHAP values for that class.")
    series, parts = results.series_of(result.pk)["ground"], []
    for row, channel in enumerate(channels):
        shares, readings = series[f"shap:{k}:{channel['name']}"], series[f"value:{channel['name']}"]
        shares, readings = 100 * shares[~np.isnan(shares)], readings[~np.isnan(shares)]
        rank = np.where(
            np.isnan(readings), np.nan, np.sort(readings).searchsorted(readings) / len(readings)
        )
        parts.append([shares, row + _swarm(shares), rank])
    x, y, rank = np.concatenate(parts, axis=1)
    scale = go.scatter.marker.ColorBar(
        title_text="Reading", tickvals=[0.03, 0.97], ticktext=["Low", "High"], thickness=12
    )
    marker = go.scatter.Marker(
        color=f.rounded(rank, 2), colorscale=[BLUE, RED], cmin=0, cmax=1, colorbar=scale, size=5
    )
    dots = go.Scatter(
        x=f.rounded(x, 3), y=f.rounded(y, 4), mode="markers", marker=marker, hoverinfo="x"
    )
    return f.chart(
        [dots],
        xaxis=f.axis(f"For {result.report['classes'][k]} (percentage points)", zeroline=True),
        yaxis=_channel_axis([channel["label"] for channel in channels]),
        hovermode="closest",
    )


def _swarm(x: Floats) -> Floats:
    """Offsets that fan out the dots which would lie on each other."""
    bins = ((x - x.min()) / (np.ptp(x) or 1) * 40).astype(int)
    turn = np.tril(bins[:, None] == bins, -1).sum(axis=1)
    return 0.4 * np.where(turn % 2, -1, 1) * turn / max(turn.max(), 10)


def _channel_axis(labels: list[str], **options: Any) -> f.Axis:
    ticks = [f.text(label[:26]) for label in labels]
    return f.axis(tickvals=np.arange(len(labels)), ticktext=ticks, **options)


def correlation(result: Result) -> Chart:
    channels = result.report["channels"]
    every = channels["correlated"]
    kept_first = sorted(range(len(every)), key=lambda n: every[n] not in channels["kept"])
    shown = sorted(kept_first[:_MOST_CORRELATED])
    labels = [result.run.tunnel.label(every[n]) for n in shown]
    cells = go.Heatmap(
        z=f.rounded([[channels["correlation"][i][j] for j in shown] for i in shown], 2),
        zmin=-1,
        zmax=1,
        colorscale=[RED, "white", BLUE],
        colorbar=go.heatmap.ColorBar(title_text="Pearson r", thickness=12),
        hovertemplate="%{x} and %{y}: %{z}<extra></extra>",
    )
    xaxis = _channel_axis(labels, tickfont={"size": 10})
    yaxis = xaxis | {"autorange": "reversed"}
    return f.chart([cells], xaxis=xaxis, yaxis=yaxis, hovermode="closest", height=620)


def calibration(result: Result) -> Chart:
    traces = [f.line("Perfect", [0, 100], GREY, 1.5, "dash", x=[0, 100], hoverinfo="skip")]
    for key, name, shade in (
        ("machine", "Machine data alone", BLUE),
        ("fused", "With mapping", ORANGE),
    ):
        bins = result.report["calibration"].get(key, {}).get("bins", [])
        stated = [100 * each["confidence"] for each in bins]
        right = [100 * each["accuracy"] for each in bins]
        counts = [f"{each['count']} samples" for each in bins]
        traces.append(f.marked_line(name, right, shade, x=stated, hovertext=counts))
    xaxis = f.axis("Stated confidence (%)")
    return f.chart(traces, xaxis=xaxis, yaxis=f.axis("Right (%)"), hovermode="closest")
