"""Keeping a report as it was sent, by hand or on a schedule."""

import logging
from collections.abc import Iterator, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from projects import audit
from projects.documents import content, files, report
from projects.documents.periods import Covered
from projects.drive import site
from projects.errors import Busy
from projects.logs import quota
from projects.mail import outbox
from projects.models import IssuedReport, Mail, ReportSchedule, Tunnel, User
from projects.reports.progress import Progress

# Time for the period's last rows, causes and comments to arrive.
WAIT = timedelta(hours=1)
_MOST_MADE_UP = 7

logger = logging.getLogger(__name__)


def issue(
    tunnel: Tunnel,
    covered: Covered,
    sections: Sequence[str],
    by: User | None,
    schedule: ReportSchedule | None = None,
) -> IssuedReport:
    if not schedule:
        quota.check(tunnel.project_id)
    document, logo = report.document(tunnel, covered, sections), files.logo_of(tunnel.project_id)
    if not document["complete"]:
        raise Busy("The limits are being checked against the rows. Try again shortly.")
    document["note"] += f" Issued on {timezone.now().astimezone(tunnel.zone):%-d %b %Y, %H:%M}."
    issued = tunnel.issued_reports.create(
        **covered.key,
        sections=list(sections),
        title=document["title"],
        document=document,
        pdf=files.pdf(document, logo),
        xlsx=files.xlsx(document, logo),
        author=by,
        schedule=schedule,
    )
    audit.record(tunnel.project_id, by, f"Issued “{issued}” of {tunnel}")
    return issued


def changes(issued: IssuedReport) -> list[dict[str, str]] | None:
    """The figures that later data has changed. None while that cannot be told."""
    calendar = site.calendar(issued.tunnel)
    shift = min(issued.shift, calendar.shifts_a_day)
    covered = Covered.of(calendar, issued.period, issued.date, shift)
    now = report.document(issued.tunnel, covered, issued.sections)
    return content.differences(issued.document, now) if now["complete"] else None


def schedules() -> QuerySet[ReportSchedule]:
    return ReportSchedule.objects.filter(tunnel__deleted_at=None, tunnel__project__deleted_at=None)


def mail_due(schedule: ReportSchedule) -> None:
    """A period that fails is tried again at the next turn."""
    try:
        for covered in reversed(list(_due(schedule))):
            _mail(schedule, covered)
    except Busy:
        return
    except Exception:
        logger.exception("A report could not be made", extra={"tunnel": schedule.tunnel_id})


def _due(schedule: ReportSchedule) -> Iterator[Covered]:
    """The latest first: those that ended after the schedule was made, while the drive went on."""
    calendar, moment = site.calendar(schedule.tunnel), (timezone.now() - WAIT).timestamp()
    covered = Covered.at(calendar, schedule.period, moment)
    for _ in range(_MOST_MADE_UP):
        covered = covered.before
        sent = schedule.issued.filter(**covered.key).exists()
        if sent or covered.end <= schedule.created_at.timestamp():
            return
        drive = Progress(schedule.tunnel)
        begun = drive.timed and drive.drive.start < covered.end
        if begun and not (drive.finished and drive.end <= covered.start):
            yield covered


@transaction.atomic
def _mail(schedule: ReportSchedule, covered: Covered) -> None:
    """The report and its mail are stored together, and the database admits one for a period."""
    tunnel = schedule.tunnel
    issued = issue(tunnel, covered, schedule.sections, None, schedule)
    words = (f"{tunnel}: {issued}", issued.document["lead"], issued.get_absolute_url())
    for member in tunnel.project.memberships.select_related("user"):
        if member.user.email in schedule.recipients and member.user.is_active:
            outbox.add(member.user, Mail.Kind.REPORT, *words, tunnel.project, issued)
