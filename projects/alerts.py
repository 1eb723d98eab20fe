"""Alerts: one for each episode, acknowledged with a note, and mailed to those who ask."""

from datetime import timedelta

from django.db import transaction
from django.db.models import DateTimeField, Exists, ExpressionWrapper, F, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from projects import audit
from projects.mail import outbox
from projects.models import Alert, Mail, Tunnel, User

# A cause that comes back sooner than this is the same episode.
RELAPSE = timedelta(minutes=30)


@transaction.atomic
def begin(tunnel: Tunnel, kind: str, cause: str, message: str, mail: bool) -> None:
    """Does nothing while the episode lasts."""
    episodes = tunnel.alerts.filter(kind=kind, cause=cause)
    lately = Q(ended_at=None) | Q(ended_at__gt=timezone.now() - RELAPSE)
    if (alert := episodes.filter(lately).first()) is None:
        alert, new = episodes.get_or_create(
            tunnel=tunnel, kind=kind, cause=cause, ended_at=None, defaults={"message": message}
        )
        if new and mail:
            _mail(alert)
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


def _mail(alert: Alert) -> None:
    tunnel, project = alert.tunnel, alert.tunnel.project
    text, path = f"{tunnel}, in {project}\n\n{alert.message}", reverse("alerts", args=[tunnel.pk])
    asked = project.memberships.filter(alerts_by_mail=True, user__is_active=True)
    for member in asked.select_related("user"):
        outbox.add(member.user, Mail.Kind.ALERT, f"{tunnel}: {alert}", text, path, project)
