"""Alerts: one for each episode, acknowledged with a note, and mailed to those who ask."""

import logging
from datetime import timedelta
from smtplib import SMTPException

from django.conf import settings
from django.core.mail import send_mass_mail
from django.db import transaction
from django.db.models import DateTimeField, Exists, ExpressionWrapper, F, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from projects import audit
from projects.models import Alert, Tunnel, User

# A cause that comes back sooner than this is the same episode.
RELAPSE = timedelta(minutes=30)
_MAIL_TRIED_FOR = timedelta(days=1)

logger = logging.getLogger(__name__)


def begin(tunnel: Tunnel, kind: str, cause: str, message: str, mail: bool) -> None:
    """Does nothing while the episode lasts."""
    episodes = tunnel.alerts.filter(kind=kind, cause=cause)
    lately = Q(ended_at=None) | Q(ended_at__gt=timezone.now() - RELAPSE)
    if (alert := episodes.filter(lately).first()) is None:
        episodes.get_or_create(
            tunnel=tunnel,
            kind=kind,
            cause=cause,
            ended_at=None,
            defaults={"message": message, "mail_due": mail},
        )
    elif alert.ended_at:
        episodes.filter(pk=alert.pk).update(ended_at=None)


def end_others(tunnel: Tunnel, lasting: set[tuple[str, str]]) -> None:
    """End every episode but these, given as kind and cause."""
    ongoing = tunnel.alerts.filter(ended_at=None).values_list("pk", "kind", "cause")
    if over := [pk for pk, kind, cause in ongoing if (kind, cause) not in lasting]:
        tunnel.alerts.filter(pk__in=over).update(ended_at=timezone.now())


@transaction.atomic
def acknowledge(alert: Alert, by: User, note: str) -> None:
    alert.acknowledged_at, alert.acknowledged_by, alert.note = timezone.now(), by.email, note
    alert.save(update_fields=["acknowledged_at", "acknowledged_by", "note"])
    audit.record(alert.tunnel.project_id, by, f"Acknowledged “{alert}” in {alert.tunnel}: {note}")


def find_silent_feeds() -> None:
    due = ExpressionWrapper(
        F("fed_at") + F("silence_minutes") * timedelta(minutes=1), DateTimeField()
    )
    told = Alert.objects.filter(tunnel=OuterRef("pk"), kind=Alert.Kind.SILENCE, ended_at=None)
    fed = Tunnel.objects.filter(~Exists(told), deleted_at=None, project__deleted_at=None)
    for tunnel in fed.alias(due=due).filter(due__lt=timezone.now()):
        since = f"{timezone.localtime(tunnel.fed_at, tunnel.zone):%-d %b %Y, %H:%M}"
        begin(tunnel, Alert.Kind.SILENCE, "", f"No rows have been sent since {since}.", mail=True)


@transaction.atomic
def send_due_mail() -> None:
    """Mail that cannot be sent is tried again by the next sweep."""
    due = Alert.objects.filter(mail_due=True).select_for_update(skip_locked=True, of=["self"])
    for alert in due.select_related("tunnel__project").order_by("pk")[:20]:
        try:
            if timezone.now() - alert.opened_at < _MAIL_TRIED_FOR:
                _mail(alert)
        except (SMTPException, OSError) as error:
            logger.warning("Mail could not be sent: %s", error, extra={"alert": alert.pk})
            return
        Alert.objects.filter(pk=alert.pk).update(mail_due=False)


def _mail(alert: Alert) -> None:
    tunnel = alert.tunnel
    subject = " ".join(f"[Cutterhead] {tunnel}: {alert}".split())
    link = settings.CUTTERHEAD_URL + reverse("alerts", args=[tunnel.pk])
    body = f"{tunnel}, in {tunnel.project}\n\n{alert.message}\n\n{link}\n"
    asked = tunnel.project.memberships.filter(alerts_by_mail=True, user__is_active=True)
    send_mass_mail(
        (subject, body, None, [to]) for to in asked.values_list("user__email", flat=True)
    )
