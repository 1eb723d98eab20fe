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
_STEPS = (-0.02, 0.02, 0.1, 0.2)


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
        "rows": comparison.rows(list(page)),
        "filters": filters,
        "projects": access.visible(Project.objects.only("name"), user),
        "tunnels": access.visible(Tunnel.objects.only("name"), user),
        "tasks": registry.choices(),
        "methods": methods.distinct(),
        "chosen": chosen,
        "chosen_ids": [result.pk for result in chosen],
        "alike": len({(result.run.tunnel_id, result.scored_on) for result in chosen}) == 1,
        "differences": comparison.differences(chosen),
        "heat": _heat_map(user),
        "job": access.visible(
            Job.objects.filter(kind=Job.Kind.GAINS, status__in=Job.OPEN), user
        ).first(),
    }
    return render(request, "compare.html", context)


def chosen_results(request: HttpRequest) -> list[Result]:
    ids = [int(pk) for pk in request.GET.getlist("run") if pk.isdecimal() and len(pk) < 16]
    found = comparison.results(user_of(request)).filter(run__in=ids).select_related("run__tunnel")
    return list(found.defer(*Result.BLOBS, "report").order_by("run_id")[:MOST_CHOSEN])


def _heat_map(user: User) -> dict[str, Any]:
    measured = list(gains.measured(user))
    editable = set(access.projects_of(user, Role.EDITOR).values_list("project", flat=True))
    targets = list(dict.fromkeys(each.tunnel for each in measured))
    rows: dict[object, dict[str, Any]] = {}
    for each in measured:
        source = each.knowledge
        row = rows.setdefault(
            source.source_id or (source.pk,), {"name": source.name, "cells": [None] * len(targets)}
        )
        row["cells"][targets.index(each.tunnel)] = {
            "of": each,
            "shade": sum((each.gain or 0) > step for step in _STEPS),
            "may_start": each.tunnel.project_id in editable,
        }
    return {"targets": targets, "rows": list(rows.values())}


@button
def measure(request: HttpRequest) -> None:
    if not gains.start(user_of(request)):
        messages.info(
            request,
            "Nothing to measure yet. This takes two tunnels that you may edit, "
            "one with a torque run, in one project or joined by a share.",
        )


@button
def transfer(request: HttpRequest, pk: int, knowledge: int) -> Run:
    tunnel = tunnel_of(request, pk, Role.EDITOR)
    return start_run(tunnel, Task.TORQUE, user_of(request), knowledge=[knowledge])
