"""What pages and calls read from a ground study: its leaderboard, and why a ring got its class."""

from functools import lru_cache
from typing import TypedDict

import numpy as np
from django.db.models import Count, F, Max

from projects.columns import column
from projects.errors import NotReady, Refusal
from projects.logs.store import POSITION
from projects.models import Result, Run, Task, Tunnel
from workers.ground.explanations import Explainer
from workers.ground.settings import MODELS
from workers.runs import results
from workers.serving import live


class Standing(TypedDict):
    model: str
    label: str
    trials: int
    best: float | None  # macro-F1 in validation


def leaderboard(run: Run) -> list[Standing]:
    by_model = run.trials.exclude(state="final").values("model")
    rows = by_model.annotate(trials=Count("pk"), best=Max("score"))
    return [
        Standing(
            model=row["model"],
            label=MODELS.get(row["model"], row["model"]),
            trials=row["trials"],
            best=row["best"],
        )
        for row in rows.order_by(F("best").desc(nulls_last=True))
    ]


def axis_of(tunnel: Tunnel) -> str:
    """What a study's samples are best placed by."""
    return next((name for name in ("chainage", "ring") if name in tunnel.columns), "row")


def explanation(run: Run, axis: str | None = None, place: float | None = None) -> list[str]:
    """For the sample nearest to a chainage, ring or row, or else for the latest."""
    if run.task != Task.GROUND or results.of(run) is None:
        raise NotReady("Only a ground run that has succeeded can explain its predictions.")
    series = results.series_of(run.pk)["ground"]
    index = len(series["mapped"]) - 1
    if place is not None:
        axis = axis or axis_of(run.tunnel)
        places = column(series, POSITION if axis == "row" else axis)
        if np.isnan(places).all():
            raise Refusal(f"This tunnel's logs have no {axis}.")
        index = int(np.nanargmin(np.abs(places - place)))
    return _explainer(run.pk).sentences(index)


@lru_cache(maxsize=2)
def _explainer(run_id: int) -> Explainer:
    """Up to 30 MB, which every ring's page asks for."""
    report = Result.objects.values_list("report", flat=True).get(run=run_id)
    return Explainer(report, results.series_of(run_id)["ground"], live.fitted(run_id))
