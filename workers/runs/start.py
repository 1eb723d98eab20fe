"""Asking for a run."""

from dataclasses import asdict
from typing import Any

from django.db import transaction

from projects import jobs
from projects.errors import Refusal
from projects.models import Job, Run, Task, Tunnel, User
from workers.torque.settings import Settings


@transaction.atomic
def start_run(
    tunnel: Tunnel, task: str, by: User | None, go_live: bool = False, **chosen: Any
) -> Run:
    """The run waits for imports that were queued before it, and records every setting."""
    importing = tunnel.jobs.filter(queue=jobs.SHORT, status__in=Job.OPEN).exists()
    if not (tunnel.row_count or importing or Tunnel.objects.get(pk=tunnel.pk).row_count):
        raise Refusal("This tunnel has no rows yet. Upload a log first.")
    job = jobs.enqueue(tunnel, Job.Kind.RUN, by, go_live=go_live)
    settings = asdict(Settings(**chosen))
    return Run.objects.create(tunnel=tunnel, task=Task(task), job=job, settings=settings)


def refit(run: Run, by: User | None = None) -> Run:
    """The same run on the rows as they are now. It goes live when it is done."""
    return start_run(run.tunnel, run.task, by, go_live=True, **run.settings)
