"""The table of rings."""

import numpy as np
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.formats import moment, number
from frontend.pages.base import (
    needed,
    offer,
    paged,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import changes
from projects.alerts.limits import Watch
from projects.columns import as_records, take
from projects.models import Figure, Tunnel
from projects.reports import explorer, rings

COLUMNS = (
    *("ring", "start_time", "end_chainage", "metres", "boring_hours", "torque_mean", "torque_max"),
    *("thrust_mean", "rpm_mean", "advance_speed_mean", "penetration_mean", "energy"),
)
_DECIMALS = dict.fromkeys(
    ("end_chainage", "advance_speed_mean", "penetration_mean"), 1
) | dict.fromkeys(("metres", "boring_hours", "rpm_mean"), 2)


class ColumnForm(forms.Form):
    column = forms.ChoiceField()
    figure = forms.ChoiceField(choices=Figure.choices)


def shown(tunnel: Tunnel) -> dict[str, str]:
    """The title of each column on the page."""
    titles, chosen = rings.titles(tunnel), map("_".join, rings.chosen(tunnel))
    return {name: titles[name] for name in (*COLUMNS, *chosen)}


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, form = tunnel_of(request, pk, needed(request)), ColumnForm(**posted(request))
    offer(form, "column", [(name, tunnel.title(name)) for name in explorer.channels(tunnel)])

    def toggle(typed: dict[str, str]) -> Tunnel:
        pair, chosen = [typed["column"], typed["figure"]], rings.chosen(tunnel)
        others = [each for each in chosen if each != pair]
        wanted = others if "drop" in request.POST else [*others, pair]
        return changes.change(tunnel, user_of(request), ring_columns=wanted)

    if submit(form, toggle):
        return redirect("rings", pk)
    table = rings.with_columns(tunnel)
    titles = shown(tunnel)
    columns = {n: titles[n] for n in titles if n not in COLUMNS or not np.isnan(table[n]).all()}
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in columns else "-ring"
    page = paged(request, rings.order(table, sort))
    rows = [
        (ring, [_cell(tunnel, name, ring[name]) for name in list(columns)[1:]])
        for ring in as_records(take(table, np.asarray(page.object_list)))
    ]
    return show(
        request,
        "tunnel/rings.html",
        tunnel,
        "rings",
        page=page,
        columns=columns,
        rows=rows,
        sort=sort,
        form=form,
        chosen=[(pair, titles["_".join(pair)]) for pair in rings.chosen(tunnel)],
        limited=bool(Watch(tunnel).limits),
    )


def _cell(tunnel: Tunnel, name: str, value: float | None) -> str:
    if name == "start_time":
        return moment(value, tunnel)
    return number(value, _DECIMALS.get(name, 0 if name in COLUMNS else None))
