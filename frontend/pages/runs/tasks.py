"""The Torque and Ground pages: what the live model says, and starting another run."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.charts.whatif import QUANTITIES
from frontend.pages.base import needed, paged, posted, show, submit, tunnel_of, user_of
from frontend.pages.runs.forms import RunForm
from frontend.pages.tunnel import zones
from projects import retirement
from projects.ground import Ground
from projects.models import Job, Result, Task, Tunnel
from workers.runs import findings
from workers.runs.registry import TASKS
from workers.runs.start import start_run
from workers.serving import predictions


def torque(request: HttpRequest, pk: int) -> HttpResponse:
    def said(tunnel: Tunnel) -> dict[str, Any]:
        return {"now": predictions.forecast_if_any(tunnel), "quantities": QUANTITIES}

    task = Task.TORQUE_STUDY if "study" in request.POST else Task.TORQUE
    return _page(request, pk, Task.TORQUE, task, said)


def ground(request: HttpRequest, pk: int) -> HttpResponse:
    def said(tunnel: Tunnel) -> dict[str, Any]:
        labels = Ground(tunnel)
        ahead = predictions.ground_ahead_if_any(labels)
        return {
            "classes": labels.classes,
            "ahead": ahead,
            "change": next((each for each in ahead if each["label"] != ahead[0]["label"]), None),
            "axis": findings.axis_of(tunnel),
            **zones.at_the_face(tunnel),
        }

    return _page(request, pk, Task.GROUND, Task.GROUND, said)


def _page(
    request: HttpRequest,
    pk: int,
    task: str,
    to_start: str,
    said: Callable[[Tunnel], dict[str, Any]],
) -> HttpResponse:
    tunnel = tunnel_of(request, pk, needed(request))
    form = RunForm(tunnel, task, **posted(request))
    if run := submit(
        form, lambda _: start_run(tunnel, to_start, user_of(request), **form.settings())
    ):
        return redirect(run)
    here = [name for name, each in TASKS.items() if each.tab == task]
    runs = tunnel.runs.filter(task__in=here).select_related("job", "result")
    large = [f"result__{name}" for name in (*Result.BLOBS, "report")]
    return show(
        request,
        f"tunnel/{task}.html",
        tunnel,
        task,
        form=form,
        job=tunnel.jobs.filter(run__task__in=here, status__in=Job.OPEN).last(),
        page=paged(request, runs.defer(*large), 10),
        live_run=tunnel.live_models.filter(task=task).values_list("run", flat=True).first(),
        **said(tunnel),
        retired=retirement.notice(tunnel, task),
    )
