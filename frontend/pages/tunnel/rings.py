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
from projects.columns import as_records, length, take
from projects.models import Figure, Tunnel
from projects.reports import explorer, rings, steering

COLUMNS = {
    "ring": "Ring",
    "start_time": "Started",
    "end_chainage": "Chainage (m)",
    "metres": "Advance (m)",
    "boring_hours": "Boring (h)",
    "torque_mean": "Torque (kN·m)",
    "torque_max": "Peak torque (kN·m)",
    "thrust_mean": "Thrust (kN)",
    "rpm_mean": "Speed (rpm)",
    "advance_speed_mean": "Advance speed (mm/min)",
    "penetration_mean": "Penetration (mm/rev)",
    "energy": "Energy (kWh)",
}
_DECIMALS = dict.fromkeys(
    ("end_chainage", "advance_speed_mean", "penetration_mean"), 1
) | dict.fromkeys(("metres", "boring_hours", "rpm_mean"), 2)


class ColumnForm(forms.Form):
    column = forms.ChoiceField()
    figure = forms.ChoiceField(choices=Figure.choices)


def titles(tunnel: Tunnel) -> dict[str, str]:
    """Of the columns that the tunnel has chosen for its table."""
    return {
        f"{name}_{figure}": f"{tunnel.title(name)}, {Figure(figure).label}"
        for name, figure in rings.chosen(tunnel)
    }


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
    columns = {name: title for name, title in COLUMNS.items() if not np.isnan(table[name]).all()}
    columns |= titles(tunnel)
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in columns else "-ring"
    # The table is in order of ring already, through any reset of the counter.
    name = sort.removeprefix("-")
    by = np.arange(length(table)) if name == "ring" else table[name]
    page = paged(request, np.argsort(-by if sort[0] == "-" else by, kind="stable"))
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
        chosen=zip(rings.chosen(tunnel), titles(tunnel).values(), strict=False),
        limited=bool(Watch(tunnel).limits),
        steered=bool(steering.columns(tunnel)),
    )


def _cell(tunnel: Tunnel, name: str, value: float | None) -> str:
    if name == "start_time":
        return moment(value, tunnel)
    return number(value, _DECIMALS.get(name, 0 if name in COLUMNS else None))
