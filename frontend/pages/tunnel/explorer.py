"""Any channels along the drive, and the deviations from its line."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from frontend.pages.base import needed, posted, show, submit, tunnel_of, user_of
from projects import changes, second_bore
from projects.models import Level, Threshold
from projects.reports import explorer, steering

_AT_FIRST = ("torque", "thrust", "advance_speed")


@require_safe
def explore(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    names, axes = explorer.channels(tunnel), explorer.axes(tunnel)
    axis = "chainage" if "overlay" in request.GET else request.GET.get("axis")
    chosen = [name for name in request.GET.getlist("channel") if name in names]
    chosen = chosen or [name for name in _AT_FIRST if name in names] or names[:2]
    chosen = list(dict.fromkeys(chosen))
    chosen, dropped = chosen[: explorer.MOST_CHANNELS], chosen[explorer.MOST_CHANNELS :]
    first = [
        name
        for name in names
        if tunnel.unit(name) or tunnel.tag(name) or name in (*chosen, *tunnel.formula_units)
    ]
    return show(
        request,
        "tunnel/explorer.html",
        tunnel,
        "explorer",
        first=first,
        rest=[name for name in names if name not in first],
        chosen=chosen,
        dropped=[tunnel.label(name) for name in dropped],
        axes=axes,
        axis=axis if axis in axes else axes[0],
        first_bore="chainage" in axes and second_bore.first_bore(tunnel),
        most=explorer.MOST_CHANNELS,
    )


class ToleranceForm(forms.Form):
    tolerance = forms.FloatField(label="Tolerance either way (mm)", min_value=1, max_value=10_000)
    level = forms.ChoiceField(choices=Level.choices, initial=Level.RED)


def steer(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, form = tunnel_of(request, pk, needed(request)), ToleranceForm(**posted(request))
    names = steering.columns(tunnel)

    @transaction.atomic
    def add(typed: dict[str, Any]) -> list[Threshold]:
        band = {"above": typed["tolerance"], "below": -typed["tolerance"], "level": typed["level"]}
        limits = (Threshold(tunnel=tunnel, column=n, while_boring=False, **band) for n in names)
        return [changes.add(limit, user_of(request)) for limit in limits]

    if submit(form, add):
        return redirect("steering", pk)
    axes = explorer.axes(tunnel)
    return show(
        request,
        "tunnel/steering.html",
        tunnel,
        "steering",
        names=names,
        deviations=steering.deviations(tunnel),
        axis=next((axis for axis in ("ring", "chainage") if axis in axes), axes[0]),
        form=form,
    )
