"""Plans for a drive that has no rows, and the record for its next ring."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Edited, Finite, Guarded, Id, Reachable, Record, filters
from frontend.api.learning.knowledge import KnowledgeSerializer
from frontend.api.protocol.schema import typed
from projects.models import Machine, Plan, Role, Tunnel
from projects.planning import adoption, next_ring, plans, sources


class SectionSerializer(serializers.Serializer):
    ground_class = serializers.CharField(max_length=100, allow_blank=True)
    metres = Finite(min_value=0.01, max_value=200_000)


class PlanSerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)
    machine = Reachable(Machine, Role.VIEWER, required=False, allow_null=True)
    profile = serializers.ListField(
        child=SectionSerializer(),
        required=False,
        help_text="From the launch on. If left out, the tunnel's design profile.",
    )
    sources = serializers.ListField(
        child=Id(), required=False, help_text="Tunnels of this project to learn from."
    )
    knowledge = serializers.ListField(
        child=Id(), required=False, help_text="Tables of rates that are shared with this project."
    )
    adopted = serializers.BooleanField(source="is_adopted", read_only=True)

    class Meta:
        model = Plan
        exclude = ["deleted_at"]

    def validate_profile(self, profile: list[Any]) -> list[Any]:
        """A PATCH would let a section's own fields be left out."""
        if any(len(section) < 2 for section in profile):
            raise serializers.ValidationError("Each section needs `ground_class` and `metres`.")
        return profile

    def create(self, validated_data: dict[str, Any]) -> Any:
        if "profile" not in validated_data:
            tunnel, length = validated_data["tunnel"], validated_data["length"]
            validated_data["profile"] = plans.design_profile(tunnel, length)
        return super().create(validated_data)


class Plans(Edited):
    """Alternative ways to bore a tunnel, each learnt from earlier drives."""

    queryset = Plan.objects.select_related("tunnel__machine", "machine")
    serializer_class = PlanSerializer
    filterset_class = filters(Plan, tunnel="tunnel")

    @extend_schema(responses=typed(plans.Figures))
    @action(detail=True)
    def figures(self, request: Request, pk: str) -> Response:
        """Loads in each class, the drives behind them, and the duration with its 80 % range."""
        return Response(plans.figures(self.get_object()))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def adopt(self, request: Request, pk: str) -> Response:
        """Make this the programme: it replaces the tunnel's length, dates and milestones."""
        return self.shown(adoption.adopt(self.get_object(), self.user))


class PlanningCalls(Guarded):
    @extend_schema(responses=typed(next_ring.NextRing))
    @action(detail=True, url_path="next-ring")
    def best_rings(self, request: Request, pk: str) -> Response:
        """The best earlier rings in ground that bored like the last. A record, no experiment."""
        return Response(next_ring.of(self.get_object()))

    @extend_schema(request=None, responses={201: KnowledgeSerializer})
    @action(detail=True, methods=["post"])
    def rates(self, request: Request, pk: str) -> Response:
        """Keep the drive's loads and rates by class as knowledge, which an owner can share."""
        rates = sources.keep_rates(self.get_object(), self.user)
        return Response(KnowledgeSerializer(rates).data, 201)
