"""What was done before in ground like that now at the face."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.charts.whatif import QUANTITIES
from frontend.pages.base import show, tunnel_of
from projects.errors import Refusal
from projects.planning import next_ring


@require_safe
def page(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    try:
        found = next_ring.of(tunnel)
    except Refusal as refusal:
        return show(request, "tunnel/next_ring.html", tunnel, "next-ring", refusal=str(refusal))
    groups = {
        "The last": [found["last"]],
        "Fastest": found["fastest"],
        "Least energy": found["least_energy"],
    }
    return show(
        request,
        "tunnel/next_ring.html",
        tunnel,
        "next-ring",
        groups=groups,
        quantities=QUANTITIES,
        within=next_ring.ALIKE,
        **found,
    )
