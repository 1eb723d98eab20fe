"""Celery's doors. A message carries no work of its own, so any of them may be lost or repeated."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.db import InterfaceError, OperationalError

from projects import jobs

logger = logging.getLogger(__name__)


@shared_task
def take_job(queue: str) -> None:
    from workers.jobs import runner

    with _until_the_next_sweep():
        jobs.rescue()
        if runner.work(queue):
            jobs.wake_workers()


@shared_task
def sweep() -> None:
    with _until_the_next_sweep():
        jobs.rescue()
        jobs.wake_workers()
        # Only the short queue's worker has a use for it.
        from workers.jobs import upkeep

        upkeep.sweep()


@contextmanager
def _until_the_next_sweep() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database failed, so work waits for the next sweep: %s", error)
