"""What a tunnel's rows say of its ground, with no labels and no run."""

from typing import TypedDict

import polars as pl
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Guarded
from frontend.api.protocol.schema import typed
from projects.ground import Ground
from projects.ground_index import events, table, zones
from projects.models import Tunnel


class Zones(TypedDict):
    zones: list[zones.Zone]
    events: list[events.Checked]


class GroundCalls(Guarded):
    queryset = Tunnel.objects.select_related("machine")

    @extend_schema(responses=typed(Zones))
    @action(detail=True, url_path="ground/zones")
    def ground_zones(self, request: Request, pk: str) -> Response:
        """The zones that bore alike, and whether the warning caught each recorded event."""
        index = table.of(tunnel := self.get_object())
        checked = events.checked(index.rows, tunnel.ground_events.all())
        return Response(Zones(zones=zones.zones(index, Ground(tunnel)), events=checked))

    def ground_index(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """A row per finished ring or cycle: how hard it bored, and if that is unusually weak."""
        rows = table.of(tunnel := self.get_object()).rows
        shown = {
            "ring": rows["ring"],
            "chainage": rows["end_chainage"].round(3),
            "index": rows["index"].round(4),
            "warning": rows["warning"],
            "change": rows["change"],
            "resistance": rows["resistance"].round(2),
            "time": rows["end_time"],
        }
        flags = pl.col("warning", "change").cast(pl.Boolean)
        found = exports.frame(shown, tunnel).with_columns(flags)
        return exports.download([found], f"{tunnel} ground index", kind)
