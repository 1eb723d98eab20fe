"""Jobs that come round by themselves."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from projects import deletion, jobs
from projects.documents import issuing
from projects.mail import outbox
from projects.models import Job
from projects.progress import Progress

EVERY = {Job.Kind.PURGE: timedelta(hours=1), Job.Kind.REPORTS: timedelta(minutes=15)}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def plan() -> None:
    """Schedule each one's next turn. Turns that were missed while stopped are made up for once."""
    now = timezone.now()
    for kind, period in EVERY.items():
        if kind != Job.Kind.REPORTS or issuing.schedules().exists():
            jobs.schedule(kind, now + period - (now - _EPOCH) % period)


def purge(job: Job, progress: Progress) -> str:
    deletion.purge()
    outbox.purge()
    Job.objects.filter(project=None, finished_at__lt=timezone.now() - deletion.KEPT).delete()
    return "Done."


def mail_reports(job: Job, progress: Progress) -> str:
    every = list(issuing.schedules())
    for done, schedule in enumerate(every):
        progress(done / len(every), "Making reports")
        issuing.mail_due(schedule)
    return "Done."
