"""Celery's doors. A message carries no work of its own, so any of them may be lost or repeated."""

from celery import shared_task

from projects import jobs


@shared_task
def take_job(queue: str) -> None:
    from workers import runner

    if runner.work(queue):
        jobs.wake_workers()


@shared_task
def sweep() -> None:
    from workers import upkeep

    jobs.rescue()
    jobs.wake_workers()
    upkeep.sweep()
