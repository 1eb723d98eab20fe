"""A tunnel's rows, rings and cycles: posted in batches, and read as JSON or as files."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Guarded
from frontend.api.logs import MappingField
from frontend.api.protocol.schema import typed
from projects.accounts import access
from projects.columns import Columns, as_records, length, take
from projects.drive import summaries
from projects.drive.stretches import middles
from projects.errors import Refusal
from projects.ground import Ground
from projects.logs import arrivals, feed, store
from projects.logs.report import Report
from projects.logs.store import POSITION, Span
from projects.models import Order, Tunnel
from projects.reading.options import parse_mapping
from projects.reports import rings
from workers.serving import live

_CELLS_A_PAGE = 500_000
_PLACE = "A time, chainage, ring or row number, as the tunnel is ordered."


@extend_schema_field({"type": "array", "minItems": 1, "items": {"type": "object"}})
class RecordsField(serializers.Field):
    def to_internal_value(self, data: Any) -> Any:
        if not (data and isinstance(data, list) and all(isinstance(row, dict) for row in data)):
            raise serializers.ValidationError(
                "Send a list of one or more objects, one for each row."
            )
        return data


class RowsSerializer(serializers.Serializer):
    rows = RecordsField(help_text="Keyed by the log's own column names, in its own units.")


class BatchSerializer(RowsSerializer):
    mapping = MappingField(required=False, help_text="For keys that the tunnel has not seen yet.")
    confirmed = serializers.BooleanField(
        default=False, help_text="The values under new keys are right, however they look."
    )


class RangeSerializer(serializers.Serializer):
    start = serializers.CharField(required=False, help_text=f"From here on. {_PLACE}")
    end = serializers.CharField(required=False, help_text="Up to and including this place.")
    since = serializers.CharField(required=False, help_text="After this place.")
    column = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), required=False
    )
    state = serializers.BooleanField(default=False, help_text="Add `boring_state`.")


class PageOfRowsSerializer(RangeSerializer):
    limit = serializers.IntegerField(
        default=1000, min_value=1, max_value=10_000, help_text="Rows at one place stay together."
    )
    arrival = serializers.CharField(
        required=False,
        help_text="Page by arrival, late rows included: 0 at first, then each answer's `arrival`.",
    )


class StoredRowsSerializer(serializers.Serializer):
    rows = serializers.ListField(child=serializers.DictField())
    since = serializers.CharField(
        required=False, allow_null=True, help_text="Send this to get the rows that follow."
    )
    arrival = serializers.CharField(required=False, help_text="The same, if paging by arrival.")


class ColumnsSerializer(serializers.Serializer):
    column = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        required=False,
        max_length=100,
        help_text="A column or a formula. Adds NAME_mean, _min, _max and _increase.",
    )


class RingFileSerializer(ColumnsSerializer):
    sort = serializers.CharField(default="ring", help_text="A column. After a minus, falling.")
    titles = serializers.BooleanField(default=False, help_text="Headers in words, with units.")


class RingSerializer(serializers.Serializer):
    def get_fields(self) -> dict[str, serializers.Field]:
        whole = (*rings.COUNTS, "series")
        return {
            name: serializers.IntegerField()
            if name in whole
            else serializers.FloatField(allow_null=True)
            for name in rings.OF_RINGS
        }


def _position(tunnel: Tunnel, place: str) -> float:
    try:
        if math.isnan(number := float(place)):
            raise ValueError
        return -number if tunnel.order == Order.FALLING_CHAINAGE else number
    except ValueError:
        if tunnel.order not in (Order.TIME, ""):
            raise Refusal(
                f"This tunnel is ordered by {tunnel.get_order_display()}. Give a number."
            ) from None
    return tunnel.moment(place)


def _chosen(tunnel: Tunnel, asked: dict[str, Any]) -> tuple[list[str], Span]:
    names = list(dict.fromkeys(asked.get("column") or tunnel.every_column))
    if unknown := set(names) - set(tunnel.every_column):
        raise Refusal(f"This tunnel has no column called {min(unknown)}.")
    start, since, end = (
        _position(tunnel, asked[key]) if key in asked else otherwise
        for key, otherwise in (("start", -math.inf), ("since", -math.inf), ("end", math.inf))
    )
    return names, (max(start, math.nextafter(since, math.inf)), end)


def _by_place(
    tunnel: Tunnel, names: list[str], span: Span, limit: int, asked: dict[str, Any]
) -> tuple[list[pl.DataFrame], dict[str, Any]]:
    places = store.head(tunnel, [], limit, span[0])[POSITION]
    if not len(places := places[places <= span[1]]):
        return [], {"since": asked.get("since")}
    last = float(places[-1])
    tables = list(exports.stored_rows(tunnel, names, (span[0], last), asked["state"], True))
    return tables, {"since": repr(-last if tunnel.order == Order.FALLING_CHAINAGE else last)}


def _by_arrival(
    tunnel: Tunnel, names: list[str], span: Span, limit: int, asked: dict[str, Any]
) -> tuple[list[pl.DataFrame], dict[str, Any]]:
    read = exports.columns_to_read(tunnel, names, asked["state"])
    blocks, cursor = arrivals.page(tunnel, read, span, limit, asked["arrival"])
    tables = [
        exports.rows_of(tunnel, block, names, asked["state"], True).filter(new)
        for block, new in blocks
    ]
    return tables, {"arrival": cursor}


def _labelled(tunnel: Tunnel, columns: Columns, of: str) -> pl.DataFrame:
    """With the classes at the middle of each of the account's `rings` or `cycles`."""
    table = exports.totals(columns, tunnel)
    if (account := summaries.account(tunnel)) is None:
        return table
    return table.with_columns(exports.classes(Ground(tunnel), middles(getattr(account, of))))


class RowCalls(Guarded):
    @extend_schema(parameters=[PageOfRowsSerializer], responses=StoredRowsSerializer)
    @action(detail=True)
    def rows(self, request: Request, pk: str) -> Response:
        """Stored rows in drive order, under channel names, in channel units."""
        tunnel, asked = self.get_object(), self.sent(PageOfRowsSerializer, request.query_params)
        with store.snapshot(tunnel):
            names, span = _chosen(tunnel, asked)
            limit = min(asked["limit"], _CELLS_A_PAGE // (len(names) + 1))
            page = _by_arrival if "arrival" in asked else _by_place
            tables, onward = page(tunnel, names, span, limit, asked)
        times = pl.selectors.datetime().dt.to_string(exports.TIME_FORMAT)
        rows = pl.concat(tables).with_columns(times).to_dicts() if tables else []
        return Response({"rows": rows} | onward)

    @extend_schema(request=BatchSerializer, responses=typed(Report))
    @rows.mapping.post
    def post_rows(self, request: Request, pk: str) -> Response:
        """Store a batch, and teach it to the live models. It can safely be sent again."""
        # The rest of it is read once it is locked.
        bare = Tunnel.objects.only("project", "revision")
        tunnel = access.fetch(bare, self.user, int(pk), self.role())
        sent = self.sent(BatchSerializer)
        mapping, revision = parse_mapping(sent.get("mapping")), tunnel.revision
        report = feed.store_rows(tunnel, sent["rows"], self.user, mapping, sent["confirmed"])
        if tunnel.revision > revision:
            live.note_post(tunnel)
        return Response(report)

    @extend_schema(
        parameters=[ColumnsSerializer], responses=RingSerializer(many=True), filters=False
    )
    @action(detail=True)
    def rings(self, request: Request, pk: str) -> Response:
        tunnel, asked = self.get_object(), self.sent(ColumnsSerializer, request.query_params)
        table = rings.with_columns(tunnel, asked.get("column", ()))
        shown = np.array(self.paginate_queryset(range(length(table))), dtype=int)
        records = as_records(take(table, shown))
        found = RingSerializer(records, many=True).data
        return self.get_paginated_response([a | b for a, b in zip(records, found, strict=True)])


class Files(Guarded):
    """`kind` comes from the address."""

    queryset = Tunnel.objects.select_related("machine")

    def rows(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """Stored rows in drive order, under channel names, in channel units."""
        tunnel, asked = self.get_object(), self.sent(RangeSerializer, request.query_params)
        chosen = _chosen(tunnel, asked)

        def tables() -> Iterator[pl.DataFrame]:
            with store.snapshot(tunnel):
                yield from exports.stored_rows(
                    tunnel, *chosen, asked["state"], kind != "csv", not asked.get("column")
                )

        return exports.download(tables(), f"{tunnel} rows", kind)

    def rings(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """A row per ring, with means over its boring rows."""
        tunnel, asked = self.get_object(), self.sent(RingFileSerializer, request.query_params)
        with store.snapshot(tunnel):
            columns = rings.with_columns(tunnel, asked.get("column", ()))
            table = _labelled(tunnel, columns, "rings")
        if (name := asked["sort"].removeprefix("-")) not in columns:
            raise Refusal(f"The table of rings has no column called {name} to sort by.")
        table = table[rings.order(columns, asked["sort"])]
        if asked["titles"]:
            table = exports.titled(table, rings.titles(tunnel))
        return exports.download([table], f"{tunnel} rings", kind)

    def cycles(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """A row per boring cycle, each with the stop that follows it."""
        with store.snapshot(tunnel := self.get_object()):
            table = _labelled(tunnel, rings.cycles(tunnel), "cycles")
        return exports.download([table], f"{tunnel} cycles", kind)
