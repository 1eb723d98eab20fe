"""A tunnel's overview, and the part of it that keeps itself current."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from frontend.pages.base import (
    asked,
    show,
    tunnel_of,
)
from frontend.pages.tunnel.periods import PERIODS, PeriodForm, table_of
from projects.models import Alert, Job, Task, Tunnel
from projects.reports import portfolio
from projects.reports.progress import Progress
from workers.serving import predictions


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    drive = Progress(tunnel)
    return show(
        request,
        "tunnel/overview.html",
        tunnel,
        "tunnel",
        timed=drive.timed,
        whole=drive.whole(),
        period_kinds=PERIODS,
        **_standing(request, tunnel, drive),
        **_latest(request, tunnel, drive),
    )


@require_safe
def now(request: HttpRequest, pk: int) -> HttpResponse:
    """The top of the page, and below it whatever has changed since the version `seen`."""
    tunnel = tunnel_of(request, pk)
    drive = Progress(tunnel)
    context = _standing(request, tunnel, drive)
    if request.GET.get("layout") != context["layout"]:
        return HttpResponseClientRefresh()
    if request.GET.get("seen") != context["version"]:
        context |= _latest(request, tunnel, drive)
    return show(request, "tunnel/now.html", tunnel, "tunnel", **context)


def _standing(request: HttpRequest, tunnel: Tunnel, drive: Progress) -> dict[str, Any]:
    live = dict(tunnel.live_models.values_list("task", "run"))
    open_jobs = tunnel.jobs.filter(status__in=Job.OPEN, parent=None).select_related("run")
    working = list(open_jobs.order_by("pk")[:3])
    learning = Task.TORQUE not in live and open_jobs.filter(run__task=Task.TORQUE).exists()
    return {
        "line": portfolio.line(tunnel, tunnel.alerts.filter(Alert.OPEN).count(), drive.standing()),
        "finish": drive.finish,
        "day": drive.last_day(),
        "doubts": sum(not jump.confirmed for jump in drive.account.jumps) if drive.account else 0,
        "live": live,
        "working": working,
        "learning": learning,
        "by": asked(request, PeriodForm)["by"],
        # When this changes, the page needs other parts, and is loaded again.
        "layout": f"{len(tunnel.columns)}-{len(live)}-{learning}",
        "version": f"{tunnel.revision}-{live.get(Task.TORQUE)}-{live.get(Task.GROUND)}",
    }


def _latest(request: HttpRequest, tunnel: Tunnel, drive: Progress) -> dict[str, Any]:
    by = asked(request, PeriodForm)["by"]
    return {
        "periods": table_of(tunnel, drive.periods(by, 7)[::-1], by),
        "now": predictions.forecast_if_any(tunnel),
    }
