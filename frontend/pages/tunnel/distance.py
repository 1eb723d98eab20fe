"""How the metres are measured, the rows that are set aside, and an editor's corrections."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import (
    button,
    needed,
    offer,
    paged,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from frontend.pages.tunnel.places import typed_place
from projects import changes, deletion
from projects.errors import Refusal
from projects.models import Correction, Role
from projects.reading.channels import PLACES
from projects.reports import distance

_LISTED = 50


class RangeForm(forms.Form):
    kind = forms.ChoiceField(label="What to do", choices=Correction.Kind.choices[:2])
    axis = forms.ChoiceField(label="By")
    start = forms.CharField(label="From", help_text="Such as 2026-03-01 14:30:05, 1200.5 or 37.")
    end = forms.CharField(label="To", required=False, help_text="Leave it empty for one place.")
    remark = forms.CharField(max_length=500, required=False)


class ListedForm(forms.Form):
    kind = forms.ChoiceField(choices=Correction.Kind.choices)
    start = forms.FloatField()
    end = forms.FloatField()


def page(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    form, axes = RangeForm(**posted(request)), [name for name in PLACES if name in tunnel.columns]
    offer(form, "axis", [(name, name.capitalize()) for name in dict.fromkeys([tunnel.axis, *axes])])

    def correct(typed: dict[str, Any]) -> Correction:
        ends = {edge: typed[edge] or typed["start"] for edge in ("start", "end")}
        places = {edge: typed_place(tunnel, typed["axis"], text) for edge, text in ends.items()}
        return changes.add(Correction(tunnel=tunnel, **typed | places), user)

    if submit(form, correct):
        return redirect("distance", pk)
    basis = distance.basis(tunnel)
    return show(
        request,
        "tunnel/distance.html",
        tunnel,
        "distance",
        basis=basis,
        metres=sum(basis["metres_by_source"].values()),
        sources=distance.SOURCES,
        parts=basis["parts"][::-1][:_LISTED],
        disagreements=basis["disagreements"][::-1][:_LISTED],
        jumps=basis["jumps"][::-1][:_LISTED],
        page=paged(request, basis["set_aside"][::-1], _LISTED),
        rows_aside=sum(run["rows"] for run in basis["set_aside"] if run["whole_rows"]),
        corrections=tunnel.corrections.all(),
        deleted=deletion.deleted(Correction, user).filter(tunnel=tunnel),
        form=form,
    )


@button
def correct(request: HttpRequest, pk: int) -> None:
    """For a jump or a run of rows that the page lists."""
    tunnel, form = tunnel_of(request, pk, Role.EDITOR), ListedForm(request.POST)
    if not form.is_valid():
        raise Refusal("Reload the page, and try again.")
    changes.add(Correction(tunnel=tunnel, axis=tunnel.axis, **form.cleaned_data), user_of(request))
