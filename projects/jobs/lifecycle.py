"""A job's life: queued, claimed, finished or cancelled, and rescued when its worker dies.

Each step is a conditional UPDATE on the job's row. A lost or doubled broker message therefore
does no harm: a message only says "look for work", and the sweep repeats it while work waits.
"""

import json
import logging
from datetime import datetime, timedelta
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from celery import current_app
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from kombu.exceptions import OperationalError
from redis import RedisError

from projects import audit
from projects.jobs import leases
from projects.models import Job, Log, Project, StudyPlan, Tunnel, User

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
    job = Job.objects.create(
        **_placed(tunnel, kind), log=log, parent=parent, arguments=arguments, created_by=by
    )
    where = f"{log} in {tunnel}" if log else tunnel
    audit.record(tunnel.project_id, by, f"{job}: {where} (job {job.pk})")
    transaction.on_commit(lambda: send("take_job", job.queue, job.queue))
    return job


def schedule(
    kind: Job.Kind, due_at: datetime, place: Tunnel | Project | None = None, **arguments: Any
) -> Job:
    """A job for that time, or for the first start after it. Asking again adds none."""
    fields = _placed(place, kind) | {"due_at": due_at, "arguments": arguments}
    key = json.dumps(fields | {"due_at": due_at.timestamp()}, sort_keys=True)
    return Job.objects.get_or_create(key=uuid5(NAMESPACE_OID, key), defaults=fields)[0]


def _placed(place: Tunnel | Project | None, kind: Job.Kind) -> dict[str, Any]:
    fields = {"kind": kind, "queue": LONG if kind in _LONG_KINDS else SHORT}
    if isinstance(place, Tunnel):
        return fields | {"tunnel_id": place.pk, "project_id": place.project_id}
    return fields | {"project_id": place and place.pk}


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
        tunnel=OuterRef("tunnel"),
        queue=SHORT,
        due_at=None,
        status__in=Job.OPEN,
        pk__lt=OuterRef("pk"),
    )
    awaited = Job.waits_for.through.objects.filter(
        from_job=OuterRef("pk"), to_job__status__in=Job.OPEN
    )
    return Job.objects.filter(
        ~Exists(earlier), ~Exists(awaited), status__in=Job.OPEN, heartbeat_at=None
    ).exclude(due_at__gt=Now())


def claim(queue: str, spare: bool = False) -> Job | None:
    """Take a job of the project with the fewest under way: whole jobs first, and oldest first.

    A worker's `spare` place is only for a project with none under way, and never for a job
    that is `lengthy`. The caller holds the job's lease, and releases it when done.
    """
    running = Job.objects.filter(status=Job.Status.RUNNING, queue=queue).exclude(heartbeat_at=None)
    busy = (
        running.filter(project=OuterRef("project"))
        .values("status")
        .annotate(jobs=Count("pk"))
        .values("jobs")
    )
    waiting = ready().filter(queue=queue).alias(under_way=Coalesce(Subquery(busy), 0))
    if spare:
        waiting = waiting.filter(under_way=0).exclude(arguments__contains={"lengthy": True})
        # With nothing under way, a usual place is about to be free. A study's part that took the
        # spare instead would let that study fill both.
        if not running.exists():
            waiting = waiting.filter(parent=None)
    order = ("under_way", F("parent").asc(nulls_first=True), "pk")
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
        Log.with_removed.filter(jobs__in=ended, status=Log.Status.IMPORTING).update(
            status=Log.Status.FAILED
        )
        # Later, since a cancelled job may hold the tunnel's row until it finds its own closed.
        transaction.on_commit(lambda: _take_back_clock(ended))
    return True


def _take_back_clock(ended: list[int]) -> None:
    """A tunnel whose logs were not read again goes back to the clock that its rows are in."""
    rereads = Job.objects.filter(kind=Job.Kind.REREAD)
    tunnels = Tunnel.objects.filter(jobs__in=rereads.filter(pk__in=ended))
    for pk, clock in tunnels.values_list("pk", "rows_clock"):
        if clock and not rereads.filter(tunnel=pk, status__in=Job.OPEN).exists():
            Tunnel.objects.filter(pk=pk).update(**clock)


@transaction.atomic
def cancel(job: Job, by: User) -> None:
    """A running job notices within a second or two, and can commit nothing from now on."""
    still_open = Job.objects.filter(pk=job.pk, status__in=Job.OPEN)
    if end(still_open, Job.Status.CANCELLED, "Cancelled.") and job.project_id:
        audit.record(job.project_id, by, f"Cancelled job {job.pk} in {job.tunnel or job.project}")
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
