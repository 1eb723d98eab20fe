"""Celery's doors. A message carries no work of its own, so any of them may be lost or repeated."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings
from django.db import InterfaceError, OperationalError

from projects import jobs
from projects.jobs import places
from projects.mail import delivery

logger = logging.getLogger(__name__)


@shared_task
def take_job(queue: str) -> None:
    from workers.jobs import runner

    with _until_the_next_sweep():
        jobs.rescue()
        with (
            places.one_of(settings.JOBS_AT_ONCE, "jobs") as usual,
            places.one_of(0 if usual else 1, "spare") as spare,
        ):
            worked = (usual or spare) and runner.work(queue, spare)
        if worked:
            jobs.wake_workers()


@shared_task
def sweep() -> None:
    # Only the short queue's worker has a use for it.
    from workers.jobs import upkeep

    with _until_the_next_sweep():
        jobs.rescue()
        jobs.wake_workers()
        with places.one_of(1, "sweep") as free:
            unfinished = free and upkeep.sweep()
        if unfinished:
            jobs.send("sweep", jobs.SHORT)


@shared_task
def send_mail() -> None:
    with _until_the_next_sweep(), places.one_of(1, "mail") as free:
        if free:
            delivery.send_due()


@contextmanager
def _until_the_next_sweep() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database failed, so work waits for the next sweep: %s", error)
