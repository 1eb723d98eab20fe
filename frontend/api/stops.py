"""Stops, their causes, and the use of time."""

from typing import Any, TypedDict

import polars as pl
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Edited, Guarded, Reachable, Record, filters
from frontend.api.protocol.schema import typed
from projects.models import Cause, CauseRule, Project, Role, StopEntry, Tunnel
from projects.reports import portfolio, time_use
from projects.reports.days import Days
from projects.reports.progress import Period

_TITLES = {"energy": "Energy (kWh)", "energy_per_metre": "Energy (kWh/m)"}


class DaysSerializer(serializers.Serializer):
    first = serializers.DateField(required=False, help_text="A working day. Left out, the first.")
    last = serializers.DateField(required=False, help_text="Left out, the latest.")


class StopSerializer(serializers.Serializer):
    start = serializers.FloatField(help_text="In seconds since 1970.")
    end = serializers.FloatField()
    minutes = serializers.FloatField()
    ring = serializers.FloatField(allow_null=True)
    cause = serializers.CharField()
    cause_id = serializers.IntegerField(source="kind")
    remark = serializers.CharField(source="entry.remark", default="")
    stop = serializers.IntegerField(allow_null=True, help_text="Equal for the parts of one stop.")


class TimeUse(TypedDict):
    total: Period | None
    by_shift: list[time_use.Row]
    by_ground: list[time_use.Row]
    definitions: dict[str, str]


class StopCalls(Guarded):
    queryset = Tunnel.objects.select_related("machine")

    def days(self) -> Days:
        return Days.of(self.get_object(), **self.sent(DaysSerializer, self.request.query_params))

    @extend_schema(parameters=[DaysSerializer], responses=StopSerializer(many=True), filters=False)
    @action(detail=True)
    def stops(self, request: Request, pk: str) -> Response:
        """Each stop of two minutes or more, or each part of one that has several causes."""
        return self.page(self.days().stops, StopSerializer)

    @extend_schema(parameters=[DaysSerializer], responses=typed(TimeUse))
    @action(detail=True, url_path="time-use")
    def time_use(self, request: Request, pk: str) -> Response:
        """Utilisation, availability and hours by cause: in all, by shift and by ground class."""
        days = self.days()
        return Response(
            TimeUse(
                total=days.total,
                by_shift=days.by_shift,
                by_ground=days.by_ground,
                definitions=time_use.DEFINITIONS,
            )
        )

    def stops_file(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """A row per stop, or per part of one that has several causes."""
        days = self.days()
        return exports.download([_stops(days)], f"{days.tunnel} stops", kind)

    def time_use_file(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """The use of time by shift, day, week and ground class, and every stop."""
        days = self.days()

        def table(periods: list[Period]) -> pl.DataFrame:
            found = exports.uses(periods)
            times = [name for name in ("start", "end") if periods]
            return exports.frame(found.to_dict(), days.tunnel, times).select(
                *times, pl.exclude(times)
            )

        sheets = {
            "In all": table([days.total] if days.total else []),
            **{f"By {by}": table(days.periods(by)) for by in ("week", "day", "shift")},
            "Shifts compared": exports.uses(days.by_shift),
            "By ground": exports.uses(days.by_ground),
            "Stops": _stops(days),
        }
        return _workbook(sheets, f"{days.tunnel} use of time")


class PortfolioUse(Guarded):
    queryset = Tunnel.objects.none()
    pagination_class = None
    filter_backends = []

    def rows(self) -> list[portfolio.TimeUse]:
        return portfolio.time_use(self.user, **self.sent(DaysSerializer, self.request.query_params))

    @extend_schema(parameters=[DaysSerializer], responses=typed(portfolio.TimeUse))
    def list(self, request: Request) -> Response:
        """The use of time in every tunnel that you can see."""
        return Response(self.rows())

    def table(self, request: Request, kind: str) -> StreamingHttpResponse:
        """The use of time in every tunnel that you can see."""
        return _workbook({"Tunnels": exports.uses(self.rows())}, "Use of time")


def _stops(days: Days) -> pl.DataFrame:
    return exports.stops(days.stops, days.tree, days.tunnel)


def _workbook(sheets: dict[str, pl.DataFrame], name: str) -> StreamingHttpResponse:
    meanings = pl.DataFrame(list(time_use.DEFINITIONS.items()), ["Figure", "Meaning"], orient="row")
    sheets = {name: exports.titled(table, _TITLES) for name, table in sheets.items()}
    content = exports.workbook(sheets | {"Definitions": meanings})
    return exports.attachment([content], f"{name}.xlsx", exports.TYPES["xlsx"])


class CauseSerializer(Record):
    project = Reachable(Project, Role.EDITOR)
    parent: Any = Reachable(Cause, Role.VIEWER, required=False, allow_null=True)

    class Meta:
        model = Cause
        fields = "__all__"
        validators: list[Any] = []


class Causes(Edited):
    """A project's tree of causes, two levels deep."""

    queryset = Cause.objects.all()
    serializer_class = CauseSerializer
    filterset_class = filters(Cause, project="project")


class EntrySerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)
    cause = Reachable(Cause, Role.VIEWER, required=False, allow_null=True)

    class Meta:
        model = StopEntry
        fields = "__all__"
        read_only_fields = ["log"]


class StopEntries(Edited):
    """A cause for the time between two moments. Give one to a part of a stop to split it."""

    queryset = StopEntry.objects.all()
    serializer_class = EntrySerializer
    filterset_class = filters(StopEntry, tunnel="tunnel", log="log")


class RuleSerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)
    cause = Reachable(Cause, Role.VIEWER)

    class Meta:
        model = CauseRule
        fields = "__all__"


class CauseRules(Edited):
    """The cause of a stop in which the tunnel's `state_column` has this value."""

    queryset = CauseRule.objects.all()
    serializer_class = RuleSerializer
    filterset_class = filters(CauseRule, tunnel="tunnel")
