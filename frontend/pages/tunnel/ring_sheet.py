"""A sheet for each ring: its channels, its limits, its stops and its ground."""

from contextlib import suppress
from statistics import fmean
from typing import Any

import numpy as np
from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.pages.base import asked, show, tunnel_of
from frontend.pages.tunnel.rings import shown
from projects.columns import Columns, as_records, take
from projects.drive import site, usable
from projects.drive.indices import DEFINITIONS
from projects.errors import Busy, Refusal
from projects.ground import Ground
from projects.logs import store
from projects.models import Task, Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import explorer, limits, rings
from projects.reports.days import Days
from workers.runs import findings

_USUAL = ("torque", "thrust", "advance_speed", "rpm")
_RINGS_BEFORE = 20


class RingForm(forms.Form):
    ring = forms.FloatField(initial=np.nan)
    series = forms.IntegerField()


def locate(tunnel: Tunnel, ring: float, series: int | None) -> tuple[Columns, int]:
    """The table of rings, and this one's row. Without `series`, the latest of its number."""
    table = rings.rings(tunnel, (*rings.OF_RINGS, "first_position", "last_position", "until"))
    meant = (table["ring"] == ring) & (table["series"] == series if series else True)
    if not meant.any():
        raise Http404
    return table, int(np.flatnonzero(meant)[-1])


def channels(request: HttpRequest, tunnel: Tunnel) -> list[str]:
    """Those asked for, or else those with limits, and then the usual ones."""
    known = explorer.channels(tunnel)
    chosen = [name for name in request.GET.getlist("channel") if name in known]
    limited = [tunnel.column_called(each.column) for each in tunnel.thresholds.all()]
    usual = [name for name in dict.fromkeys([*limited, *_USUAL]) if name and name in known]
    return list(dict.fromkeys(chosen or usual))[: explorer.MOST_CHANNELS]


@require_safe
def sheet(request: HttpRequest, pk: int, ring: str) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    with store.snapshot(tunnel):
        table, at = locate(tunnel, float(ring), asked(request, RingForm)["series"])
        table = rings.of_columns(tunnel, rings.chosen(tunnel)) | table
        [found] = as_records(take(table, slice(at, at + 1)))
        try:
            checks, checking = limits.of_ring(tunnel, at), ""
        except Busy as busy:
            checks, checking = [], str(busy)
    before = as_records(take(table, slice(max(at - _RINGS_BEFORE, 0), at)))

    def usual(name: str) -> float | None:
        known = [each[name] for each in before if each[name] is not None]
        return fmean(known) if known else None

    titles = shown(tunnel) | {name: rings.TITLES[name] for name in DEFINITIONS}
    figures = [
        (title, DEFINITIONS[name][2] if name in DEFINITIONS else "", found[name], usual(name))
        for name, title in titles.items()
        if name not in ("ring", "start_time", "end_chainage") and found[name] is not None
    ]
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
        figures=figures,
        previous=before[-1:],
        following=as_records(take(table, slice(at + 1, at + 2))),
        chosen=channels(request, tunnel),
        every=explorer.channels(tunnel),
        checks=checks,
        checking=checking,
        stops=_stops(tunnel, found),
        sentences=sentences,
        **_ground(tunnel, found),
    )


def _stops(tunnel: Tunnel, ring: dict[str, Any]) -> list[Any]:
    if tunnel.axis != "time" or ring["start_time"] is None:
        return []
    first, last = (site.calendar(tunnel).day_of(ring[end]) for end in ("start_time", "until"))
    return [
        stop
        for stop in Days.of(tunnel, first, last).stops
        if stop.ring == ring["ring"] and ring["start_time"] <= stop.start <= ring["until"]
    ]


def _ground(tunnel: Tunnel, ring: dict[str, Any]) -> dict[str, list[str]]:
    if not (ground := Ground(tunnel)).classes:
        return {}
    places = [name for name in LABELLED_BY if name in tunnel.columns]
    rows = usable.read(tunnel, places, ring["first_position"], ring["last_position"])
    rows = take(rows, rows["ring"] == ring["ring"])

    def met(labels: list[int]) -> list[str]:
        return [n for k, n in enumerate(ground.classes) if labels.count(k) > len(labels) / 20]

    return {
        "mapped": met(ground.mapped(rows).tolist()),
        "designed": met(ground.design(rows).tolist()),
        "classes": ground.classes,
    }
