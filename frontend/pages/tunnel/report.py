"""The daily or weekly report, to print."""

from datetime import date, datetime, timedelta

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
from projects.reports import explorer
from projects.reports.progress import By, Period, Progress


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
    alerts = tunnel.alerts.filter(
        opened_at__range=[
            datetime.fromtimestamp(period[edge], tunnel.zone) for edge in ("start", "end")
        ]
    )
    return show(
        request,
        "tunnel/report.html",
        tunnel,
        "report",
        period=period,
        state=drive.standing(period),
        periods=table_of(tunnel, parts, part),
        alerts=alerts.order_by("pk")[:12],
        alert_count=alerts.count(),
        by=by,
        part=part,
        **_ground(tunnel, period),
        first=first,
        last=last,
        earlier=_if(period["start"] > drive.drive.start, first - timedelta(days=1)),
        later=_if(period["end"] < drive.end, last + timedelta(days=1)),
    )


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
