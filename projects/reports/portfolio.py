"""Every tunnel that a user can see, in a line each, the worst first."""

import time
from datetime import date
from typing import TypedDict, cast

from django.db.models import Count, Q

from projects.accounts import access
from projects.drive.ground_ahead import Ahead
from projects.models import Summary, Tunnel, User
from projects.reports.days import Days
from projects.reports.progress import Progress, Standing
from projects.reports.time_use import Row, Use


class Line(TypedDict):
    tunnel: int
    name: str
    project: int
    project_name: str
    rows: int
    standing: Standing
    data_age: float | None  # seconds
    ground_ahead: list[Ahead]
    open_alerts: int


class TimeUse(Row):
    tunnel: int
    project_name: str


def lines(user: User, project: int | None = None) -> list[Line]:
    tunnels = (
        access.visible(Tunnel.objects.filter(**{"project": project} if project else {}), user)
        .select_related("project", "machine", "summary")
        .defer("mapping", "columns", "ground_spellings")
    )
    unread = access.visible(Tunnel.objects.order_by(), user).annotate(
        open=Count("alerts", Q(alerts__acknowledged_at=None, alerts__withdrawn=False))
    )
    counts = dict(unread.values_list("pk", "open"))
    return sorted((line(tunnel, counts.get(tunnel.pk, 0)) for tunnel in tunnels), key=_urgency)


def line(tunnel: Tunnel, open_alerts: int, standing: Standing | None = None) -> Line:
    summary = getattr(tunnel, "summary", None) or Summary()
    standing = standing or summary.standing or Progress(tunnel).standing()
    latest = standing["time"] or (tunnel.fed_at.timestamp() if tunnel.fed_at else None)
    return Line(
        tunnel=tunnel.pk,
        name=tunnel.name,
        project=tunnel.project_id,
        project_name=tunnel.project.name,
        rows=tunnel.row_count,
        standing=standing,
        data_age=None if latest is None else time.time() - latest,
        ground_ahead=summary.ground_ahead,
        open_alerts=open_alerts,
    )


def time_use(user: User, first: date | None = None, last: date | None = None) -> list[TimeUse]:
    """Each tunnel whose logs account for some of the time from one working day to another."""
    found = []
    for tunnel in access.visible(Tunnel.objects.select_related("project", "machine"), user):
        total = Days.of(tunnel, first, last).total
        if total and total["boring_hours"] is not None:
            names = {"tunnel": tunnel.pk, "name": tunnel.name, "project_name": tunnel.project.name}
            used = {name: total.get(name) for name in ("metres", *Use.__annotations__)}
            found.append(cast(TimeUse, names | used))
    return found


def _urgency(of: Line) -> tuple[float, ...]:
    """Open alerts, then days behind plan, then torque against the limit. Empty ones last."""
    standing = of["standing"]
    behind = min(standing["days_ahead"] or 0, 0)
    return -of["open_alerts"], behind, -(standing["share_of_limit"] or 0), not of["rows"]
