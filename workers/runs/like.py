"""A new tunnel like another, which answers with that one's models until it has its own."""

from contextlib import suppress
from typing import Any

from django.db import transaction

from projects import jobs, like, sharing
from projects.errors import Refusal
from projects.ground import Ground, Source
from projects.models import Job, Task, Tunnel, User
from projects.progress import silent
from workers.runs import start
from workers.serving import live


@transaction.atomic
def add(by: User, **given: Any) -> Tunnel:
    """`given` has the tunnel that it is `like`."""
    tunnel = like.add(by, **given)
    if lender := like.lender(tunnel):
        if "torque" in lender.columns:
            _borrow(tunnel, lender, Task.TORQUE, _has_whole_knowledge(lender), by)
        if (ready := _has_ground_model(lender)) or Ground(lender).has(Source.MAPPED):
            _borrow(tunnel, lender, Task.GROUND, ready, by)
    return tunnel


def _borrow(tunnel: Tunnel, lender: Tunnel, task: str, ready: bool, by: User) -> None:
    """Borrowing fits nothing, so it is done at once unless the lender must be run first."""
    awaited = []
    if not ready:
        under_way = lender.runs.filter(task=task, job__status__in=Job.OPEN).first()
        awaited.append((under_way or start.start_run(lender, task, by)).job)
    job = start.start_run(tunnel, task, by, sources=[lender.pk]).job
    job.waits_for.add(*awaited)
    if not job.waits_for.exists():
        # A worker meets the same refusal, and leaves it on the job.
        with suppress(Refusal), transaction.atomic():
            message = start.perform(job, silent) or ""
            jobs.end(Job.objects.filter(pk=job.pk), Job.Status.SUCCEEDED, message)


def _has_whole_knowledge(tunnel: Tunnel) -> bool:
    latest = sharing.latest(tunnel.knowledge.filter(task=Task.TORQUE)).defer("data").first()
    return bool(latest and latest.is_whole)


def _has_ground_model(tunnel: Tunnel) -> bool:
    with suppress(Refusal):
        return bool(live.model_of(tunnel, Task.GROUND))
    return False
