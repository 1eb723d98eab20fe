"""The figures behind the dashboards."""

import math
from typing import TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Finite, Guarded
from frontend.api.protocol.schema import typed
from frontend.formats import Channel, channels_of
from projects.columns import as_records
from projects.ground import Ground
from projects.models import Tunnel
from projects.reports import distance, explorer, portfolio, progress


class PeriodsSerializer(serializers.Serializer):
    by = serializers.ChoiceField(["shift", "day", "week"], default="day")
    count = serializers.IntegerField(default=30, min_value=1, max_value=1000)
    until = serializers.DateField(required=False, help_text="Left out, the day of the latest row.")


class ViewSerializer(serializers.Serializer):
    channel = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), min_length=1
    )
    axis = serializers.ChoiceField(explorer.AXES, required=False)
    start = Finite(required=False, help_text="A time is in seconds since 1970.")
    end = Finite(required=False)


class Progress(TypedDict):
    standing: progress.Standing
    finish: progress.Finish | None
    whole_drive: progress.Period
    last_24_hours: progress.Period | None
    periods: list[progress.Period]


class Point(TypedDict):
    x: float
    rows: float
    low: dict[str, float | None]
    high: dict[str, float | None]


class Series(TypedDict):
    axis: str
    points: list[Point]


class Labels(TypedDict):
    scheme: str
    classes: dict[str, list[str]]
    unknown: list[str]
    conflicts: list[list[int]]


class DashboardCalls(Guarded):
    @extend_schema(parameters=[PeriodsSerializer], responses=typed(Progress))
    @action(detail=True)
    def progress(self, request: Request, pk: str) -> Response:
        """Metres against the plan, hours, kWh and cost. Times are seconds since 1970."""
        tunnel, asked = self.get_object(), self.sent(PeriodsSerializer, request.query_params)
        drive = progress.Progress(tunnel)
        return Response(
            Progress(
                standing=drive.standing(),
                finish=drive.finish,
                whole_drive=drive.whole(),
                last_24_hours=drive.last_day(),
                periods=drive.periods(**asked),
            )
        )

    @extend_schema(responses=typed(distance.Basis))
    @action(detail=True)
    def distance(self, request: Request, pk: str) -> Response:
        """Which source gave the metres where, their disagreements, and the rows set aside."""
        return Response(distance.basis(self.get_object()))

    @extend_schema(responses=typed(list[Channel]))
    @action(detail=True, pagination_class=None, filter_backends=[])
    def channels(self, request: Request, pk: str) -> Response:
        return Response(channels_of(self.get_object()))

    @extend_schema(parameters=[ViewSerializer], responses=typed(Series))
    @action(detail=True)
    def series(self, request: Request, pk: str) -> Response:
        """Channels along the drive, thinned to the least and greatest reading of each piece."""
        tunnel, asked = self.get_object(), self.sent(ViewSerializer, request.query_params)
        span = asked.get("start", -math.inf), asked.get("end", math.inf)
        view = explorer.view(tunnel, asked["channel"], asked.get("axis"), *span)
        parts = view.x.tolist(), view.rows.tolist(), as_records(view.low), as_records(view.high)
        points = [Point(x=x, rows=n, low=a, high=b) for x, n, a, b in zip(*parts, strict=True)]
        return Response(Series(axis=view.axis, points=points))

    @extend_schema(responses=typed(Labels))
    @action(detail=True, url_path="ground/classes")
    def ground_classes(self, request: Request, pk: str) -> Response:
        """Each class with its spellings, and the ids of intervals that disagree."""
        ground = Ground(self.get_object())
        conflicts = [[one.pk, two.pk] for one, two in ground.conflicts()]
        return Response(
            Labels(
                scheme=ground.scheme,
                classes=ground.spellings,
                unknown=ground.unknown,
                conflicts=conflicts,
            )
        )


class Portfolio(Guarded):
    queryset = Tunnel.objects.none()
    pagination_class = None
    filter_backends = []

    @extend_schema(responses=typed(portfolio.Line))
    def list(self, request: Request) -> Response:
        """Every tunnel that you can see, with the one that most needs attention first."""
        return Response(portfolio.lines(self.user))
