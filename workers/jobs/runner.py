"""Doing one job: in one transaction, with a heartbeat, and with a plain message however it ends."""

import logging
import threading
from contextlib import nullcontext

from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models.functions import Now

from projects import jobs
from projects.errors import Refusal
from projects.faults import DISK_FULL, check_room, is_disk_full, panics_as_errors
from projects.jobs import leases
from projects.models import Job
from projects.progress import Progress
from projects.reading.options import Question
from workers.jobs.handlers import HANDLERS

BEAT_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Dismissed(BaseException):
    """The job was cancelled or given to another worker. No `except Exception` may swallow this."""


class Heartbeat(threading.Thread):
    """Reports on a connection of its own, as the job's transaction shows nothing until it ends."""

    def __init__(self, job: Job) -> None:
        super().__init__(daemon=True)
        self.job = job
        self.latest = {"progress": job.progress, "message": "Starting"}
        self.finished = threading.Event()
        self.dismissed = False

    def progress(self, done: float, message: str) -> None:
        if self.dismissed:
            raise Dismissed
        check_room()
        self.latest = {"progress": min(max(float(done), 0.0), 1.0), "message": message}

    def run(self) -> None:
        while not self.finished.wait(BEAT_SECONDS):
            try:
                self.dismissed = not jobs.held(self.job).update(heartbeat_at=Now(), **self.latest)
            except Error:
                connection.close()
        connection.close()


def work(queue: str, spare: bool = False) -> bool:
    """Do the next job of this queue, and say whether there was one."""
    if (job := jobs.claim(queue, spare)) is None:
        return False
    heartbeat = Heartbeat(job)
    heartbeat.start()
    try:
        # There may be more to do, and another worker free to do it.
        jobs.wake_workers()
        _do(job, heartbeat.progress)
    finally:
        heartbeat.finished.set()
        leases.release(job.pk, job.turn)
    return True


def _do(job: Job, progress: Progress) -> None:
    try:
        # Tuning keeps each trial as it ends, so that a crash loses at most one.
        with nullcontext() if job.kind == Job.Kind.TUNE else transaction.atomic():
            with panics_as_errors():
                message = HANDLERS[Job.Kind(job.kind)](job, progress)
            if not (
                jobs.pause(job)
                if message is None
                else jobs.end(jobs.held(job), Job.Status.SUCCEEDED, message)
            ):
                raise Dismissed
        logger.info("Job done", extra={"job": job.pk, "kind": job.kind, "tunnel": job.tunnel_id})
    except Dismissed:
        logger.info("Job stopped", extra={"job": job.pk})
    except Question as asked:
        choices = [{"value": value, "label": label} for value, label in asked.choices]
        doubts = [{"header": h, **entry, "note": why} for h, (entry, why) in asked.doubts.items()]
        question = {
            "option": asked.option,
            "text": asked.text,
            "choices": choices,
            "doubts": doubts,
        }
        jobs.end(jobs.held(job), Job.Status.FAILED, str(asked), question=question)
    except Refusal as refusal:
        jobs.end(jobs.held(job), Job.Status.FAILED, str(refusal))
    except Exception as error:
        logger.exception("Job failed", extra={"job": job.pk})
        if isinstance(error, OperationalError | InterfaceError) and not is_disk_full(error):
            # The database went away. The sweep will find the job's lease free, and queue it again.
            connection.close()
        else:
            jobs.end(jobs.held(job), Job.Status.FAILED, _explain(job, error))


def _explain(job: Job, error: Exception) -> str:
    if is_disk_full(error):
        return DISK_FULL
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Nothing was changed."
    return (
        "This failed through a fault in Cutterhead, and nothing was changed. "
        f"The operator will find the details in the worker's log, under job {job.pk}."
    )
