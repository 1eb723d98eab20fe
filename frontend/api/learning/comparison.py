"""The finished runs of every project, side by side."""

from typing import Any

import polars as pl
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Guarded, Id
from projects.models import Result
from workers.runs import comparison, registry


class ComparisonFilterSerializer(serializers.Serializer):
    project = Id(required=False)
    tunnel = Id(required=False)
    task = serializers.ChoiceField(registry.choices(), required=False)
    method = serializers.CharField(required=False)


class ComparedSerializer(serializers.Serializer):
    run = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    project = serializers.IntegerField()
    project_name = serializers.CharField()
    tunnel = serializers.IntegerField()
    tunnel_name = serializers.CharField()
    task = serializers.CharField()
    method = serializers.CharField()
    score = serializers.FloatField(allow_null=True, help_text="MAE in kN·m, or macro-F1.")
    baseline = serializers.FloatField(
        allow_null=True, help_text="That of repeating the last value."
    )
    skill = serializers.FloatField(allow_null=True, help_text="The share of its error saved.")
    scored_on = serializers.CharField(help_text="Equal for runs scored on the same rows.")
    rank = serializers.IntegerField(allow_null=True, help_text="Among those runs alone.")
    ranked_among = serializers.IntegerField()
    sources = serializers.ListField(child=serializers.DictField())
    live = serializers.BooleanField()


class Comparison(Guarded):
    """The finished runs of every project that you can see."""

    queryset = Result.objects.none()
    serializer_class = ComparedSerializer
    filter_backends = []

    @extend_schema(parameters=[ComparisonFilterSerializer])
    def list(self, request: Request) -> Response:
        rows = comparison.rows(self.paginate_queryset(self._runs()) or [], self.user)
        return self.get_paginated_response(ComparedSerializer(rows, many=True).data)

    def table(self, request: Request, kind: str) -> StreamingHttpResponse:
        rows = [
            row | {"sources": "; ".join(source["name"] for source in row["sources"])}
            for row in comparison.rows(self._runs(), self.user)
        ]
        table = pl.DataFrame(rows, list(ComparedSerializer().fields), infer_schema_length=None)
        return exports.download([table], "Runs", kind)

    def _runs(self) -> Any:
        asked = self.sent(ComparisonFilterSerializer, self.request.query_params)
        return comparison.results(self.user, **asked).values_list("run", flat=True)
