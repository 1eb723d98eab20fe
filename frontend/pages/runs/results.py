"""What a run found."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from frontend.pages.base import (
    asked,
    button,
    show,
    user_of,
)
from projects import retirement, sharing
from projects.accounts import access
from projects.errors import Refusal
from projects.models import Job, Role, Run
from workers.ground import settings as ground
from workers.runs import findings, results
from workers.runs.registry import TASKS
from workers.serving import live

RULES = {
    "fused": "With mapping",
    "machine": "Machine data alone",
    "last_mapped": "Last mapped class",
    "commonest": "Commonest class",
}


class PlaceForm(forms.Form):
    place = forms.FloatField()


@require_safe
def run(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Run.objects.select_related("job", "tunnel__project"), user_of(request), pk)
    result, tunnel = results.of(found), found.tunnel
    context: dict[str, Any] = {"run": found, "result": result, "job": found.job}
    if result:
        gone = sharing.withdrawn(tunnel, result.sources)
        context |= {
            "report": TASKS[found.task].worded(result.report),
            "sources": {
                n: each | {"withdrawn": each["id"] in gone} for n, each in enumerate(result.sources)
            },
            "leaves_model": bool(TASKS[found.task].serving),
            "outdated": retirement.REASONS.get(live.outdated(result) or ""),
            "is_live": found.live_models.exists(),
            "job": tunnel.jobs.filter(
                kind=Job.Kind.GO_LIVE, status__in=Job.OPEN, arguments__run=pk
            ).first(),
            "axis": findings.axis_of(tunnel),
            "models": ground.MODELS,
            "rules": RULES,
            "baselines": list(RULES)[2:],
        }
    template = [f"runs/{found.task}.html"] * bool(result) + ["runs/run.html"]
    return show(request, template, tunnel, TASKS[found.task].tab, **context)


@require_safe
def explanation(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Run, user_of(request), pk)
    try:
        sentences = findings.explanation(found, place=asked(request, PlaceForm)["place"])
    except Refusal as refusal:
        sentences = [str(refusal)]
    return render(request, "parts/sentences.html", {"sentences": sentences})


@button
def go_live(request: HttpRequest, pk: int) -> Run:
    user = user_of(request)
    live.request_live(found := access.fetch(Run, user, pk, Role.EDITOR), user)
    return found
