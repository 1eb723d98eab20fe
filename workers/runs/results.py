"""Keeping what a run found."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, TypedDict

import numpy as np

from projects.columns import Columns, Floats
from projects.models import Result, Run, Tunnel
from workers.packing import pack, unpack
from workers.runs import live

# What a chart can put along the drive.
PLACES = ("_position", "time", "chainage", "ring")


class Span(TypedDict):
    """The rows that a run was given, by position in drive order."""

    edition: int
    order: str
    rows: int
    first: float
    last: float
    rows_at_last: int


def span_of(tunnel: Tunnel, rows: int, first: float, ending: Floats) -> Span:
    """`ending` is the positions of the latest rows."""
    return Span(
        edition=tunnel.edition,
        order=tunnel.order,
        rows=rows,
        first=float(first),
        last=float(ending[-1]),
        rows_at_last=int(np.count_nonzero(ending == ending[-1])),
    )


def save(
    run: Run,
    span: Span,
    report: Mapping[str, Any],
    series: dict[str, Columns],
    model: live.Model,
    libraries: list[str],
) -> None:
    result = Result.objects.create(
        run=run,
        span=span,
        versions={name: version(name) for name in ["cutterhead", "numpy", *libraries]},
        report=report,
        series=pack(series),
        fitted=model.fitted_bytes(),
        state=model.state_bytes(),
    )
    live.offer(result)


def series_of(run: Run) -> dict[str, Columns]:
    return dict(unpack(bytes(Result.objects.values_list("series", flat=True).get(run=run))))
