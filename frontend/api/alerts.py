"""Limits, the episodes outside them, and alerts."""

import numpy as np
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django_filters import BooleanFilter, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Edited, Guarded, Listed, filters, id_filter
from frontend.api.logs import BINARY
from frontend.api.records import serializer_of
from projects import tables
from projects.alerts import notices
from projects.columns import length
from projects.models import Acknowledgement, Alert, Threshold, Tunnel
from projects.reports import limits


class AcknowledgementSerializer(serializers.ModelSerializer):
    class Meta:
        model = Acknowledgement
        fields = ["at", "by", "note"]


class BriefEpisodeSerializer(serializers.Serializer):
    start = serializers.FloatField(allow_null=True, help_text="In seconds since 1970.")
    end = serializers.FloatField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True)
    ring = serializers.FloatField(allow_null=True)
    chainage = serializers.FloatField(allow_null=True)
    worst = serializers.FloatField()


class EpisodeSerializer(BriefEpisodeSerializer):
    kind = serializers.CharField()
    column = serializers.CharField()
    level = serializers.CharField()
    threshold = serializers.IntegerField(allow_null=True)
    last_ring = serializers.FloatField(allow_null=True)
    rows = serializers.IntegerField()
    message = serializers.CharField()


class AlertSerializer(serializers.ModelSerializer):
    acknowledged_by = serializers.CharField(source="first_acknowledgement.by", default="")
    note = serializers.CharField(source="first_acknowledgement.note", default="")
    acknowledgements = AcknowledgementSerializer(many=True)
    episodes = BriefEpisodeSerializer(many=True, help_text="The worst 20, in drive order.")

    class Meta:
        model = Alert
        exclude = ["cause", "spans", "last", "grown_at", "excess"]


class NoteSerializer(serializers.Serializer):
    note = serializers.CharField(default="", allow_blank=True, max_length=2000)


class AlertFilters(FilterSet):
    open = BooleanFilter(method="by_open", label="Neither acknowledged nor withdrawn")
    tunnel = id_filter("tunnel")
    project = id_filter("tunnel__project")

    def by_open(self, alerts: QuerySet[Alert], name: str, wanted: bool) -> QuerySet[Alert]:
        return alerts.filter(Alert.OPEN if wanted else ~Alert.OPEN)


class Alerts(Listed):
    queryset = Alert.objects.prefetch_related("acknowledgements")
    serializer_class = AlertSerializer
    filterset_class = AlertFilters

    @extend_schema(request=NoteSerializer)
    @action(detail=True, methods=["post"])
    def acknowledge(self, request: Request, pk: str) -> Response:
        notices.acknowledge(alert := self.get_object(), self.user, **self.sent(NoteSerializer))
        return self.shown(alert)


class Thresholds(Edited):
    """Limits on a column or a formula, for each row or for each ring's figure."""

    queryset = Threshold.objects.all()
    serializer_class = serializer_of(Threshold, "Threshold")
    filterset_class = filters(Threshold, tunnel="tunnel")


@extend_schema_field(BINARY)
class TableField(serializers.FileField):
    pass


class TableSerializer(serializers.Serializer):
    file = TableField()


class OutcomeSerializer(serializers.Serializer):
    message = serializers.CharField()


class LimitCalls(Guarded):
    queryset = Tunnel.objects.select_related("machine")

    @extend_schema(request=TableSerializer, responses=OutcomeSerializer)
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def limits(self, request: Request, pk: str) -> Response:
        """Upload a table of limits. Those that the tunnel has already are passed over."""
        tunnel, file = self.get_object(), self.sent(TableSerializer)["file"]
        return Response({"message": tables.import_limits(tunnel, file, self.user)})

    @extend_schema(responses=EpisodeSerializer(many=True), filters=False)
    @action(detail=True)
    def episodes(self, request: Request, pk: str) -> Response:
        """Each run of rows, or each ring, that is outside a limit, in drive order."""
        found = limits.listing(self.get_object())
        shown = np.array(self.paginate_queryset(range(length(found.table))), dtype=int)
        records = EpisodeSerializer(found.only(shown).records(), many=True)
        return self.get_paginated_response(records.data)

    def episodes_file(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """A row per episode."""
        found = limits.listing(tunnel := self.get_object())
        return exports.download([exports.episodes(found, tunnel)], f"{tunnel} episodes", kind)
