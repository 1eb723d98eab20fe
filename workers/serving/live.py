"""Each tunnel's live models: which run answers, and how it keeps up with new rows.

What a model has learnt since its run is kept in PostgreSQL, so every web process gives the same
numbers. The large, unchanging part is cached in each process.
"""

import logging
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Q

from projects import changes, jobs, retirement, sharing, sql
from projects.columns import Columns, concatenate, length, take
from projects.drive import cycles, screening, usable
from projects.drive.boring import boring
from projects.errors import Busy, NotReady, Refusal
from projects.faults import panics_as_errors
from projects.logs import store
from projects.logs.store import ARRIVAL, POSITION
from projects.models import Job, LiveModel, Result, Run, Share, Task, Tunnel, User
from projects.progress import Progress
from workers.ml.packing import Unloadable
from workers.runs import registry
from workers.runs.start import refit

_ROWS_TO_CATCH_UP = 100_000

# These run for every batch of every tunnel, where the ORM would cost more than the models do.
_PLACE = """
    SELECT id, run_id, revision, position, rows_at_position, follows_after, behind_since, state
    FROM projects_livemodel WHERE tunnel_id = %s AND task = %s
"""
_BEHIND = "SELECT task FROM projects_livemodel WHERE tunnel_id = %s AND revision < %s"
_MOVE = """
    UPDATE projects_livemodel SET revision = %(revision)s, position = %(position)s,
    rows_at_position = %(rows_at_position)s, rows_since_fit = rows_since_fit + %(rows)s,
    follows_after = %(follows_after)s, behind_since = %(behind_since)s, state = %(state)b
    WHERE id = %(id)s
"""

logger = logging.getLogger(__name__)


class _Place(NamedTuple):
    """A `LiveModel` row, as far as following needs it."""

    id: int
    run: int
    revision: int
    position: float
    rows_at_position: int
    follows_after: int
    behind_since: int | None
    state: bytes


def model_of(tunnel: Tunnel, task: str) -> tuple[int, Any]:
    """The live run's id and its model, which has seen every stored row."""
    try:
        for row in sql.execute(_PLACE, [tunnel.pk, str(task)]):
            if (place := _Place(*row)).revision >= tunnel.revision:
                return place.run, _load(task, place)
            if caught_up := _catch_up(tunnel, task):
                return caught_up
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


def follow(tunnel: Tunnel, posted: bool = False) -> None:
    """Bring every live model up to date. The rows are safe by now, whatever a model does."""
    for (task,) in sql.execute(_BEHIND, [tunnel.pk, tunnel.revision]):
        try:
            with panics_as_errors():
                _catch_up(tunnel, task, posted)
        except Unloadable:
            retirement.retire(tunnel.live_models.filter(task=task), "format")
        except Exception:
            logger.exception("The %s model of tunnel %s could not follow", task, tunnel.pk)


@transaction.atomic
def _catch_up(tunnel: Tunnel, task: str, posted: bool = False) -> tuple[int, Any] | None:
    """Show the model the rows past the last one it saw. Rows that came late are left to a refit.

    But when a second batch running is `posted` behind it, a clock or a counter has gone back, or
    had leapt ahead. From then on it follows the rows that have arrived since.
    """
    if not (found := sql.execute(f"{_PLACE} FOR UPDATE", [tunnel.pk, str(task)])):
        return None
    place = _Place(*found[0])
    model = _load(task, place)
    if place.revision >= tunnel.revision:
        return place.run, model
    names = [name for name in {*model.columns, *cycles.NEEDED} if name in tunnel.columns]
    new, any_ahead = _rows_ahead(tunnel, names, place)
    if any_ahead or not posted:
        place = place._replace(behind_since=None)
    elif place.behind_since is None:
        place = place._replace(behind_since=place.revision)
    else:
        place = place._replace(
            follows_after=place.behind_since, behind_since=None, position=-np.inf
        )
        new, _ = _rows_ahead(tunnel, names, place)
    if length(new):
        position = new[POSITION]
        before = place.rows_at_position if position[-1] == place.position else 0
        skipped = np.flatnonzero(boring(new))[: -registry.serving(task).rows_to_catch_up]
        model.observe(take(new, slice(skipped[-1] + 1 if len(skipped) else 0, None)))
        place = place._replace(
            state=model.state_bytes(),
            position=float(position[-1]),
            rows_at_position=before + int(np.count_nonzero(position == position[-1])),
        )
    moved = place._replace(revision=tunnel.revision)._asdict()
    sql.execute(_MOVE, moved | {"rows": length(new)})
    return place.run, model


def _rows_ahead(tunnel: Tunnel, names: list[str], place: _Place) -> tuple[Columns, bool]:
    """The usable rows that the model has yet to see, and whether any row ahead of it is new."""

    def latest(count: int, first: float, last: float) -> Columns:
        rows = store.tail(tunnel, [*names, ARRIVAL], count, first, last, place.follows_after)
        return take(rows, np.nan_to_num(rows[ARRIVAL]) > place.follows_after)

    most = min(_ROWS_TO_CATCH_UP, 10_000_000 // (len(names) + 1))
    earlier = latest(screening.CONTEXT, -np.inf, np.nextafter(place.position, -np.inf))
    rows = concatenate([earlier, latest(most, place.position, np.inf)])
    at_position = int(np.count_nonzero(rows[POSITION] == place.position))
    ahead = np.arange(length(rows)) >= length(earlier) + min(place.rows_at_position, at_position)
    any_new = bool((rows.pop(ARRIVAL)[ahead] > place.revision).any())
    screen = usable.Screen(tunnel)
    reasons = screen.ruled(rows, screening.misplaced(rows, opens=False, closes=True))
    return screen.blanked(take(rows, ahead & (reasons == 0))), any_new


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
    follow(result.run.tunnel)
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


def _load(task: str, place: _Place) -> Any:
    return registry.serving(task).load(fitted(place.run), place.state)


@lru_cache(maxsize=128)
def fitted(run_id: int) -> bytes:
    return bytes(
        sql.execute("SELECT fitted FROM projects_result WHERE run_id = %s", [run_id])[0][0]
    )
