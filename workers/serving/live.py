"""Each tunnel's live models: which run answers, and how it keeps up with new rows.

What a model has learnt since its run is saved in PostgreSQL now and then. Each process goes on from
there over the stored rows, in the batches that they came in, so all give the same numbers.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import F, Q

from projects import changes, jobs, retirement, sharing, sql
from projects.errors import Busy, NotReady, Refusal
from projects.faults import panics_as_errors
from projects.logs import store
from projects.models import Job, LiveModel, Result, Run, Share, Task, Tunnel, User
from projects.progress import Progress
from workers.ml.packing import Unloadable
from workers.runs import registry
from workers.runs.start import refit
from workers.serving import following
from workers.serving.following import Place

# A state is some 100 kB, so it is saved only after so many batches, or rows.
_BATCHES_TO_SAVE, _ROWS_TO_SAVE = 32, 1_000

# These run for every prediction, where the ORM would cost more than the models do.
# A state opens with its checksum, which tells it from another without reading it.
_SAVED = """
    SELECT id, task, run_id, substring(state FOR 16), revision, position, rows_at_position,
    follows_after FROM projects_livemodel WHERE tunnel_id = %s
"""
_STATE = "SELECT state FROM projects_livemodel WHERE id = %s AND substring(state FOR 16) = %s"

logger = logging.getLogger(__name__)


class _Saved(NamedTuple):
    """A `LiveModel` row, as far as following needs it."""

    id: int
    task: str
    run: int
    opening: bytes
    place: Place


class _Followed(NamedTuple):
    saved: _Saved
    place: Place
    state: bytes


class _Replaced(Exception):
    """Another process has just saved or retired the model."""


def model_of(tunnel: Tunnel, task: str) -> tuple[int, Any]:
    """The live run's id and its model, which has seen every stored row."""
    try:
        if found := _followed(tunnel, task):
            return found.saved.run, _load(found)
    except Unloadable:
        retirement.retire(tunnel.live_models.filter(task=task), "format")
    why = retirement.notice(tunnel, task)
    fitting = Q(run__task=task) | Q(kind=Job.Kind.REFIT, arguments__task=task)
    # The fitting may have ended since the model was looked for.
    waits = (tunnel.jobs.filter(fitting, status__in=Job.OPEN), tunnel.live_models.filter(task=task))
    if any(each.exists() for each in waits):
        why = why or f"This tunnel's {task} model is being fitted."
        raise Busy(f"{why} Try again shortly.")
    raise NotReady(why or f"This tunnel has no {task} model yet. Start a {task} run first.")


def run_of(tunnel: Tunnel, task: str) -> int | None:
    """The live run's id, for what needs only the part of its model that never changes."""
    return next((saved.run for saved in _saved(tunnel) if saved.task == task), None)


def unsaved_rows(tunnel: Tunnel, task: str) -> int:
    """Those that a model has followed, and that its `rows_since_fit` does not count yet."""
    with suppress(Unloadable):
        if found := _followed(tunnel, task):
            return found.place.rows
    return 0


def follow(tunnel: Tunnel, save: bool = False) -> None:
    """Bring every live model up to date. The rows are safe by now, whatever a model does."""
    for saved in _saved(tunnel):
        with _guarded(tunnel, saved.task):
            if (found := _followed(tunnel, saved.task)) and save:
                _save(found)


def note_post(tunnel: Tunnel) -> None:
    """After a batch that changed the rows. If it went on the end, the models can wait.

    But when a second batch running is posted behind a model, a clock or a counter has gone back,
    or had leapt ahead. From then on it follows the rows that have arrived since.
    """
    if not (models := _saved(tunnel)) or following.has_new_rows(tunnel, -np.inf, 1):
        return
    for saved in models:
        with _guarded(tunnel, saved.task):
            found = _followed(tunnel, saved.task)
            if not found or following.has_new_rows(tunnel, found.place.position):
                continue
            model, since = LiveModel.objects.filter(pk=found.saved.id), tunnel.revision - 2
            if model.filter(behind_since=since).exists():
                _save(found._replace(place=Place(since, -np.inf, 0, since, 0, found.place.rows)))
            else:
                model.update(behind_since=tunnel.revision - 1)


@contextmanager
def _guarded(tunnel: Tunnel, task: str) -> Iterator[None]:
    try:
        with panics_as_errors():
            yield
    except Unloadable:
        retirement.retire(tunnel.live_models.filter(task=task), "format")
    except Exception:
        logger.exception("The %s model of tunnel %s could not follow", task, tunnel.pk)


def _saved(tunnel: Tunnel) -> list[_Saved]:
    return [
        _Saved(pk, task, run, bytes(opening), Place(*place))
        for pk, task, run, opening, *place in sql.execute(_SAVED, [tunnel.pk])
    ]


def _followed(tunnel: Tunnel, task: str) -> _Followed | None:
    while saved := next((each for each in _saved(tunnel) if each.task == task), None):
        with suppress(_Replaced):
            known = _known(saved)
            if known[-1].place.revision >= tunnel.revision:
                return known[-1]
            found = _advance(tunnel, known[-1]) or _advance(tunnel, known[0])
            assert found is not None
            known[1:] = [found]
            if found.place.batches >= _BATCHES_TO_SAVE or found.place.rows >= _ROWS_TO_SAVE:
                return _save(found)
            return found
    return None


@lru_cache(maxsize=128)
def _known(saved: _Saved) -> list[_Followed]:
    """The model as it was saved, and then as far as this process has followed it from there."""
    for (state,) in sql.execute(_STATE, [saved.id, saved.opening]):
        return [_Followed(saved, saved.place, bytes(state))]
    raise _Replaced


def _advance(tunnel: Tunnel, start: _Followed) -> _Followed | None:
    model, most = _load(start), registry.serving(start.saved.task).rows_to_catch_up
    place = following.advance(tunnel, model, start.place, start.saved.place, most)
    return place and _Followed(start.saved, place, model.state_bytes())


def _save(found: _Followed) -> _Followed:
    """Unless another process has got there first. Either way, no rows are left to count."""
    saved, place = found.saved, found.place._replace(batches=0, rows=0)
    LiveModel.objects.filter(
        pk=saved.id,
        run=saved.run,
        revision=saved.place.revision,
        follows_after=saved.place.follows_after,
    ).update(
        state=found.state,
        revision=place.revision,
        position=place.position,
        rows_at_position=place.rows_at_position,
        follows_after=place.follows_after,
        rows_since_fit=F("rows_since_fit") + found.place.rows,
    )
    return found._replace(place=place)


def offer(result: Result) -> None:
    """A tunnel's first run of a task goes live, as does one that was asked to, and a refit."""
    run, job = result.run, result.run.job
    chosen_in = job.arguments.get("chosen_in") or job.pk
    _lock(result)
    # A model that was borrowed before the tunnel had rows does not count as its first.
    own = run.tunnel.live_models.filter(task=run.task).exclude(run__result__span__rows=0)
    present = own.values_list("chosen_in", "run").first()
    if present and (not job.arguments.get("go_live") or (chosen_in, run.pk) < present):
        return
    if outdated(result):
        _refit(run, chosen_in)
    else:
        _install(result, chosen_in)


def outdated(result: Result) -> str | None:
    """Why a run may not go live, as one of `retirement.REASONS`."""
    run, span = result.run, result.span
    if span["edition"] != run.tunnel.edition:
        return "rows"
    if run.task == Task.GROUND and span.get("labels_edition", 0) != run.tunnel.labels_edition:
        return "labels"
    return "source" if sharing.withdrawn(run.tunnel, result.sources) else None


def request_live(run: Run, by: User) -> Job:
    if run.job.status != Job.Status.SUCCEEDED or not registry.TASKS[run.task].serving:
        raise NotReady("Only a torque or ground run that has succeeded can go live.")
    _refuse_outdated(Result.objects.defer(*Result.BLOBS).get(run=run))
    return jobs.enqueue(run.tunnel, Job.Kind.GO_LIVE, by, run=run.pk)


def go_live(job: Job, progress: Progress) -> str:
    result = Result.objects.defer("series", "fitted").get(run=job.arguments["run"])
    _lock(result)
    _refuse_outdated(result)
    _install(result, job.pk)
    follow(result.run.tunnel, save=True)
    # It was chosen on purpose, so it is judged on the rows that come from now on.
    LiveModel.objects.filter(run=result.run).update(rows_since_fit=0)
    return f"{result.run} is live."


def refit_retired(job: Job, progress: Progress) -> str:
    return _refit(Run.objects.get(pk=job.arguments["run"]), job.arguments["chosen_in"])


def _refuse_outdated(result: Result) -> None:
    if reason := outdated(result):
        raise NotReady(
            f"{result.run} cannot go live, as {retirement.REASONS[reason]} since. Start a new run."
        )


def _lock(result: Result) -> None:
    """Whatever would make the run outdated now waits, and then retires it."""
    tunnel = result.run.tunnel
    store.lock(tunnel)
    shares = Share.objects.filter(knowledge__in=[source["id"] for source in result.sources])
    list(shares.select_for_update())
    tunnel.refresh_from_db(from_queryset=Tunnel.objects.select_for_update(no_key=True))


def _install(result: Result, chosen_in: int) -> None:
    run = result.run
    start = {
        "position": result.span.get("last", -np.inf),
        "rows_at_position": result.span.get("rows_at_last", 0),
    }
    fresh = {"revision": 0, "rows_since_fit": 0, "follows_after": -1, "behind_since": None}
    LiveModel.objects.update_or_create(
        tunnel=run.tunnel,
        task=run.task,
        defaults={"run": run, "chosen_in": chosen_in, "state": result.state, **fresh, **start},
    )
    changes.look_again(tunnel=run.tunnel)


def _refit(run: Run, chosen_in: int) -> str:
    try:
        return f"Started {refit(run, chosen_in)}."
    except Refusal as refusal:
        return str(refusal)


def _load(found: _Followed) -> Any:
    return registry.serving(found.saved.task).load(fitted(found.saved.run), found.state)


@lru_cache(maxsize=128)
def fitted(run_id: int) -> bytes:
    return bytes(
        sql.execute("SELECT fitted FROM projects_result WHERE run_id = %s", [run_id])[0][0]
    )
