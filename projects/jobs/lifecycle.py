"""A job's life: queued, claimed, finished or cancelled, and rescued when its worker dies.

Each step is a conditional UPDATE on the job's row. A lost or doubled broker message therefore
does no harm: a message only says "look for work", and the sweep repeats it while work waits.
"""

import logging
from datetime import timedelta
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from kombu.exceptions import OperationalError
from redis import RedisError

from projects import audit
from projects.jobs import leases
from projects.models import Job, Log, StudyPlan, Tunnel, User

SHORT, LONG = "short", "long"
MAX_CRASHES = 5
# Busy workers need no more calls than this: each that is answered leads to the next.
MOST_MESSAGES = 8
# For a worker that froze or was cut off. One that died is known by its lease, with no wait.
SILENCE = timedelta(seconds=60)

_LONG_KINDS = (Job.Kind.RUN, Job.Kind.TUNE, Job.Kind.GAINS)

logger = logging.getLogger(__name__)


def enqueue(
    tunnel: Tunnel,
    kind: Job.Kind,
    by: User | None,
    log: Log | None = None,
    parent: Job | None = None,
    **arguments: Any,
) -> Job:
    queue = LONG if kind in _LONG_KINDS else SHORT
    job = Job.objects.create(
        tunnel=tunnel,
        kind=kind,
        queue=queue,
        log=log,
        parent=parent,
        arguments=arguments,
        created_by=by,
    )
    where = f"{log} in {tunnel}" if log else tunnel
    audit.record(tunnel.project_id, by, f"{job}: {where} (job {job.pk})")
    transaction.on_commit(lambda: send("take_job", queue, queue))
    return job


def send(task: str, queue: str, *arguments: str) -> None:
    try:
        with current_app.connection_for_write(connect_timeout=2) as broker:
            broker.ensure_connection(max_retries=0)
            if broker.default_channel.queue_declare(queue).message_count < MOST_MESSAGES:
                current_app.send_task(
                    f"workers.tasks.{task}", arguments, queue=queue, connection=broker, retry=False
                )
    except (OperationalError, RedisError) as error:
        logger.warning("The broker did not answer, so work waits for the next sweep: %s", error)


def ready() -> QuerySet[Job]:
    """Jobs that a worker may take. Each waits for the earlier changes to its tunnel's rows."""
    earlier = Job.objects.filter(
        tunnel=OuterRef("tunnel"), queue=SHORT, status__in=Job.OPEN, pk__lt=OuterRef("pk")
    )
    awaited = Job.waits_for.through.objects.filter(
        from_job=OuterRef("pk"), to_job__status__in=Job.OPEN
    )
    return Job.objects.filter(
        ~Exists(earlier), ~Exists(awaited), status__in=Job.OPEN, heartbeat_at=None
    )


def claim(queue: str) -> Job | None:
    """Take a job of the project with the fewest under way: whole jobs first, and oldest first.

    The caller holds its lease from now on, and releases it when done.
    """
    busy = (
        Job.objects.filter(status=Job.Status.RUNNING, tunnel__project=OuterRef("tunnel__project"))
        .exclude(heartbeat_at=None)
        .values("status")
        .annotate(jobs=Count("pk"))
        .values("jobs")
    )
    waiting = ready().filter(queue=queue)
    order = (Coalesce(Subquery(busy), 0), F("parent").asc(nulls_first=True), "pk")
    for pk, turn in waiting.order_by(*order).values_list("pk", "turn")[:20]:
        if not leases.take(pk, turn + 1):
            continue
        if Job.objects.filter(pk=pk, status__in=Job.OPEN, turn=turn).update(
            status=Job.Status.RUNNING, turn=turn + 1, heartbeat_at=Now()
        ):
            return Job.objects.get(pk=pk)
        leases.release(pk, turn + 1)
    return None


def held(job: Job) -> QuerySet[Job]:
    """The job, unless it was cancelled, paused or given to another worker since this claim."""
    return Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING, turn=job.turn)


def pause(job: Job) -> bool:
    """Free the worker. The job is taken up again once all that it waits for has ended."""
    return bool(held(job).update(heartbeat_at=None, turn=F("turn") + 1, crashes=0))


@transaction.atomic
def end(jobs: QuerySet[Job], status: Job.Status, message: str, **fields: Any) -> bool:
    """Close these jobs and their parts, and say whether there were any."""
    ended = list(jobs.select_for_update(no_key=True).values_list("pk", flat=True))
    if not ended:
        return False
    progress = 1 if status == Job.Status.SUCCEEDED else F("progress")
    Job.objects.filter(Q(pk__in=ended) | Q(parent__in=ended, status__in=Job.OPEN)).update(
        status=status, message=message, progress=progress, finished_at=Now(), **fields
    )
    StudyPlan.objects.filter(run__job__in=ended).delete()
    if status != Job.Status.SUCCEEDED:
        Log.objects.filter(jobs__in=ended, status=Log.Status.IMPORTING).update(
            status=Log.Status.FAILED
        )
    return True


@transaction.atomic
def cancel(job: Job, by: User) -> None:
    """A running job notices within a second or two, and can commit nothing from now on."""
    if end(Job.objects.filter(pk=job.pk, status__in=Job.OPEN), Job.Status.CANCELLED, "Cancelled."):
        audit.record(job.tunnel.project_id, by, f"Cancelled job {job.pk} in {job.tunnel}")
    job.refresh_from_db()


def rescue() -> None:
    """Queue again the jobs whose worker has gone, or fail them after too many tries."""
    taken = Job.objects.filter(status=Job.Status.RUNNING).exclude(heartbeat_at=None)
    for pk, turn in taken.filter(heartbeat_at__lt=Now() - SILENCE).values_list("pk", "turn"):
        leases.revoke(pk, turn)
    for pk, turn in taken.values_list("pk", "turn"):
        if leases.is_held(pk, turn):
            continue
        logger.warning("Job lost its worker", extra={"job": pk})
        lost = taken.filter(pk=pk, turn=turn)
        end(
            lost.filter(crashes__gte=MAX_CRASHES - 1),
            Job.Status.FAILED,
            f"The worker stopped {MAX_CRASHES} times during this job, perhaps for lack of memory. "
            "Nothing was changed.",
        )
        lost.update(
            status=Job.Status.QUEUED,
            heartbeat_at=None,
            crashes=F("crashes") + 1,
            message="The worker stopped. Trying again.",
        )


def wake_workers() -> None:
    for queue in ready().order_by().values_list("queue", flat=True).distinct():
        send("take_job", queue, queue)
