from frontend.api.base import Edited, Reachable, Record, filters
from projects.models import GroundInterval, Role, Tunnel


class IntervalSerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)

    class Meta:
        model = GroundInterval
        fields = "__all__"
        read_only_fields = ["log"]


class GroundIntervals(Edited):
    """A ground class between two chainages, rings, or times in seconds since 1970."""

    queryset = GroundInterval.objects.all()
    serializer_class = IntervalSerializer
    filterset_class = filters(GroundInterval, "source", tunnel="tunnel")
