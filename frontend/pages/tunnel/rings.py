"""The table of rings, and a page for each ring."""

from contextlib import suppress
from statistics import fmean

import numpy as np
from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.formats import moment, number
from frontend.pages.base import asked, paged, show, tunnel_of
from projects.columns import Columns, as_records, length, take
from projects.drive import usable
from projects.drive.indices import DEFINITIONS
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import Order, Task, Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import rings
from workers.runs import findings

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
_USUAL = ("torque", "thrust", "advance_speed", "rpm")
_RINGS_BEFORE = 20


class SeriesForm(forms.Form):
    series = forms.IntegerField()


@require_safe
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    table = rings.rings(tunnel)
    columns = {name: title for name, title in COLUMNS.items() if not np.isnan(table[name]).all()}
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in COLUMNS else "-ring"
    # The table is in order of ring already, through any reset of the counter.
    by = np.arange(length(table)) if sort.endswith("ring") else table[sort.removeprefix("-")]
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
    )


def _view(tunnel: Tunnel, table: Columns, at: int) -> dict[str, object]:
    """By time, unless the machine came back to this ring after others."""
    first, last, number = (table[name][at] for name in ("first_position", "last_position", "ring"))
    within = (table["first_position"] >= first) & (table["first_position"] <= last)
    if tunnel.order == Order.TIME and np.count_nonzero(within) == 1:
        return {"axis": "time", "start": first, "end": last}
    return {"axis": "ring", "start": number, "end": number + 0.999999}


def _cell(tunnel: Tunnel, name: str, value: float | None) -> str:
    return moment(value, tunnel) if name == "start_time" else number(value, _DECIMALS.get(name, 0))


@require_safe
def ring(request: HttpRequest, pk: int, ring: str) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    table = rings.rings(tunnel, (*rings.OF_RINGS, "first_position", "last_position"))
    series = asked(request, SeriesForm)["series"]
    meant = (table["ring"] == float(ring)) & (table["series"] == series if series else True)
    if not meant.any():
        raise Http404
    at = int(np.flatnonzero(meant)[-1])
    [found] = as_records(take(table, slice(at, at + 1)))
    before = as_records(take(table, slice(max(at - _RINGS_BEFORE, 0), at)))
    figures = [name for name in COLUMNS if name not in ("ring", "start_time", "end_chainage")]

    def usual(name: str) -> float | None:
        known = [each[name] for each in before if each[name] is not None]
        return fmean(known) if known else None

    titles = {name: (COLUMNS[name], "") for name in figures} | {
        name: (f"{label} ({unit})" if unit else label, formula)
        for name, (label, unit, formula) in DEFINITIONS.items()
    }
    places = [name for name in LABELLED_BY if name in tunnel.columns]
    rows = usable.read(tunnel, places, found["first_position"], found["last_position"])
    ground = Ground(tunnel)
    mapped = ground.mapped(rows)[rows["ring"] == found["ring"]].tolist()
    sentences = None
    if live := tunnel.live_models.filter(task=Task.GROUND).defer("state").first():
        with suppress(Refusal):
            sentences = findings.explanation(live.run, "ring", found["ring"])
    return show(
        request,
        "tunnel/ring.html",
        tunnel,
        "rings",
        ring=found,
        figures=[(*titles[name], found[name], usual(name)) for name in titles],
        previous=before[-1:],
        following=as_records(take(table, slice(at + 1, at + 2))),
        view=_view(tunnel, table, at),
        channels=[name for name in _USUAL if name in tunnel.columns],
        mapped=[
            name for k, name in enumerate(ground.classes) if mapped.count(k) > len(mapped) / 20
        ],
        classes=ground.classes,
        sentences=sentences,
    )
