"""The table of rings, and a page for each ring."""

from contextlib import suppress

from django.db.models import Avg, F
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.formats import moment, number, plain
from frontend.pages.base import paged, show, tunnel_of
from projects.drive import summaries
from projects.drive.indices import DEFINITIONS
from projects.errors import Refusal
from projects.ground import Ground
from projects.logs import store
from projects.models import Order, Ring, Task, Tunnel
from projects.reading.channels import LABELLED_BY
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


@require_safe
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    drive = summaries.current(tunnel).drive
    columns = {name: title for name, title in COLUMNS.items() if drive.get(name) is not None}
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in COLUMNS else "-ring"
    by = F(sort.removeprefix("-"))
    order = by.desc(nulls_last=True) if sort[0] == "-" else by.asc(nulls_last=True)
    rings = (
        tunnel.rings.order_by("-ring") if sort == "-ring" else tunnel.rings.order_by(order, "ring")
    )
    page = paged(request, rings.values("ring", *columns.keys() - {"ring"}))
    rows = [
        (plain(ring["ring"]), [_cell(tunnel, name, ring[name]) for name in list(columns)[1:]])
        for ring in page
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


def _view(tunnel: Tunnel, ring: Ring) -> dict[str, object]:
    """By time, unless the machine came back to this ring after others."""
    others = tunnel.rings.exclude(pk=ring.pk).filter(
        first_position__range=(ring.first_position, ring.last_position)
    )
    if tunnel.order == Order.TIME and not others.exists():
        return {"axis": "time", "start": ring.first_position, "end": ring.last_position}
    return {"axis": "ring", "start": ring.ring, "end": ring.ring + 0.999999}


def _cell(tunnel: Tunnel, name: str, value: float | None) -> str:
    return moment(value, tunnel) if name == "start_time" else number(value, _DECIMALS.get(name, 0))


@require_safe
def ring(request: HttpRequest, pk: int, ring: str) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    summaries.current(tunnel)
    if (found := tunnel.rings.filter(ring=float(ring)).first()) is None:
        raise Http404
    before = tunnel.rings.filter(ring__lt=found.ring).order_by("-ring")
    figures = [name for name in COLUMNS if name not in ("ring", "start_time", "end_chainage")]
    usual = before[:_RINGS_BEFORE].aggregate(*(Avg(name) for name in [*figures, *DEFINITIONS]))
    titles = {name: (COLUMNS[name], "") for name in figures} | {
        name: (f"{label} ({unit})" if unit else label, formula)
        for name, (label, unit, formula) in DEFINITIONS.items()
    }
    places = [name for name in LABELLED_BY if name in tunnel.columns]
    rows = store.read(tunnel, places, found.first_position, found.last_position)
    ground = Ground(tunnel)
    mapped = ground.mapped(rows)[rows["ring"] == found.ring].tolist()
    sentences = None
    if live := tunnel.live_models.filter(task=Task.GROUND).defer("state").first():
        with suppress(Refusal):
            sentences = findings.explanation(live.run, "ring", found.ring)
    return show(
        request,
        "tunnel/ring.html",
        tunnel,
        "rings",
        ring=found,
        figures=[(*titles[name], getattr(found, name), usual[f"{name}__avg"]) for name in titles],
        previous=before.first(),
        following=tunnel.rings.filter(ring__gt=found.ring).first(),
        view=_view(tunnel, found),
        channels=[name for name in _USUAL if name in tunnel.columns],
        mapped=[
            name for k, name in enumerate(ground.classes) if mapped.count(k) > len(mapped) / 20
        ],
        classes=ground.classes,
        sentences=sentences,
    )
