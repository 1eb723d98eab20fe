"""Formulas, and the names and units of tags."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import needed, offer, one_of, show, submit, tunnel_of, user_of
from frontend.pages.tunnel.alerts import TableForm
from projects import changes, deletion, tables
from projects.drive.indices import DEFINITIONS
from projects.formulas import ready
from projects.formulas.columns import Formulas, constants
from projects.formulas.expressions import FUNCTIONS
from projects.models import Formula


class FormulaForm(forms.ModelForm):
    class Meta:
        model = Formula
        fields = ["name", "expression", "unit"]


class TagForm(forms.Form):
    column = forms.ChoiceField()
    label = forms.CharField(label="Name", max_length=100, required=False)
    unit = forms.CharField(
        max_length=30,
        required=False,
        help_text="That of its readings. A column that is read as a channel keeps the channel's.",
    )


def page(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    form, tag = FormulaForm(**one_of(request, "formula")), TagForm(**one_of(request, "tag"))
    table, headers = TableForm(**one_of(request, "table")), tunnel.headers
    offer(tag, "column", [(headers.get(name, name),) * 2 for name in tunnel.columns])

    def name_tag(typed: dict[str, Any]) -> str:
        header = typed.pop("column")
        tables.name_tags(tunnel, {header: {k: words for k, words in typed.items() if words}}, user)
        return f"Saved the name and unit of {header}."

    def add(typed: dict[str, Any]) -> str:
        return f"{changes.add(Formula(tunnel=tunnel, **typed), user)} is now a column."

    said = submit(table, lambda sent: tables.import_tags(tunnel, sent["file"], user))
    if said := said or submit(tag, name_tag) or submit(form, add):
        messages.success(request, said)
        return redirect("columns", pk)
    formulas = Formulas(tunnel)
    return show(
        request,
        "tunnel/columns.html",
        tunnel,
        "columns",
        formulas=[(each, formulas.fault(name)) for name, each in formulas.typed.items()],
        offered=ready.offered(tunnel),
        named=[(headers.get(n, n), n, tunnel.unit(n)) for n in tunnel.columns if tunnel.tag(n)],
        functions=FUNCTIONS,
        constants=[*constants(tunnel), *DEFINITIONS],
        form=form,
        tag=tag,
        table=table,
        deleted=deletion.deleted(Formula, user).filter(tunnel=tunnel),
    )
