"""What pages and calls read from a ground study: its leaderboard, and why a ring got its class."""

from contextlib import suppress
from functools import lru_cache
from typing import TypedDict

import numpy as np
from django.db.models import Count, F, Max

from projects.columns import Columns, Floats, column, length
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


def to_the_face(run: Run) -> Columns:
    """A study's series. That of the live one goes on over the rows that have come since."""
    series = results.series_of(run.pk)["ground"]
    with suppress(Refusal):
        live_run, model = live.model_of(run.tunnel, Task.GROUND)
        if live_run == run.pk:
            return model.carry_on(series)
    return series


def explanation(run: Run, axis: str | None = None, place: float | None = None) -> list[str]:
    """For the sample nearest to a chainage, ring or row, or else for the latest."""
    if run.task != Task.GROUND or (result := results.of(run)) is None:
        raise NotReady("Only a ground run that has succeeded can explain its predictions.")
    if not result.span["rows"]:
        raise NotReady("This model is another tunnel's. Only a study of this one can explain.")
    explainer = _explainer(run, run.tunnel.revision if run.live_models.exists() else None)
    if place is None:
        return explainer.sentences(length(explainer.series) - 1)
    axis = axis or axis_of(run.tunnel)
    places = column(explainer.series, POSITION if axis == "row" else axis)
    return explainer.sentences(_nearest(places, place, axis))


def _nearest(places: Floats, place: float, axis: str) -> int:
    if not len(known := places[~np.isnan(places)]):
        raise Refusal(f"This tunnel's logs have no {axis}.")
    # A sample's place is its middle.
    reach = float(np.median(np.abs(np.diff(known)))) if axis != "ring" and len(known) > 1 else 0
    low, high = known.min(), known.max()
    if not low - reach <= place <= high + reach:
        raise Refusal(
            f"{axis.capitalize()} {place:,.10g} is outside the ground that this run has "
            f"classified, which is from {low:,.0f} to {high:,.0f}."
        )
    return int(np.nanargmin(np.abs(places - place)))


@lru_cache(maxsize=2)
def _explainer(run: Run, revision: int | None) -> Explainer:
    """Up to 30 MB, which every ring's page asks for. A live run's is of one `revision`."""
    report = Result.objects.values_list("report", flat=True).get(run=run)
    return Explainer(report, to_the_face(run), live.fitted(run.pk))
