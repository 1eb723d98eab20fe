"""The figures that pages fetch once they are shown."""

from collections.abc import Callable

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from frontend.charts import explorer, ground, limits, plans, progress, section, torque, whatif
from frontend.charts.figure import Chart
from frontend.pages.base import asked, tunnel_of, user_of
from frontend.pages.planning.plans import plan_of
from frontend.pages.runs.compare import chosen_results
from frontend.pages.tunnel import ring_sheet
from frontend.pages.tunnel.periods import PeriodForm
from frontend.pages.tunnel.places import typed_range
from frontend.pages.tunnel.stops import chosen_days
from projects.accounts import access
from projects.columns import as_records, take
from projects.errors import Refusal
from projects.models import Result, Task, Tunnel
from projects.reports.explorer import axes
from projects.reports.progress import Progress


class OptionsForm(forms.Form):
    quantity = forms.ChoiceField(choices=list(whatif.QUANTITIES.items()), initial="torque")
    of = forms.IntegerField(initial=0)


@gzip_page
@require_safe
def of_tunnel(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    tunnel, period = tunnel_of(request, pk), asked(request, PeriodForm)
    return _drawn(
        name,
        {
            "metres": lambda: progress.metres(tunnel, **period),
            "hours": lambda: progress.hours(tunnel, **period),
            "causes": lambda: progress.causes(chosen_days(request, Progress(tunnel))[0]),
            "energy": lambda: progress.energy(tunnel, **period),
            "plan": lambda: progress.against_plan(tunnel),
            "torque": lambda: torque.now(tunnel),
            "what-if": lambda: whatif.what_if(tunnel, asked(request, OptionsForm)["quantity"]),
            "section": lambda: section.current(tunnel),
            "channels": lambda: _channels(request, tunnel),
            "ring": lambda: _ring(request, tunnel),
            "grid": lambda: limits.grid(tunnel),
            "track": lambda: limits.track(tunnel),
        },
    )


@gzip_page
@require_safe
def of_run(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    results = Result.objects.defer(*Result.BLOBS).select_related("run__tunnel__machine")
    result = access.fetch(results, user_of(request), pk)
    charts: dict[str, dict[str, Callable[[], Chart]]] = {
        Task.TORQUE: {
            "replay": lambda: torque.replay(result),
            "modes": lambda: torque.modes(result),
            "horizons": lambda: torque.horizons(result),
            "learning": lambda: torque.learning(result),
        },
        Task.TORQUE_STUDY: {
            "sweep": lambda: torque.sweep(result, asked(request, OptionsForm)["of"]),
        },
        Task.GROUND: {
            "section": lambda: section.long_section(result.run.tunnel, result),
            "tuning": lambda: ground.tuning(result),
            "importance": lambda: ground.importance(result),
            "beeswarm": lambda: ground.beeswarm(result, asked(request, OptionsForm)["of"]),
            "correlation": lambda: ground.correlation(result),
            "calibration": lambda: ground.calibration(result),
        },
    }
    return _drawn(name, charts[result.run.task])


@gzip_page
@require_safe
def of_plan(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    plan = plan_of(request, pk)
    return _drawn(name, {"line": lambda: plans.along_the_line(plan)})


@gzip_page
@require_safe
def overlay(request: HttpRequest) -> HttpResponse:
    chosen = chosen_results(request)
    tunnels, tasks = {r.run.tunnel_id for r in chosen}, {r.run.task for r in chosen}
    if len(tunnels) != 1 or tasks != {Task.TORQUE}:
        return JsonResponse({"nothing": "Predictions are overlaid for torque runs of one tunnel."})
    return _drawn("overlay", {"overlay": lambda: torque.overlay(chosen)})


def _drawn(name: str, charts: dict[str, Callable[[], Chart]]) -> HttpResponse:
    if name not in charts:
        raise Http404
    try:
        return HttpResponse(charts[name]().to_json(), content_type="application/json")
    except Refusal as refusal:
        return JsonResponse({"nothing": str(refusal)})


def _channels(request: HttpRequest, tunnel: Tunnel) -> Chart:
    axis = request.GET.get("axis") or axes(tunnel)[0]
    start, end = typed_range(tunnel, axis, *(request.GET.get(key, "") for key in ("start", "end")))
    names = list(dict.fromkeys(request.GET.getlist("channel")))
    return explorer.channels(tunnel, names, axis, start, end, "overlay" in request.GET)


def _ring(request: HttpRequest, tunnel: Tunnel) -> Chart:
    table, at = ring_sheet.locate(tunnel, **asked(request, ring_sheet.RingForm))
    [ring] = as_records(take(table, slice(at, at + 1)))
    return explorer.of_ring(tunnel, ring_sheet.channels(request, tunnel), ring)
