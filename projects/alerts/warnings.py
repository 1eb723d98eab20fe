"""Alerts that no limit raises: what the live models make of the latest rows, and a silent feed."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import DateTimeField, Exists, ExpressionWrapper, F, OuterRef, Q
from django.utils import timezone

from projects.alerts import notices
from projects.models import Alert, Summary, Tunnel


class Finding(NamedTuple):
    kind: str
    cause: str
    begins: str | None  # the message, if this is enough to raise an alert
    lasts: bool


@transaction.atomic
def update(tunnel: Tunnel, findings: Iterable[Finding]) -> None:
    """A warning that is not among the findings has ended."""
    Summary.objects.filter(tunnel=tunnel).select_for_update().first()
    now, reach = notices.latest_position(tunnel), notices.RELAPSE[tunnel.axis]
    lately = Q(ended_at=None) | Q(last__range=(now - reach, now + reach))
    recent = tunnel.alerts.filter(lately).exclude(kind__in=Alert.OF_EPISODES).order_by("pk")
    latest = {(alert.kind, alert.cause): alert for alert in recent}
    raised = []
    for kind, cause, message, lasts in findings:
        alert = latest.pop((kind, cause), None)
        if alert is None and message:
            raised.append(tunnel.alerts.create(kind=kind, cause=cause, message=message, last=now))
        elif alert and (message or (lasts and not alert.ended_at)):
            alert.message, alert.last, alert.ended_at = message or alert.message, now, None
            alert.save(update_fields=["message", "last", "ended_at"])
        elif alert:
            latest[kind, cause] = alert
    if over := [alert.pk for alert in latest.values() if not alert.ended_at]:
        tunnel.alerts.filter(pk__in=over).update(ended_at=timezone.now())
    notices.mail(tunnel, [(alert, ()) for alert in raised])


def silence(tunnel: Tunnel) -> Finding:
    allowed = timedelta(minutes=tunnel.silence_minutes)
    silent = tunnel.fed_at is not None and timezone.now() - tunnel.fed_at > allowed
    return Finding(Alert.Kind.SILENCE, "", None, silent)


def find_silent_feeds() -> None:
    due = ExpressionWrapper(
        F("fed_at") + F("silence_minutes") * timedelta(minutes=1), DateTimeField()
    )
    lasting = {"kind": Alert.Kind.SILENCE, "ended_at": None}
    told = Alert.objects.filter(tunnel=OuterRef("pk"), **lasting)
    fed = Tunnel.objects.filter(~Exists(told), deleted_at=None, project__deleted_at=None)
    for tunnel in fed.alias(due=due).filter(due__lt=timezone.now()):
        since = f"{timezone.localtime(tunnel.fed_at, tunnel.zone):%-d %b %Y, %H:%M}"
        said = {"message": f"No rows have been sent since {since}."}
        with transaction.atomic():
            alert, new = tunnel.alerts.get_or_create(tunnel=tunnel, defaults=said, **lasting)
            notices.mail(tunnel, [(alert, ())] * new)
