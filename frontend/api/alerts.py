from django_filters import BooleanFilter, FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Edited, Listed, Reachable, Record, filters, id_filter
from projects import alerts
from projects.models import Alert, Role, Threshold, Tunnel


class AlertSerializer(serializers.ModelSerializer):
    class Meta:
        model = Alert
        exclude = ["cause"]


class NoteSerializer(serializers.Serializer):
    note = serializers.CharField(default="", allow_blank=True, max_length=2000)


class AlertFilters(FilterSet):
    open = BooleanFilter("acknowledged_at", "isnull", label="Not yet acknowledged")
    tunnel = id_filter("tunnel")
    project = id_filter("tunnel__project")


class Alerts(Listed):
    queryset = Alert.objects.all()
    serializer_class = AlertSerializer
    filterset_class = AlertFilters

    @extend_schema(request=NoteSerializer)
    @action(detail=True, methods=["post"])
    def acknowledge(self, request: Request, pk: str) -> Response:
        alerts.acknowledge(alert := self.get_object(), self.user, **self.sent(NoteSerializer))
        return self.shown(alert)


class ThresholdSerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)

    class Meta:
        model = Threshold
        fields = "__all__"


class Thresholds(Edited):
    queryset = Threshold.objects.all()
    serializer_class = ThresholdSerializer
    filterset_class = filters(Threshold, tunnel="tunnel")
