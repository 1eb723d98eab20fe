"""The long section: design, mapped and predicted ground, over the ground index and the loads."""

from typing import NamedTuple

import numpy as np

from frontend.charts import figure as f
from frontend.charts import strips
from frontend.charts.colours import colour
from frontend.charts.figure import Chart
from frontend.charts.strips import Intervals
from frontend.charts.template import BLUE, GREY, INK, WINE
from projects.columns import Floats, column
from projects.errors import Refusal
from projects.ground import Ground
from projects.ground_index import table
from projects.logs.store import POSITION
from projects.models import Result, Task, Tunnel
from projects.reports import explorer
from workers.runs import findings

_MOST_POINTS = 1_500
_WEAK = "Unusually weak"


class Curve(NamedTuple):
    title: str
    unit: str
    x: Floats
    y: Floats
    summary: Curve | None = None  # drawn over it


def current(tunnel: Tunnel) -> Chart:
    """With the live study's predictions, carried on by its model up to the face."""
    results = Result.objects.defer(*Result.BLOBS).filter(run__live_models__tunnel=tunnel)
    return long_section(tunnel, results.filter(run__task=Task.GROUND).first())


def long_section(tunnel: Tunnel, result: Result | None) -> Chart:
    axes = explorer.axes(tunnel)
    axis = next((name for name in ("chainage", "ring", "row") if name in axes), "time")
    loads = [name for name in ("torque", "thrust") if name in tunnel.columns]
    view = explorer.view(tunnel, loads, axis)
    if len(view.x) < 2 or not np.ptp(view.x):
        raise Refusal("The long section appears once the logs cover some distance.")
    ground, index = Ground(tunnel), table.of(tunnel)
    intervals, curves = strips.labelled(ground, axis), []
    classes = list(dict.fromkeys([*(result.report["classes"] if result else []), *ground.classes]))
    if result:
        predicted, confidence = _predictions(result, axis)
        intervals, curves = [*intervals, *predicted], [confidence]
    if len(index):
        warned, curve = _index(index, axis)
        intervals, curves = [*intervals, warned], [curve, *curves]
    events = _events(tunnel) if axis == "chainage" else []
    intervals = [each for each in (*intervals, *events) if len(each.starts)]
    for name in loads:
        loaded = view.high[name] != 0  # a piece may hold nothing but a stop
        x, peaks = view.x[loaded], view.high[name][loaded]
        curves.append(_broken(Curve(f"Peak {name}", tunnel.unit(name), x, peaks)))
    if not (intervals or curves):
        raise Refusal("The long section needs torque, thrust or ground labels.")

    low, high = _range(view.x, intervals)
    colours = {name: colour(name, classes) for name in classes}
    colours |= {_WEAK: WINE} | {each.name: INK for each in events}
    traces = [*strips.bars(intervals, colours, tunnel, axis, high - low)]
    names = list(dict.fromkeys(each.strip for each in intervals))
    strip_axis = f.axis(type="category", categoryarray=names[::-1], showgrid=False)
    panels, shares = ([strip_axis], [0.3 * len(names)]) if names else ([], [])

    def draw(curve: Curve, shade: str, width: float) -> None:
        places, panel = f.along(tunnel, axis, curve.x)[0], f.panel(len(panels) - 1)
        traces.append(
            f.line(curve.title, curve.y, shade, width, x=places, yaxis=panel, showlegend=False)
        )

    for curve in curves:
        panels.append(f.panel_axis(curve.title, curve.unit))
        shares.append(1)
        draw(curve, GREY if curve.summary else INK, 1)
        if curve.summary:
            draw(curve.summary, BLUE, 2)
    xaxis = f.along(tunnel, axis, view.x)[1]
    ends = np.array([high, low] if xaxis.get("autorange") == "reversed" else [low, high])
    return f.chart(
        traces,
        xaxis=xaxis
        | {"anchor": f.panel(len(panels) - 1), "autorange": False}
        | {"range": f.along(tunnel, axis, ends)[0]},
        barmode="overlay",
        bargap=0.15,
        hovermode="closest",
        showlegend=bool(names),
        height=130 + 110 * len(curves) + 34 * len(names),
        **f.stacked(panels, shares),
    )


def _range(logged: Floats, intervals: list[Intervals]) -> tuple[float, float]:
    """Labels far from the logged stretch would squeeze it out of sight."""
    ends = np.concatenate([logged, *(np.r_[each.starts, each.ends] for each in intervals)])
    margin = np.ptp(logged) / 4
    ends = ends.clip(logged.min() - margin, logged.max() + margin)
    return float(ends.min()), float(ends.max())


def _predictions(result: Result, axis: str) -> tuple[list[Intervals], Curve]:
    samples = findings.to_the_face(result.run)
    places = column(samples, POSITION if axis == "row" else axis)
    starts, ends = strips.shared_rings(places) if axis == "ring" else (places, places)
    edges, sample = strips.cells_of(starts, ends)
    classes = np.append(np.nan_to_num(samples["predicted"], nan=-1), -1).astype(np.intp)[sample]
    return (
        strips.by_class("Predicted", edges, classes, result.report["classes"]),
        _lowest(Curve("Confidence", "%", (starts + ends) / 2, 100 * samples["confidence"])),
    )


def _index(index: table.GroundIndex, axis: str) -> tuple[Intervals, Curve]:
    """The warnings, and the index with its median in each zone."""
    rows = index.rows
    starts, ends = strips.extents(rows, axis)
    edges, row = strips.cells_of(starts, ends)
    warned = strips.where("Warning", _WEAK, edges, np.append(rows["warning"], 0)[row] == 1)
    steps = np.array(
        [[starts[z][0], ends[z][-1], np.median(rows["index"][z])] for z in index.zones]
    )
    heights = steps[:, 2:] * [1, 1, np.nan]
    medians = Curve("Zone", "", steps[:, [0, 1, 1]].ravel(), heights.ravel())
    curve = Curve("Ground index", "1 is usual", (starts + ends) / 2, rows["index"], medians)
    return warned, _lowest(curve)


def _events(tunnel: Tunnel) -> list[Intervals]:
    return [
        Intervals(
            "Events", event.get_kind_display(), np.array([event.start]), np.array([event.end])
        )
        for event in tunnel.ground_events.all()
    ]


def _lowest(curve: Curve) -> Curve:
    """Of each few points the lowest, since that is the one that must not be missed."""
    x, y = (each[np.isfinite(curve.x + curve.y)] for each in (curve.x, curve.y))
    size = 1 + len(x) // _MOST_POINTS
    groups = np.pad(y, (0, -len(y) % size), constant_values=np.inf).reshape(-1, size)
    at = groups.argmin(axis=1) + size * np.arange(len(groups))
    return _broken(curve._replace(x=x[at], y=y[at]))


def _broken(curve: Curve) -> Curve:
    breaks = f.gaps(curve.x) if len(curve.x) else np.zeros(0, np.intp)
    x, y = np.insert(curve.x, breaks, curve.x[breaks - 1]), np.insert(curve.y, breaks, np.nan)
    return curve._replace(x=x, y=y)
