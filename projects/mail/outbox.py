"""All mail waits here, a row for each recipient, so no request or alert waits for a mail server."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from projects import jobs
from projects.models import IssuedReport, Mail, Project, User

NOT_SET_UP = "This installation sends no e-mail."
KEPT = timedelta(days=30)


def is_set_up() -> bool:
    """Mail to the console would put its links in the log, so that counts as none."""
    return settings.MAILERS["default"]["BACKEND"].split(".")[-2] not in ("console", "dummy")


def add(
    user: User,
    kind: Mail.Kind,
    subject: str,
    text: str,
    path: str,
    project: Project | None = None,
    report: IssuedReport | None = None,
) -> Mail:
    """A blank `path` stands for the link that sets the user's password."""
    mail = Mail(user=user, kind=kind, text=text, path=path, project=project, report=report)
    mail.subject = " ".join(subject.split())
    if is_set_up():
        transaction.on_commit(call_sender)
    else:
        mail.status, mail.error = Mail.Status.FAILED, NOT_SET_UP
    mail.save()
    return mail


def call_sender() -> None:
    jobs.send("send_mail", jobs.SHORT)


def due() -> QuerySet[Mail]:
    return Mail.objects.filter(status=Mail.Status.WAITING, due_at__lte=timezone.now())


def undelivered(project: Project) -> QuerySet[Mail]:
    """Given up, or waiting after an attempt that failed."""
    return project.mail.exclude(error="").select_related("user")


def purge() -> None:
    Mail.objects.filter(created_at__lt=timezone.now() - KEPT).delete()
