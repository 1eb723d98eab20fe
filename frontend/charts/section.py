"""The long section: design, mapped and predicted ground, over torque and thrust."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from frontend.charts import figure as f
from frontend.charts.colours import colour
from frontend.charts.figure import Chart
from frontend.charts.template import INK
from frontend.formats import unit
from projects.columns import Columns, Floats, column
from projects.errors import Refusal
from projects.ground import Ground
from projects.logs.store import POSITION
from projects.models import Result, Task, Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import explorer
from workers.runs import findings

_CELLS = 600


def current(tunnel: Tunnel) -> Chart:
    """With the live study's predictions, carried on by its model up to the face."""
    results = Result.objects.defer(*Result.BLOBS).filter(run__live_models__tunnel=tunnel)
    return long_section(tunnel, results.filter(run__task=Task.GROUND).first())


def long_section(tunnel: Tunnel, result: Result | None) -> Chart:
    axes = explorer.axes(tunnel)
    axis = next((name for name in ("chainage", "ring", "row") if name in axes), "time")
    loads = [name for name in ("torque", "thrust") if name in tunnel.columns]
    view = explorer.view(tunnel, [*loads, *(n for n in LABELLED_BY if n in tunnel.columns)], axis)
    if len(view.x) < 2 or not np.ptp(view.x):
        raise Refusal("The long section appears once the logs cover some distance.")
    ground = Ground(tunnel)
    reach = [
        end
        for i in ground.intervals
        if i.axis == axis
        for end in (i.start, i.end + (axis == "ring"))
    ]
    # Labels far from the logged stretch would squeeze it out of sight.
    margin = np.ptp(view.x) / 4
    ends = np.clip([*reach, *view.x], view.x.min() - margin, view.x.max() + margin)
    edges = np.linspace(ends.min(), ends.max(), _CELLS + 1)
    cells = (edges[1:] + edges[:-1]) / 2
    there = _nearest(view.high, view.x, cells) | {
        axis: np.floor(cells) if axis == "ring" else cells
    }
    strips = {
        "Design": (ground.design(there), ground.classes),
        "Mapped": (ground.mapped(there), ground.classes),
    }
    breaks = f.gaps(view.x)
    broken = np.insert(view.x, breaks, view.x[breaks - 1])
    curves = [
        (f"Peak {n}", unit(n), np.insert(view.high[n], breaks, np.nan), broken) for n in loads
    ]
    if result:
        predicted = _nearest(*_predictions(result, axis), cells)
        strips["Predicted"] = (
            np.nan_to_num(predicted["predicted"], nan=-1).astype(int),
            result.report["classes"],
        )
        curves.insert(0, ("Confidence", "%", 100 * predicted["confidence"], cells))
    strips = {name: strip for name, strip in strips.items() if (strip[0] >= 0).any()}
    if not (strips or curves):
        raise Refusal("The long section needs torque, thrust or ground labels.")

    classes = list(dict.fromkeys(name for _, names in strips.values() for name in names))
    traces = [_strip(name, classes, strips, edges, tunnel, axis) for name in classes]
    strip_axis = f.axis(type="category", categoryarray=list(strips)[::-1], showgrid=False)
    panels, shares = ([strip_axis], [0.3 * len(strips)]) if strips else ([], [])
    for title, curve_unit, y, x in curves:
        panels.append(f.panel_axis(title, curve_unit))
        shares.append(1)
        places, panel = f.along(tunnel, axis, x)[0], f.panel(len(panels) - 1)
        traces.append(f.line(title, y, INK, 1, x=places, yaxis=panel, showlegend=False))
    return f.chart(
        traces,
        xaxis=f.along(tunnel, axis, view.x)[1] | {"anchor": f.panel(len(panels) - 1)},
        barmode="overlay",
        bargap=0.15,
        hovermode="closest",
        showlegend=bool(strips),
        height=130 + 110 * len(curves) + 34 * len(strips),
        **f.stacked(panels, shares),
    )


def _predictions(result: Result, axis: str) -> tuple[Columns, Floats]:
    """The samples, and the place of each."""
    samples = findings.to_the_face(result.run)
    return samples, column(samples, POSITION if axis == "row" else axis) + 0.5 * (axis == "ring")


def _nearest(samples: Columns, places: Floats, cells: Floats) -> Columns:
    """Each cell takes its nearest sample, unless that is far off, as in a gap in the logs."""
    order = np.argsort(places)[: np.count_nonzero(~np.isnan(places))]
    if len(order) < 2:
        return {name: np.full(len(cells), np.nan) for name in samples}
    ordered = places[order]
    at = order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, cells)]
    near = np.abs(places[at] - cells) <= max(
        np.quantile(np.diff(ordered), 0.9), cells[1] - cells[0]
    )
    return {name: np.where(near, values[at], np.nan) for name, values in samples.items()}


def _strip(
    name: str,
    classes: list[str],
    strips: dict[str, tuple[NDArray[np.intp], list[str]]],
    edges: Floats,
    tunnel: Tunnel,
    axis: str,
) -> go.Bar:
    """A bar for each run of this class, in every strip."""
    rows: list[str] = []
    spans = []
    for strip, (indices, names) in strips.items():
        inside = indices == names.index(name) if name in names else np.zeros(len(indices), bool)
        spans.append(
            edges[np.flatnonzero(np.diff(inside, prepend=False, append=False))].reshape(-1, 2)
        )
        rows += [strip] * len(spans[-1])
    start, end = np.concatenate(spans).T
    return go.Bar(
        name=f.text(name),
        y=rows,
        base=f.along(tunnel, axis, start)[0],
        x=f.rounded((end - start) * (1000 if axis == "time" else 1)),
        orientation="h",
        marker={"color": colour(name, classes), "line": {"width": 0}},
        hoverinfo="y+name",
    )
