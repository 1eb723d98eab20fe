"""The ground as designed against the ground as mapped, and the rings behind each figure."""

import numpy as np
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from frontend.pages.base import asked, needed, one_of, paged, show, submit, tunnel_of, user_of
from projects import changes, deletion
from projects.claims.comparison import Comparison
from projects.columns import as_records, take
from projects.models import ContractRate, Tunnel
from projects.reports.reaches import WHOLE, Stretch


class StretchForm(forms.Form):
    axis = forms.ChoiceField(choices=[("chainage", "Chainage"), ("ring", "Ring")], label="By")
    start = forms.FloatField(required=False, label="From")
    end = forms.FloatField(required=False, label="To")


class RateForm(forms.ModelForm):
    class Meta:
        model = ContractRate
        fields = ["ground_class", "metres_a_day"]


class BandForm(forms.ModelForm):
    class Meta:
        model = Tunnel
        fields = ["regular_ratio_from", "regular_ratio_to"]


def _compared(request: HttpRequest, tunnel: Tunnel) -> tuple[Comparison, dict[str, object]]:
    chosen, axes = (
        asked(request, StretchForm),
        [a for a in ("chainage", "ring") if a in tunnel.columns],
    )
    given = {key: value for key, value in chosen.items() if value is not None}
    given = given if chosen["axis"] in axes else {}
    form = StretchForm(initial=given)
    form.fields["axis"].widget.choices = [(axis, axis.capitalize()) for axis in axes]
    found = Comparison(tunnel, Stretch.of(**given) if given else WHOLE)
    context = {"stretch": form if axes else None, "query": urlencode(given)}
    return found, context | {"found": found, "classes": found.ground.classes}


def page(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    rate = RateForm(**one_of(request, "rate"))
    band = BandForm(instance=Tunnel.objects.get(pk=pk), **one_of(request, "band"))
    if submit(
        rate, lambda typed: changes.add(ContractRate(tunnel=tunnel, **typed), user)
    ) or submit(band, lambda typed: changes.change(tunnel, user, **typed)):
        return redirect(request.get_full_path())
    found, context = _compared(request, tunnel)
    both = found.metres[:-1, :-1]
    return show(
        request,
        "claims/account.html",
        tunnel,
        "ground-account",
        **context,
        compared=float(both.sum()),
        differed=float(both.sum() - both.trace()),
        cross=[
            (name, list(zip(found.names, row, strict=True)))
            for name, row in zip(found.names, found.metres.tolist(), strict=True)
        ],
        rate=rate,
        band=band,
        deleted=deletion.deleted(ContractRate, user).filter(tunnel=tunnel),
    )


@require_safe
def rings(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    found, context = _compared(request, tunnel)
    names, wanted = np.array(found.names), np.ones(len(found.mapped), bool)
    for side, classes in (("design", found.design), ("mapped", found.mapped)):
        if side in request.GET:
            wanted &= names[classes] == request.GET[side]
    if "advance" in request.GET:
        wanted &= found.kinds.get(request.GET["advance"], False)
    if (figure := request.GET.get("days", "")) in found.days:
        wanted &= np.abs(found.days[figure]) > 1e-9
    shown = paged(request, np.flatnonzero(wanted), 100)
    of_strokes = {name: found.of_stroke(name) for name in (found.unit, "series", "torque_ratio")}
    at = np.asarray(shown.object_list, dtype=int)
    rows = as_records(take(found.reaches | found.days | of_strokes, at))
    for row, design, mapped in zip(
        rows, names[found.design[at]], names[found.mapped[at]], strict=True
    ):
        row |= {"design": str(design), "mapped": str(mapped)}
    return show(
        request,
        "claims/rings.html",
        tunnel,
        "ground-account",
        **context,
        page=shown,
        rows=rows,
        metres=float(found.reaches["metres"][wanted].sum()),
    )
