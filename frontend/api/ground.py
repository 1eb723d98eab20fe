"""A tunnel's ground with no run: what its rows say of it, and the design against the mapping."""

from typing import TypedDict

import polars as pl
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Finite, Guarded
from frontend.api.protocol.schema import typed
from projects.claims.comparison import Advance, Comparison, LostDays, OfClass
from projects.claims.workbook import workbook
from projects.ground import Ground
from projects.ground_index import events, table, zones
from projects.models import Tunnel
from projects.reports.reaches import Stretch


class Zones(TypedDict):
    zones: list[zones.Zone]
    events: list[events.Checked]


class StretchSerializer(serializers.Serializer):
    axis = serializers.ChoiceField(["chainage", "ring"], default="chainage")
    start = Finite(required=False, help_text="With `end`, in either order. Left out: no bound.")
    end = Finite(required=False)


class GroundAccount(TypedDict):
    classes: list[OfClass]
    metres: dict[str, dict[str, float]]  # by designed class, and then by mapped class
    lost_days: LostDays | None
    advance: list[Advance]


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

    def comparison(self) -> Comparison:
        tunnel, asked = self.get_object(), self.sent(StretchSerializer, self.request.query_params)
        return Comparison(tunnel, Stretch.of(**asked))

    @extend_schema(parameters=[StretchSerializer], responses=typed(GroundAccount))
    @action(detail=True, url_path="ground/account")
    def ground_account(self, request: Request, pk: str) -> Response:
        """The ground as designed and as mapped, the days lost, and regular advance."""
        found = self.comparison()
        rows = (dict(zip(found.names, row, strict=True)) for row in found.metres.tolist())
        return Response(
            GroundAccount(
                classes=found.classes,
                metres=dict(zip(found.names, rows, strict=True)),
                lost_days=found.lost_days,
                advance=found.advance,
            )
        )

    def account_file(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """A row per class, over the ground that has been bored. Excel has the working too."""
        found = self.comparison()
        name = f"{found.tunnel} ground account"
        if kind == "xlsx":
            return exports.attachment([workbook(found)], f"{name}.xlsx", exports.TYPES[kind])
        first = ["ground_class", "design_metres", "mapped_metres", "boring_hours"]
        table = exports.uses(found.classes) if found.classes else pl.DataFrame(schema=first)
        table = table.with_columns(pl.selectors.float().round(6))
        return exports.download([table.select(*first, pl.exclude(first))], name, kind)
