"""Keeping what a run found."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from importlib.metadata import version
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from projects import sql
from projects.columns import Columns, Floats
from projects.models import Result, Run, Tunnel
from workers.ml.packing import pack, unpack
from workers.runs import sources
from workers.runs.registry import Model
from workers.serving import live


class Span(TypedDict):
    """The rows that a run was given, by position in drive order."""

    edition: int
    labels_edition: NotRequired[int]
    order: str
    rows: int
    first: float
    last: float
    rows_at_last: int


class Verdict(NamedTuple):
    """A run in one line. `question` is whatever must be equal for two scores to be compared."""

    method: str
    score: float | None
    baseline: float | None
    skill: float | None
    question: bytes


def span_of(tunnel: Tunnel, rows: int, first: float, ending: Floats) -> Span:
    """`ending` is the positions of the latest rows."""
    return Span(
        edition=tunnel.edition,
        labels_edition=tunnel.labels_edition,
        order=tunnel.order,
        rows=rows,
        first=float(first),
        last=float(ending[-1]),
        rows_at_last=int(np.count_nonzero(ending == ending[-1])),
    )


def skill(error: float, naive_error: float) -> float | None:
    return 1 - error / naive_error if naive_error else None


def save(
    run: Run,
    span: Span | None,
    verdict: Verdict,
    report: Mapping[str, Any],
    libraries: list[str],
    series: dict[str, Columns] | None = None,
    model: Model | None = None,
    given: list[dict[str, Any]] | None = None,
    portable: bytes | None = None,
) -> None:
    result = Result.objects.create(
        run=run,
        span=span
        or {"edition": run.tunnel.edition, "labels_edition": run.tunnel.labels_edition, "rows": 0},
        versions={name: version(name) for name in ["cutterhead", "numpy", *libraries]},
        report=report,
        sources=given or [],
        method=verdict.method,
        score=verdict.score,
        baseline=verdict.baseline,
        skill=verdict.skill,
        scored_on=hashlib.sha256(verdict.question).hexdigest()[:12],
        series=pack(series or {}),
        fitted=model.fitted_bytes() if model else b"",
        state=model.state_bytes() if model else b"",
    )
    if portable:
        tunnel = run.tunnel
        sources.keep(tunnel.project_id, run.task, tunnel.name, portable, source=tunnel, run=run)
    if model:
        live.offer(result)


def of(run: Run) -> Result | None:
    """Without its blobs."""
    return Result.objects.defer(*Result.BLOBS).filter(run=run).first()


def series_of(run_id: int) -> dict[str, Columns]:
    return dict(unpack(_series(run_id)))


@lru_cache(maxsize=4)
def _series(run_id: int) -> bytes:
    """Up to 20 MB, which each of a run's charts and every ring's page asks for."""
    [(blob,)] = sql.execute("SELECT series FROM projects_result WHERE run_id = %s", [run_id])
    return bytes(blob)
