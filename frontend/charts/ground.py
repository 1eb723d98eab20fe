"""Charts of a ground study."""

from typing import Any

import numpy as np

from frontend.charts import figure as f
from frontend.charts.colours import colour
from frontend.charts.figure import Figure
from projects.models import Result
from workers.ground.settings import MODELS
from workers.runs import results

_MOST_CHANNELS, _MOST_CORRELATED = 12, 36


def tuning(result: Result) -> Figure:
    scores: dict[str, list[float | None]] = {}
    for model, score in result.run.trials.exclude(state="final").values_list("model", "score"):
        scores.setdefault(model, []).append(score)
    data = [
        f.line(
            MODELS.get(model, model),
            np.fmax.accumulate(np.array(found, dtype=float)),
            shade,
            2,
            x=list(range(1, len(found) + 1)),
            mode="lines+markers",
        )
        for (model, found), shade in zip(scores.items(), f.SERIES * 2, strict=False)
    ]
    return f.figure(
        data, f.axis("Trial", tickformat="d"), f.axis("Best macro-F1 so far"), showlegend=True
    )


def importance(result: Result) -> Figure:
    channels, classes = result.report["importance"][:_MOST_CHANNELS][::-1], result.report["classes"]
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": f.text(name),
            "x": f.values(100 * channel["per_class"][k] / len(classes) for channel in channels),
            "y": list(range(len(channels))),
            "marker": {"color": colour(name, classes)},
        }
        for k, name in enumerate(classes)
    ]
    yaxis = _channel_axis([channel["label"] for channel in channels])
    return f.figure(
        data,
        f.axis("Mean size of SHAP value (percentage points)"),
        yaxis,
        barmode="stack",
        hovermode="y unified",
    )


def beeswarm(result: Result, k: int) -> Figure:
    channels = result.report["importance"][:_MOST_CHANNELS][::-1]
    if not channels or not 0 <= k < len(result.report["classes"]):
        return f.nothing("This run has no SHAP values for that class.")
    series, parts = results.series_of(result.pk)["ground"], []
    for row, channel in enumerate(channels):
        shares, readings = series[f"shap:{k}:{channel['name']}"], series[f"value:{channel['name']}"]
        shares, readings = 100 * shares[~np.isnan(shares)], readings[~np.isnan(shares)]
        rank = np.where(
            np.isnan(readings), np.nan, np.sort(readings).searchsorted(readings) / len(readings)
        )
        parts.append([shares, row + _swarm(shares), rank])
    x, y, rank = np.concatenate(parts, axis=1)
    scale = {
        "tickvals": [0.03, 0.97],
        "ticktext": ["Low", "High"],
        "title": {"text": "Reading"},
        "thickness": 12,
    }
    marker = {
        "color": f.values(rank, 2),
        "colorscale": [[0, f.BLUE], [1, f.RED]],
        "size": 5,
        "cmin": 0,
        "cmax": 1,
        "colorbar": scale,
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": f.values(x, 3),
        "y": f.values(y, 4),
        "marker": marker,
        "hoverinfo": "x",
    }
    xaxis = f.axis(f"For {result.report['classes'][k]} (percentage points)", zeroline=True)
    return f.figure(
        [dots], xaxis, _channel_axis([c["label"] for c in channels]), hovermode="closest"
    )


def _swarm(x: np.ndarray) -> np.ndarray:
    """Offsets that fan out the dots which would lie on each other."""
    bins = ((x - x.min()) / (np.ptp(x) or 1) * 40).astype(int)
    turn = np.tril(bins[:, None] == bins, -1).sum(axis=1)
    return 0.4 * np.where(turn % 2, -1, 1) * turn / max(turn.max(), 10)


def _channel_axis(labels: list[str]) -> dict[str, object]:
    return f.axis(
        tickvals=list(range(len(labels))), ticktext=[f.text(name[:26]) for name in labels]
    )


def correlation(result: Result) -> Figure:
    channels = result.report["channels"]
    every = channels["correlated"]
    kept_first = sorted(range(len(every)), key=lambda n: every[n] not in channels["kept"])
    shown = sorted(kept_first[:_MOST_CORRELATED])
    names = [f.text(result.run.tunnel.label(every[n])[:26]) for n in shown]
    grid = [f.values((channels["correlation"][i][j] for j in shown), 2) for i in shown]
    scale = [[0, f.RED], [0.5, "white"], [1, f.BLUE]]
    ticks: dict[str, Any] = {
        "tickvals": list(range(len(names))),
        "ticktext": names,
        "tickfont": {"size": 10},
    }
    cells = {
        "type": "heatmap",
        "z": grid,
        "zmin": -1,
        "zmax": 1,
        "colorscale": scale,
        "colorbar": {"title": {"text": "Pearson r"}, "thickness": 12},
        "hovertemplate": "%{x} and %{y}: %{z}<extra></extra>",
    }
    return f.figure(
        [cells],
        f.axis(**ticks),
        f.axis(autorange="reversed", **ticks),
        hovermode="closest",
        height=620,
    )


def calibration(result: Result) -> Figure:
    data = [f.line("Perfect", [0, 100], f.GREY, 1.5, "dash", x=[0, 100], hoverinfo="skip")]
    for key, name, shade in (
        ("machine", "Machine data alone", f.BLUE),
        ("fused", "With mapping", f.ORANGE),
    ):
        bins = result.report["calibration"].get(key, {}).get("bins", [])
        x = [100 * each["confidence"] for each in bins]
        counts = [f"{each['count']} samples" for each in bins]
        data.append(
            f.line(
                name,
                [100 * each["accuracy"] for each in bins],
                shade,
                2,
                x=x,
                mode="lines+markers",
                hovertext=counts,
            )
        )
    return f.figure(data, f.axis("Stated confidence (%)"), f.axis("Right (%)"), hovermode="closest")
