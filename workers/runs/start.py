"""Asking for a run, and handing it to its task."""

from typing import Any

from django.db import transaction

from projects import jobs, like
from projects.errors import Refusal
from projects.logs import quota, store
from projects.models import Job, Run, Tunnel, User
from projects.progress import Progress
from workers.runs import registry
from workers.runs.registry import TASKS
from workers.runs.sources import usable as usable_by

MOST_WAITING = 20
_NO_ROWS = "{} has no rows yet. Upload a log first."


@transaction.atomic
def start_run(
    tunnel: Tunnel,
    task: str,
    by: User | None,
    sources: list[int] | None = None,
    knowledge: list[int] | None = None,
    go_live: bool = False,
    chosen_in: int | None = None,
    **chosen: Any,
) -> Run:
    """The run waits for imports that were queued before it, and records every setting.

    `sources` are tunnels and `knowledge` is imported or shared. With neither, the run chooses.
    `chosen_in` is for a refit, which stands for the choice of the run that it replaces.
    """
    waiting = tunnel.jobs.filter(status__in=Job.OPEN)
    imports = waiting.filter(queue=jobs.SHORT, due_at=None).exclude(kind=Job.Kind.REFIT)
    if _needs_rows(tunnel, task) and not imports.exists() and not _row_count(tunnel):
        raise Refusal(_NO_ROWS.format(tunnel))
    if waiting.filter(kind=Job.Kind.RUN).count() >= MOST_WAITING:
        raise Refusal(f"{tunnel} has {MOST_WAITING} runs waiting. Let some finish, or cancel them.")
    if by:
        quota.check(tunnel.project_id)
    settings = registry.complete(task, chosen)
    for name in tunnel.formula_units.keys() & set(settings.get("inputs") or ()):
        raise Refusal(f"{name} is a formula, and a model takes only logged columns.")
    named = None
    if sources is not None or knowledge is not None:
        named = {"tunnels": sources or [], "knowledge": knowledge or []}
    awaited = _prepare_sources(tunnel, task, by, sources or [], knowledge or [])
    lengthy = TASKS[task].lengthy
    job = jobs.enqueue(
        tunnel, Job.Kind.RUN, by, go_live=go_live, chosen_in=chosen_in, lengthy=lengthy
    )
    job.waits_for.set(awaited)
    return Run.objects.create(
        tunnel=tunnel, task=str(task), job=job, settings=settings, sources=named
    )


def refit(run: Run, chosen_in: int) -> Run:
    """The same run on the rows as they are now, from those of its sources that remain.

    It goes live when it is done, unless another run has been chosen since.
    """
    named = {}
    if run.sources is not None:
        usable = usable_by(run.tunnel, run.task)
        tunnels = usable.filter(source__in=run.sources["tunnels"]).values_list("source", flat=True)
        files = usable.filter(pk__in=run.sources["knowledge"]).values_list("pk", flat=True)
        named = {"sources": sorted(set(tunnels)), "knowledge": list(files)}
    return start_run(
        run.tunnel, run.task, None, go_live=True, chosen_in=chosen_in, **named, **run.settings
    )


def perform(job: Job, progress: Progress) -> str | None:
    run = job.run
    if _needs_rows(run.tunnel, run.task) and not run.tunnel.row_count:
        raise Refusal(_NO_ROWS.format(run.tunnel))
    try:
        return TASKS[run.task].work().run(run, progress)
    except store.Rewritten:
        return None


def perform_part(job: Job, progress: Progress) -> str | None:
    part = TASKS[Run.objects.get(job=job.parent_id).task].work().part
    assert part is not None
    return part(job, progress)


def _needs_rows(tunnel: Tunnel, task: str) -> bool:
    """A tunnel that is like another can borrow its models."""
    return TASKS[task].needs_rows and not (TASKS[task].serving and like.lender(tunnel))


def _row_count(tunnel: Tunnel) -> int:
    """Afresh, as an import may have ended since the tunnel was fetched."""
    return Tunnel.objects.values_list("row_count", flat=True).get(pk=tunnel.pk)


def _prepare_sources(
    tunnel: Tunnel, task: str, by: User | None, sources: list[int], knowledge: list[int]
) -> list[Job]:
    """The runs to wait for. A source in this project that has learnt nothing yet gets one."""
    usable = usable_by(tunnel, task)
    if tunnel.pk in sources or usable.filter(pk__in=knowledge, source=tunnel).exists():
        raise Refusal("A tunnel cannot be its own source.")
    learnt_by = registry.sources_of(task) or ""
    if not learnt_by and (sources or knowledge):
        raise Refusal(f"A {Run.label_of(task).lower()} run takes no sources.")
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
        under_way = source.runs.filter(task=learnt_by, job__status__in=Job.OPEN).first()
        awaited.append((under_way or start_run(source, learnt_by, by, sources=[])).job)
    return awaited
