"""Alerts: each episode is told of once, in an alert that stays true to it, and by mail."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from projects import audit
from projects.alerts import episodes, wording
from projects.alerts.limits import Limit, Watch
from projects.columns import Columns, Floats, Mask, length, take
from projects.drive import summaries
from projects.mail import outbox
from projects.models import Alert, Level, Mail, Summary, Tunnel, User
from projects.scans import kept

# A cause that is back this soon, in the rows' own time or whatever orders them, is a relapse.
RELAPSE = {"time": 1800.0, "chainage": 1.0, "ring": 0.5, "row": 30.0}
# A limit that names no duration raises no alert for less.
_BRIEF_SECONDS = 10
# Episodes that are found sooner than this after others are one backlog with them.
_BACKLOG = timedelta(minutes=1)
_DERIVED = ("message", "level", "column", "episodes", "episode_count", "withdrawn", "excess")
_KEPT_UP = (*_DERIVED, "spans", "last", "grown_at", "ended_at")


def latest_position(tunnel: Tunnel) -> float:
    account = summaries.account(tunnel)
    return float(account.stretches["last_position"][-1]) if account else 0.0


def update(tunnel: Tunnel, deadline: float) -> bool:
    """Call with the tunnel locked, after `summaries.update`. False if it needs another turn."""
    summary = Summary.objects.filter(tunnel=tunnel)
    [behind] = summary.select_for_update().values_list("alerts_behind_from", flat=True)
    watch = Watch(tunnel)
    finished, scanned = kept.update(tunnel, watch.scans, deadline)
    first = -math.inf if behind is None else min(behind, scanned)
    # Weak ground has no scan, so it is told of though nothing was scanned.
    if finished:
        mail(tunnel, _tell(watch, first))
    if (behind_now := math.inf if finished else first) != behind:
        summary.update(alerts_behind_from=behind_now)
    return finished


def _tell(watch: Watch, first: float) -> list[tuple[Alert, list[str]]]:
    """Brings the alerts from a position on up to date. Returns the new ones, with their lists."""
    tunnel, reach = watch.tunnel, RELAPSE[watch.tunnel.axis]
    earlier = defaultdict(list)
    by_ring = [limit.cause for limit in watch.limits if limit.typed.figure]
    recent = Q(last__gte=first - 2 * reach) | Q(ended_at=None) | Q(cause__in=by_ring)
    recent |= Q(kind=Alert.Kind.WEAK_GROUND)
    for alert in tunnel.alerts.filter(recent, kind__in=Alert.OF_EPISODES).select_for_update():
        earlier[alert.kind, alert.cause].append(alert)
    longest = max((limit.typed.seconds or 0 for limit in watch.limits), default=0)
    scanned = (each for (kind, _), each in earlier.items() if kind != Alert.Kind.WEAK_GROUND)
    starts = [alert.spans[0][0] for each in scanned for alert in each if alert.spans]
    calm = latest_position(tunnel) - reach / 3
    raised = []
    earliest = min([first - longest, *starts]) - reach
    for limit, found, _ in episodes.find(watch, watch.with_weak_ground, earliest):
        seconds = _BRIEF_SECONDS if limit.typed.seconds is None else 0
        found = take(found, episodes.lasts(found, seconds))
        alerts = [alert for alert in earlier[limit.kind, limit.cause] if alert.spans]
        earlier[limit.kind, limit.cause] = [
            a for a in earlier[limit.kind, limit.cause] if not a.spans
        ]
        before = [[getattr(alert, name) for name in _KEPT_UP] for alert in alerts]
        since = -math.inf if limit.typed.figure else first - reach
        if (untold := _join(limit, found, alerts, reach, since)).any():
            alerts.append(Alert(tunnel=tunnel, kind=limit.kind, cause=limit.cause))
            _extend(alerts[-1], take(found, untold), reach)
        for alert, former in zip(alerts, [*before, None], strict=False):
            _describe(alert, limit, take(found, _within(found, alert.spans)), calm)
            if former is None:
                alert.save()
                lines = [wording.sentence(limit, each) for each in alert.episodes]
                raised.append((alert, lines if len(lines) > 1 else []))
            elif former != [getattr(alert, name) for name in _KEPT_UP]:
                alert.save(update_fields=_KEPT_UP)
    if over := [alert.pk for each in earlier.values() for alert in each if not alert.ended_at]:
        tunnel.alerts.filter(pk__in=over).update(ended_at=timezone.now())
    return raised


def _join(limit: Limit, found: Columns, alerts: list[Alert], reach: float, since: float) -> Mask:
    """Gives relapses and the rest of a backlog to earlier alerts. Returns the episodes left."""
    if not length(found):
        return np.zeros(0, bool)
    told = np.zeros(length(found), bool)
    for alert in alerts:
        own = _within(found, alert.spans)
        told[own] = True
        # One that has grown stays this alert's, though its first rows are removed.
        _extend(alert, take(found, own), reach, grows=False)
    untold = ~told & (found["last"] >= since)
    series = np.r_[0, found["first"][1:] - found["last"][:-1] > reach].cumsum()
    excess, now = limit.excess(found["worst"]), timezone.now()
    for alert in alerts if untold.any() else ():
        joins = untold & np.isin(series, series[_within(found, alert.spans, reach)])
        if alert.acknowledged_at:
            joins &= excess <= 2 * alert.excess
        elif alert.grown_at and now - alert.grown_at < _BACKLOG:
            joins = untold
        if joins.any() and not alert.withdrawn:
            _extend(alert, take(found, joins), reach)
            untold = untold & ~joins
    return untold


def _within(found: Columns, spans: Sequence[Sequence[float]], reach: float = 0) -> np.ndarray:
    """The episodes that overlap any of these spans."""
    firsts, lasts = np.array(spans).T
    starts = np.maximum.accumulate(found["last"]).searchsorted(firsts - reach)
    ends = found["first"].searchsorted(lasts + reach, "right")
    return np.unique(np.concatenate([np.arange(*each) for each in zip(starts, ends, strict=True)]))


def _extend(alert: Alert, more: Columns, reach: float, grows: bool = True) -> None:
    spans: Floats = np.r_[np.reshape(alert.spans, (-1, 2)), np.c_[more["first"], more["last"]]]
    firsts, lasts = spans[spans[:, 0].argsort()].T
    lasts = np.maximum.accumulate(lasts)
    starts = np.flatnonzero(np.r_[True, firsts[1:] - lasts[:-1] > reach])
    alert.spans = np.c_[firsts[starts], lasts[np.r_[starts[1:] - 1, -1]]].tolist()
    alert.last = float(lasts[-1])
    if grows:
        alert.grown_at = timezone.now()


def _describe(alert: Alert, limit: Limit, found: Columns, calm: float) -> None:
    alert.column, alert.episode_count = limit.column, length(found)
    alert.episodes, alert.withdrawn = wording.listed(limit, found), not length(found)
    if alert.withdrawn:
        alert.message = wording.withdrawal(limit)
    else:
        alert.message = wording.message(limit, found)
        alert.level = Level.RED if limit.levels(found["worst"]).any() else Level.AMBER
        excess = float(limit.excess(found["worst"]).max())
        alert.excess = min(alert.excess, excess) if alert.acknowledged_at else excess
    lasting = bool((found["last"] >= calm).any())
    alert.ended_at = None if lasting else alert.ended_at or timezone.now()


@transaction.atomic
def acknowledge(alert: Alert, by: User, note: str) -> None:
    """An earlier acknowledgement stays as it is, and one that is sent again adds nothing."""
    now = timezone.now()
    Alert.objects.filter(pk=alert.pk, acknowledged_at=None).update(acknowledged_at=now)
    if not alert.acknowledgements.filter(by=by.email, note=note).exists():
        alert.acknowledgements.create(at=now, by=by.email, note=note)
        what = f"Acknowledged “{alert}” in {alert.tunnel}: {note}"
        audit.record(alert.tunnel.project_id, by, what)
    alert.refresh_from_db()


def mail(tunnel: Tunnel, raised: Sequence[tuple[Alert, Sequence[str]]]) -> None:
    """One mail for all these alerts, each with the lines that list its episodes."""
    if not raised:
        return
    project, path = tunnel.project, reverse("alerts", args=[tunnel.pk])
    parts = ["\n- ".join([alert.message, *lines]) for alert, lines in raised]
    subject = f"{tunnel}: {raised[0][0] if len(raised) == 1 else f'{len(raised)} alerts'}"
    text = "\n\n".join([f"{tunnel}, in {project}", *parts])
    asked = project.memberships.filter(alerts_by_mail=True, user__is_active=True)
    for member in asked.select_related("user"):
        outbox.add(member.user, Mail.Kind.ALERT, subject, text, path, project)
