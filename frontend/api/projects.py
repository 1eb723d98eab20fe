"""Projects, with their members, machines and audit trail."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Edited, Listed, Reachable, Record, filters
from projects import deletion
from projects.accounts import members
from projects.models import Event, Machine, Membership, Project, Role


class Restorable(Edited):
    """Deleting takes an owner, who can undo it for 30 days."""

    queryset: Any

    def get_queryset(self) -> Any:
        if self.request.query_params.get("deleted") == "true":
            return deletion.deleted(self.queryset.model, self.user)
        return super().get_queryset()

    @extend_schema(
        parameters=[OpenApiParameter("deleted", bool, description="List those you can restore.")]
    )
    def list(self, request: Request, *arguments: Any, **options: Any) -> Response:
        return super().list(request)

    def perform_destroy(self, instance: Any) -> None:
        deletion.delete(instance, self.user)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        return self.shown(deletion.restore(self.queryset.model, self.user, int(pk)))


class ProjectSerializer(Record):
    class Meta:
        model = Project
        fields = ["id", "name", "tariff", "currency", "code", "simulated", "created_at"]

    def create(self, validated_data: dict[str, Any]) -> Project:
        return members.add_project(self.context["request"].user, **validated_data)


class AlertMailSerializer(serializers.Serializer):
    alerts_by_mail = serializers.BooleanField()


class Projects(Restorable):
    queryset = Project.objects.all()
    serializer_class = ProjectSerializer
    roles = {"partial_update": Role.OWNER, "destroy": Role.OWNER, "alert_mail": Role.VIEWER}

    @extend_schema(request=AlertMailSerializer, responses=AlertMailSerializer)
    @action(detail=True, methods=["put"], url_path="alert-mail")
    def alert_mail(self, request: Request, pk: str) -> Response:
        """Whether you are sent this project's alerts by e-mail."""
        project, wish = self.get_object(), self.sent(AlertMailSerializer)
        members.set_alert_mail(project, self.user, wish["alerts_by_mail"])
        return Response(wish)


class MemberSerializer(serializers.ModelSerializer):
    project = Reachable(Project, Role.OWNER)
    email = serializers.EmailField(source="user.email", max_length=254)
    role = serializers.ChoiceField(Role.choices)

    class Meta:
        model = Membership
        fields = ["id", "project", "email", "role"]

    def create(self, validated_data: dict[str, Any]) -> Membership:
        project, user, role = (validated_data[key] for key in ("project", "user", "role"))
        return members.set_role(project, user["email"], role, self.context["request"].user)


class Members(mixins.CreateModelMixin, mixins.DestroyModelMixin, Listed):
    """Posting an address invites that person, or changes their role."""

    queryset = Membership.objects.select_related("user")
    serializer_class = MemberSerializer
    filterset_class = filters(Membership, "role", project="project")
    roles = {"destroy": Role.VIEWER}

    def perform_destroy(self, instance: Membership) -> None:
        members.remove_member(instance, self.user)


class MachineSerializer(Record):
    project = Reachable(Project, Role.EDITOR)

    class Meta:
        model = Machine
        fields = "__all__"


class Machines(Edited):
    queryset = Machine.objects.all()
    serializer_class = MachineSerializer
    filterset_class = filters(Machine, project="project")


class EventSerializer(serializers.ModelSerializer):
    class Meta:
        model = Event
        fields = "__all__"


class Events(Listed):
    """The audit trail, latest first."""

    queryset = Event.objects.all()
    serializer_class = EventSerializer
    filterset_class = filters(Event, project="project")
