"""Runs of every project that the user can see, and what transfer gains between their tunnels."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from frontend.pages.base import asked, button, paged, tunnel_of, user_of
from projects.accounts import access
from projects.models import Job, Project, Result, Role, Run, Task, Tunnel, User
from workers.runs import comparison, gains, registry
from workers.runs.start import start_run

MOST_CHOSEN = 6
# A cell is shaded by which of these its gain has passed.
_STEPS = (-0.0005, 0.02, 0.1, 0.2)


class FilterForm(forms.Form):
    project = forms.IntegerField(min_value=1, max_value=2**53)
    tunnel = forms.IntegerField(min_value=1, max_value=2**53)
    task = forms.ChoiceField(choices=registry.choices())
    method = forms.CharField()


@require_safe
def compare(request: HttpRequest) -> HttpResponse:
    user, filters = user_of(request), asked(request, FilterForm)
    page = paged(request, comparison.results(user, **filters).values_list("run", flat=True), 20)
    chosen = chosen_results(request)
    methods = comparison.results(user).order_by("method").values_list("method", flat=True)
    context = {
        "page": page,
        "rows": comparison.rows(list(page), user),
        "filters": filters,
        "projects": access.visible(Project.objects.only("name"), user),
        "tunnels": access.visible(
            Tunnel.objects.select_related("project").only("name", "project__name"), user
        ),
        "tasks": registry.choices(),
        "methods": methods.distinct(),
        "chosen": chosen,
        "ticked": (ticked := _ticked(request)),
        "ticked_elsewhere": [pk for pk in ticked if pk not in set(page)],
        "most_chosen": MOST_CHOSEN,
        "alike": len({(result.run.tunnel_id, result.scored_on) for result in chosen}) == 1,
        "differences": comparison.differences(chosen),
        "heat": _heat_map(user),
        "job": access.visible(
            Job.objects.filter(kind=Job.Kind.GAINS, status__in=Job.OPEN), user
        ).first(),
    }
    return render(request, "compare.html", context)


def _ticked(request: HttpRequest) -> list[int]:
    return sorted({int(pk) for pk in request.GET.getlist("run") if pk.isdecimal() and len(pk) < 16})


def chosen_results(request: HttpRequest) -> list[Result]:
    found = comparison.results(user_of(request)).filter(run__in=_ticked(request))
    found = found.select_related("run__tunnel__project")
    return list(found.defer(*Result.BLOBS, "report").order_by("run_id")[:MOST_CHOSEN])


def _heat_map(user: User) -> dict[str, Any]:
    """Sources and targets are in one order: by project and name, and then those that only give."""
    measured = list(gains.measured(user))
    editable = set(access.projects_of(user, Role.EDITOR).values_list("project", flat=True))
    names = comparison.present_names(user, [each.knowledge_id for each in measured])
    targets = sorted(
        {each.tunnel for each in measured}, key=lambda t: (t.project.name, t.name, t.pk)
    )
    places = {target.pk: place for place, target in enumerate(targets)}
    rows: dict[object, dict[str, Any]] = {}
    for each in sorted(measured, key=lambda each: each.knowledge_id):
        source = each.knowledge
        name, project = names.get(source.pk, source.name), source.project.name
        order = places.get(source.source_id or 0, len(targets)), project, name
        row = rows.setdefault(
            source.source_id or (source.pk,),
            {"name": name, "project": project, "order": order, "cells": [None] * len(targets)},
        )
        row["cells"][places[each.tunnel_id]] = {
            "of": each,
            "text": _signed(100 * (each.gain or 0), "%"),
            "saved": each.saved is not None and _signed(each.saved, "kN·m"),
            "shade": sum((each.gain or 0) > step for step in _STEPS),
            "may_start": each.tunnel.project_id in editable,
        }
    return {"targets": targets, "rows": sorted(rows.values(), key=lambda row: row["order"])}


def _signed(value: float, unit: str) -> str:
    return f"{value:+z,.1f}\N{NO-BREAK SPACE}{unit}".replace("-", "\N{MINUS SIGN}")


@button
def measure(request: HttpRequest) -> None:
    gains.start(user := user_of(request))
    if not access.visible(
        Job.objects.filter(kind=Job.Kind.GAINS, status__in=Job.OPEN), user
    ).exists():
        messages.info(
            request,
            "Nothing to measure yet. This takes two tunnels that you may edit, "
            "one with a torque run, in one project or joined by a share.",
        )


@button
def transfer(request: HttpRequest, pk: int, knowledge: int) -> Run:
    tunnel = tunnel_of(request, pk, Role.EDITOR)
    return start_run(tunnel, Task.TORQUE, user_of(request), knowledge=[knowledge])
