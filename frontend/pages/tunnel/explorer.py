"""Any channels along the drive."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.formats import unit
from frontend.pages.base import show, tunnel_of
from projects.reports import explorer

_AT_FIRST = ("torque", "thrust", "advance_speed")


@require_safe
def explore(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    names, axes = explorer.channels(tunnel), explorer.axes(tunnel)
    chosen = [name for name in request.GET.getlist("channel") if name in names]
    chosen = chosen or [name for name in _AT_FIRST if name in names] or names[:2]
    chosen = list(dict.fromkeys(chosen))[: explorer.MOST_CHANNELS]
    first = [name for name in names if unit(name) or name in chosen]
    return show(
        request,
        "tunnel/explorer.html",
        tunnel,
        "explorer",
        first=first,
        rest=[name for name in names if name not in first],
        chosen=chosen,
        axes=axes,
        axis=request.GET["axis"] if request.GET.get("axis") in axes else axes[0],
        most=explorer.MOST_CHANNELS,
    )
