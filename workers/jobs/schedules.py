"""Jobs that come round by themselves."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from projects import deletion, jobs
from projects.mail import outbox
from projects.models import Job
from projects.progress import Progress

EVERY = {Job.Kind.PURGE: timedelta(hours=1)}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def plan() -> None:
    """Schedule each one's next turn. Turns that were missed while stopped are made up for once."""
    now = timezone.now()
    for kind, period in EVERY.items():
        jobs.schedule(kind, now + period - (now - _EPOCH) % period)


def purge(job: Job, progress: Progress) -> str:
    deletion.purge()
    outbox.purge()
    Job.objects.filter(project=None, finished_at__lt=timezone.now() - deletion.KEPT).delete()
    return "Done."
