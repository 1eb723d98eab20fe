"""Each tunnel's live models: which run answers, and how it keeps up with new rows.

What a model has learnt since its run is kept in PostgreSQL, so every web process gives the same
numbers. The large, unchanging part is cached in each process.
"""

import logging
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from django.db import transaction
from django.utils.module_loading import import_string

from projects import changes, jobs, sharing, sql
from projects.columns import Columns, length, take
from projects.drive import cycles
from projects.drive.boring import boring
from projects.errors import Busy, NotReady, Refusal
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Job, LiveModel, Result, Run, Task, Tunnel, User
from projects.progress import Progress
from workers.ml.packing import Unloadable
from workers.runs.start import refit

CLASSES: dict[str, str] = {
    Task.TORQUE: "workers.torque.live.LiveModel",
    Task.GROUND: "workers.ground.live.LiveGround",
}
# After a large import a model learns from the latest rows alone, until its refit is done.
_ROWS_TO_CATCH_UP = 100_000
_BORING_ROWS_TO_CATCH_UP: dict[str, int] = {Task.TORQUE: 2_000, Task.GROUND: _ROWS_TO_CATCH_UP}

# These run for every batch of every tunnel, where the ORM would cost more than the models do.
_PLACE = """
    SELECT id, run_id, revision, position, rows_at_position, state FROM projects_livemodel
    WHERE tunnel_id = %s AND task = %s
"""
_BEHIND = "SELECT task FROM projects_livemodel WHERE tunnel_id = %s AND revision < %s"
_MOVE = """
    UPDATE projects_livemodel SET revision = %(revision)s, position = %(position)s,
    rows_at_position = %(rows_at_position)s, rows_since_fit = rows_since_fit + %(rows)s,
    state = %(state)b WHERE id = %(id)s
"""

logger = logging.getLogger(__name__)


class Model(Protocol):
    @property
    def columns(self) -> list[str]: ...
    def observe(self, columns: Columns) -> None: ...
    def fitted_bytes(self) -> bytes: ...
    def state_bytes(self) -> bytes: ...


class _Place(NamedTuple):
    """A `LiveModel` row, as far as following needs it."""

    id: int
    run: int
    revision: int
    position: float
    rows_at_position: int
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
        retire(tunnel, task)
    if tunnel.runs.filter(task=task, job__status__in=Job.OPEN).exists():
        raise Busy(f"This tunnel's {task} model is being fitted. Try again shortly.")
    raise NotReady(f"This tunnel has no {task} model yet. Start a {task} run first.")


def follow(tunnel: Tunnel) -> None:
    """Bring every live model up to date. The rows are safe by now, whatever a model does."""
    for (task,) in sql.execute(_BEHIND, [tunnel.pk, tunnel.revision]):
        try:
            _catch_up(tunnel, task)
        except Unloadable:
            retire(tunnel, task)
        except Exception:
            logger.exception("The %s model of tunnel %s could not follow", task, tunnel.pk)


@transaction.atomic
def _catch_up(tunnel: Tunnel, task: str) -> tuple[int, Any] | None:
    """Show the model the rows past the last one it saw. Rows that came late are left to a refit."""
    if not (found := sql.execute(f"{_PLACE} FOR UPDATE", [tunnel.pk, str(task)])):
        return None
    place = _Place(*found[0])
    model = _load(task, place)
    if place.revision >= tunnel.revision:
        return place.run, model
    names = [name for name in {*model.columns, *cycles.NEEDED} if name in tunnel.columns]
    most = min(_ROWS_TO_CATCH_UP, 10_000_000 // (len(names) + 1))
    rows = store.tail(tunnel, names, most, first=place.position)
    position = rows[POSITION]
    seen = min(place.rows_at_position, int(position.searchsorted(place.position, "right")))
    if length(new := take(rows, slice(seen, None))):
        skipped = np.flatnonzero(boring(new))[: -_BORING_ROWS_TO_CATCH_UP[task]]
        model.observe(take(new, slice(skipped[-1] + 1 if len(skipped) else 0, None)))
        place = place._replace(
            state=model.state_bytes(),
            position=float(position[-1]),
            rows_at_position=int(np.count_nonzero(position == position[-1])),
        )
    moved = place._replace(revision=tunnel.revision)._asdict()
    sql.execute(_MOVE, moved | {"rows": length(new)})
    return place.run, model


def offer(result: Result) -> None:
    """A tunnel's first run of a task goes live, and so does a refit."""
    run = result.run
    if (
        run.job.arguments.get("go_live")
        or not run.tunnel.live_models.filter(task=run.task).exists()
    ):
        _install(result, run.job.created_by)


def request_live(run: Run, by: User) -> Job:
    if run.job.status != Job.Status.SUCCEEDED or run.task not in CLASSES:
        raise NotReady("Only a torque or ground run that has succeeded can go live.")
    return jobs.enqueue(run.tunnel, Job.Kind.GO_LIVE, by, run=run.pk)


def go_live(job: Job, progress: Progress) -> str:
    result = Result.objects.defer("series", "fitted").get(run=job.arguments["run"])
    if not _install(result, job.created_by):
        return "The run's rows or sources have changed since, so it is being fitted again."
    follow(result.run.tunnel)
    # It was chosen on purpose, so it is judged on the rows that come from now on.
    LiveModel.objects.filter(run=result.run).update(rows_since_fit=0)
    return f"{result.run} is live."


@transaction.atomic
def retire(tunnel: Tunnel, task: str | None = None) -> None:
    """Stop answering from models that can no longer be trusted, and fit them again."""
    chosen = tunnel.live_models.select_for_update().filter(task__in=[task] if task else Task.values)
    for live in chosen.defer("state"):
        live.delete()
        _try_refit(live.run, None)


def _install(result: Result, by: User | None) -> bool:
    run = result.run
    store.lock(run.tunnel)
    given = [source["id"] for source in result.sources]
    if result.span["edition"] != run.tunnel.edition or sharing.withdrawn(run.tunnel, given):
        _try_refit(run, by)
        return False
    start = {"position": result.span["last"], "rows_at_position": result.span["rows_at_last"]}
    LiveModel.objects.update_or_create(
        tunnel=run.tunnel,
        task=run.task,
        defaults={"run": run, "state": result.state, "revision": 0, "rows_since_fit": 0, **start},
    )
    changes.look_again(tunnel=run.tunnel)
    return True


def _try_refit(run: Run, by: User | None) -> None:
    try:
        refit(run, by)
    except Refusal as refusal:
        logger.info("%s was not fitted again: %s", run, refusal)


def _load(task: str, place: _Place) -> Any:
    return import_string(CLASSES[task]).load(fitted(place.run), place.state)


@lru_cache(maxsize=128)
def fitted(run_id: int) -> bytes:
    return bytes(
        sql.execute("SELECT fitted FROM projects_result WHERE run_id = %s", [run_id])[0][0]
    )
