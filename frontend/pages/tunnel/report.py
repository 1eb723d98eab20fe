"""The daily or weekly report, to print."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.pages.base import (
    asked,
    show,
    tunnel_of,
)
from frontend.pages.tunnel.periods import PeriodForm, table_of
from projects.ground import Ground
from projects.models import Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import explorer, limits
from projects.reports.progress import By, Period, Progress

_LISTED = 12


@require_safe
def report(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, chosen = tunnel_of(request, pk), asked(request, PeriodForm)
    drive, weekly = Progress(tunnel), chosen["by"] == "week"
    by: By = "week" if weekly else "day"
    if not (found := drive.periods(by, 1, chosen["until"])):
        return show(
            request,
            "tunnel/report.html",
            tunnel,
            "report",
            by=by,
            timed=drive.timed,
        )
    [period], calendar = found, drive.calendar
    first, last = (calendar.day_of(at) for at in (period["start"], period["end"] - 1))
    part: By = "day" if weekly else "shift"
    parts = drive.periods(part, 7, last)
    parts = [each for each in parts if each["start"] >= period["start"]]
    return show(
        request,
        "tunnel/report.html",
        tunnel,
        "report",
        period=period,
        state=drive.standing(period),
        periods=table_of(tunnel, parts, part),
        **_alerts(tunnel, period),
        by=by,
        part=part,
        **_ground(tunnel, period),
        first=first,
        last=last,
        earlier=_if(period["start"] > drive.drive.start, first - timedelta(days=1)),
        later=_if(period["end"] < drive.end, last + timedelta(days=1)),
    )


def _alerts(tunnel: Tunnel, period: Period) -> dict[str, Any]:
    """Episodes go by the rows' own time, whenever those were sent."""
    start, end = period["start"], period["end"]
    found = limits.listing(tunnel, start, end)
    order = np.lexsort([-np.nan_to_num(found.table["seconds"]), -found.table["red"]])
    opened = Q(last=None, opened_at__range=[datetime.fromtimestamp(at, UTC) for at in (start, end)])
    lately = tunnel.alerts.filter(opened | Q(last__gte=start), withdrawn=False).order_by("pk")
    alerts = [
        alert
        for alert in lately.prefetch_related("acknowledgements")
        if any(a < end and b >= start for a, b in alert.spans or [[alert.last or start] * 2])
    ]
    return {
        "episodes": found.only(np.sort(order[:_LISTED])).records(),
        "episode_count": len(order),
        "warnings": [alert for alert in alerts if not alert.spans][:_LISTED],
        "notes": [a for alert in alerts for a in alert.acknowledgements.all() if a.note][:_LISTED],
    }


def _ground(tunnel: Tunnel, period: Period) -> dict[str, list[str]]:
    ground = Ground(tunnel)
    if not ground.classes:
        return {}
    places = [name for name in LABELLED_BY if name in tunnel.columns]
    rows = explorer.view(tunnel, places, "time", period["start"], period["end"] - 1).high
    met = set(ground.mapped(rows).tolist())
    return {
        "mapped": [n for k, n in enumerate(ground.classes) if k in met],
        "classes": ground.classes,
    }


def _if(wanted: bool, day: date) -> str | None:
    return day.isoformat() if wanted else None
