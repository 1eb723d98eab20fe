"""A job's life: queued, claimed, finished or cancelled, and rescued when its worker dies.

Each step is a conditional UPDATE on the job's row. A lost or doubled broker message therefore
does no harm: a message only says "look for work", and the sweep repeats it while work waits.
"""

import logging
from datetime import timedelta
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from kombu.exceptions import OperationalError
from redis import RedisError

from projects.models import Job, Log, Tunnel, User

SHORT, LONG = "short", "long"
MAX_ATTEMPTS = 3
SILENCE = timedelta(seconds=20)

logger = logging.getLogger(__name__)


def enqueue(
    tunnel: Tunnel, kind: Job.Kind, by: User | None, log: Log | None = None, **arguments: Any
) -> Job:
    queue = LONG if kind == Job.Kind.RUN else SHORT
    job = Job.objects.create(
        tunnel=tunnel, kind=kind, queue=queue, log=log, arguments=arguments, created_by=by
    )
    transaction.on_commit(lambda: send("take_job", queue, queue))
    return job


def send(task: str, queue: str, *arguments: str) -> None:
    try:
        with current_app.connection_for_write(connect_timeout=2) as broker:
            broker.ensure_connection(max_retries=0)
            current_app.send_task(
                f"workers.tasks.{task}", arguments, queue=queue, connection=broker, retry=False
            )
    except (OperationalError, RedisError) as error:
        logger.warning("The broker did not answer, so work waits for the next sweep: %s", error)


def ready() -> QuerySet[Job]:
    """Queued jobs that may start. Each waits for the earlier changes to its tunnel's rows."""
    earlier = Job.objects.filter(
        tunnel=OuterRef("tunnel"), queue=SHORT, status__in=Job.OPEN, pk__lt=OuterRef("pk")
    )
    return Job.objects.filter(~Exists(earlier), status=Job.Status.QUEUED)


def claim(queue: str) -> Job | None:
    """Take the oldest job of the project that has the fewest running, so that none is starved."""
    busy = (
        Job.objects.filter(status=Job.Status.RUNNING, tunnel__project=OuterRef("tunnel__project"))
        .values("status")
        .annotate(jobs=Count("pk"))
        .values("jobs")
    )
    waiting = ready().filter(queue=queue).order_by(Coalesce(Subquery(busy), 0), "pk")
    for pk, attempts in waiting.values_list("pk", "attempts")[:20]:
        if Job.objects.filter(pk=pk, status=Job.Status.QUEUED, attempts=attempts).update(
            status=Job.Status.RUNNING, attempts=F("attempts") + 1, heartbeat_at=Now(), message=""
        ):
            return Job.objects.get(pk=pk)
    return None


def held(job: Job) -> QuerySet[Job]:
    """The job, unless it was cancelled or given to another worker since this one claimed it."""
    return Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING, attempts=job.attempts)


@transaction.atomic
def end(jobs: QuerySet[Job], status: Job.Status, message: str, **fields: Any) -> bool:
    """Close these jobs, and say whether there were any."""
    ended = list(jobs.select_for_update(no_key=True).values_list("pk", flat=True))
    progress = 1 if status == Job.Status.SUCCEEDED else F("progress")
    Job.objects.filter(pk__in=ended).update(
        status=status, message=message, progress=progress, finished_at=Now(), **fields
    )
    if status != Job.Status.SUCCEEDED:
        Log.objects.filter(jobs__in=ended, status=Log.Status.IMPORTING).update(
            status=Log.Status.FAILED
        )
    return bool(ended)


def cancel(job: Job) -> None:
    """A running job notices within a second or two, and can commit nothing from now on."""
    end(Job.objects.filter(pk=job.pk, status__in=Job.OPEN), Job.Status.CANCELLED, "Cancelled.")
    job.refresh_from_db()


def rescue() -> None:
    """Queue again the jobs whose worker fell silent, or fail them after too many tries."""
    silent = Job.objects.filter(status=Job.Status.RUNNING, heartbeat_at__lt=Now() - SILENCE)
    end(
        silent.filter(attempts__gte=MAX_ATTEMPTS),
        Job.Status.FAILED,
        f"The worker stopped {MAX_ATTEMPTS} times during this job, perhaps for lack of memory. "
        "Nothing was changed.",
    )
    silent.update(status=Job.Status.QUEUED, progress=0, message="The worker stopped. Trying again.")


def wake_workers() -> None:
    for queue in ready().order_by().values_list("queue", flat=True).distinct():
        send("take_job", queue, queue)
