"""Asking for a run, and handing it to its task."""

from dataclasses import asdict, fields
from typing import Any

from django.db import transaction
from django.utils.module_loading import import_string

from projects import jobs, sharing
from projects.errors import Refusal
from projects.models import Job, Run, Task, Tunnel, User
from projects.progress import Progress
from workers.ground import settings as ground
from workers.torque import settings as torque

# The class of each task's settings, and the function that does its job.
TASKS: dict[str, tuple[type, str]] = {
    Task.TORQUE: (torque.Settings, "workers.runs.torque.fit"),
    Task.TORQUE_STUDY: (torque.Settings, "workers.runs.torque.study"),
    Task.GROUND: (ground.Settings, "workers.runs.ground.conduct"),
}
MOST_WAITING = 20
_NO_ROWS = "{} has no rows yet. Upload a log first."


def bounds(setting: str) -> dict[str, Any]:
    """As the fields of forms and serializers take them."""
    least, most = (torque.BOUNDS | ground.BOUNDS)[setting]
    return {"min_value": least, "max_value": most}


@transaction.atomic
def start_run(
    tunnel: Tunnel,
    task: str,
    by: User | None,
    sources: list[int] | None = None,
    knowledge: list[int] | None = None,
    go_live: bool = False,
    **chosen: Any,
) -> Run:
    """The run waits for imports that were queued before it, and records every setting.

    `sources` are tunnels and `knowledge` is imported or shared. With neither, the run chooses.
    """
    waiting = tunnel.jobs.filter(status__in=Job.OPEN)
    if not waiting.filter(queue=jobs.SHORT).exists() and not _row_count(tunnel):
        raise Refusal(_NO_ROWS.format(tunnel))
    if waiting.filter(kind=Job.Kind.RUN).count() >= MOST_WAITING:
        raise Refusal(f"{tunnel} has {MOST_WAITING} runs waiting. Let some finish, or cancel them.")
    settings_class = TASKS[task][0]
    if foreign := chosen.keys() - {field.name for field in fields(settings_class)}:
        raise Refusal(f"A {Task(task).label.lower()} run has no setting called {min(foreign)}.")
    settings = asdict(settings_class(**chosen))
    named = None
    if sources is not None or knowledge is not None:
        named = {"tunnels": sources or [], "knowledge": knowledge or []}
    awaited = _prepare_sources(tunnel, task, by, sources or [], knowledge or [])
    job = jobs.enqueue(tunnel, Job.Kind.RUN, by, go_live=go_live)
    job.waits_for.set(awaited)
    return Run.objects.create(
        tunnel=tunnel, task=Task(task), job=job, settings=settings, sources=named
    )


def refit(run: Run, by: User | None = None) -> Run:
    """The same run on the rows as they are now, from those of its sources that remain.

    It goes live when it is done.
    """
    named = {}
    if run.sources is not None:
        usable = sharing.usable(pk=run.tunnel.project_id).filter(task=run.task)
        tunnels = usable.filter(source__in=run.sources["tunnels"]).values_list("source", flat=True)
        files = usable.filter(pk__in=run.sources["knowledge"]).values_list("pk", flat=True)
        named = {"sources": sorted(set(tunnels)), "knowledge": list(files)}
    return start_run(run.tunnel, run.task, by, go_live=True, **named, **run.settings)


def perform(job: Job, progress: Progress) -> str | None:
    if not job.tunnel.row_count:
        raise Refusal(_NO_ROWS.format(job.tunnel))
    message: str | None = import_string(TASKS[job.run.task][1])(job.run, progress)
    return message


def _row_count(tunnel: Tunnel) -> int:
    """Afresh, as an import may have ended since the tunnel was fetched."""
    return Tunnel.objects.values_list("row_count", flat=True).get(pk=tunnel.pk)


def _prepare_sources(
    tunnel: Tunnel, task: str, by: User | None, sources: list[int], knowledge: list[int]
) -> list[Job]:
    """The runs to wait for. A source in this project that has learnt nothing yet gets one."""
    usable = sharing.usable(pk=tunnel.project_id).filter(task=task)
    if tunnel.pk in sources or usable.filter(pk__in=knowledge, source=tunnel).exists():
        raise Refusal("A tunnel cannot be its own source.")
    if task == Task.TORQUE_STUDY and (sources or knowledge):
        raise Refusal("The torque study takes no sources.")
    if missing := set(knowledge) - set(usable.values_list("pk", flat=True)):
        raise Refusal(f"Knowledge {min(missing)} is not one that this project may use.")
    awaited = []
    for pk in sorted(set(sources) - set(usable.values_list("source", flat=True))):
        source = tunnel.project.tunnels.filter(pk=pk, deleted_at=None).first()
        if source is None:
            raise Refusal(
                f"Tunnel {pk} is not a source that this project may use. A tunnel of another "
                "project becomes one when that project's owner shares what it has learnt."
            )
        under_way = source.runs.filter(task=task, job__status__in=Job.OPEN).first()
        awaited.append((under_way or start_run(source, task, by, sources=[])).job)
    return awaited
