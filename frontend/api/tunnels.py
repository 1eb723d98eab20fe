"""A tunnel's record. Its other calls come from the modules that this one draws on."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from frontend.api.alerts import LimitCalls
from frontend.api.base import Edited, Reachable, Record, filters
from frontend.api.columns import ColumnCalls
from frontend.api.dashboards import DashboardCalls
from frontend.api.feeds import FeedCalls
from frontend.api.ground import GroundCalls
from frontend.api.learning.predictions import PredictionCalls
from frontend.api.learning.runs import RunCalls
from frontend.api.logs import UploadCalls
from frontend.api.plans import PlanningCalls
from frontend.api.reports import ReportCalls
from frontend.api.rows import RowCalls
from frontend.api.stops import StopCalls
from projects.models import Machine, Project, Role, Tunnel
from projects.models.tunnels import on_quarter
from projects.reading.labels.classes import SCHEMES
from workers.runs import like


@extend_schema_field({"type": "string", "pattern": "^([01][0-9]|2[0-3]):(00|15|30|45)(:00)?$"})
class WallClockField(serializers.TimeField):
    """OpenAPI's own `time` must name a zone."""


class TunnelSerializer(Record):
    day_starts = WallClockField(required=False, validators=[on_quarter])
    project = Reachable(Project, Role.EDITOR)
    machine = Reachable(Machine, Role.VIEWER, required=False, allow_null=True)
    like = Reachable(
        Tunnel,
        Role.VIEWER,
        required=False,
        allow_null=True,
        help_text="A tunnel of the same project, whose files, limits and models a new one takes.",
    )
    ground_scheme = serializers.ChoiceField(
        list(SCHEMES), required=False, allow_blank=True, help_text="Blank: told from the labels."
    )
    columns = serializers.ListField(
        source="every_column", child=serializers.CharField(), read_only=True
    )
    order = serializers.CharField(read_only=True, help_text="Blank until the first rows.")

    class Meta:
        model = Tunnel
        exclude = [
            "deleted_at",
            "answers",
            "ground_spellings",
            "edition",
            "labels_edition",
            "rows_clock",
        ]

    def create(self, validated_data: dict[str, Any]) -> Tunnel:
        if validated_data.get("like"):
            return like.add(self.context["request"].user, **validated_data)
        return super().create(validated_data)

    def update(self, instance: Tunnel, validated_data: dict[str, Any]) -> Tunnel:
        if validated_data.pop("like", instance.like) != instance.like:
            raise serializers.ValidationError({"like": "This cannot be changed."})
        return super().update(instance, validated_data)


class Tunnels(
    UploadCalls,
    FeedCalls,
    RowCalls,
    RunCalls,
    PredictionCalls,
    DashboardCalls,
    StopCalls,
    LimitCalls,
    ColumnCalls,
    GroundCalls,
    PlanningCalls,
    ReportCalls,
    Edited,
):
    queryset = Tunnel.objects.select_related("machine")
    serializer_class = TunnelSerializer
    filterset_class = filters(Tunnel, project="project")
    roles = {"predict_torque": Role.VIEWER, "predict_ground": Role.VIEWER}
