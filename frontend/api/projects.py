"""Projects, with their members, machines and audit trail."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.alerts import TableSerializer
from frontend.api.base import Edited, Guarded, Listed, Reachable, Record, filters
from projects.accounts import access, members
from projects.documents import files
from projects.models import Event, Machine, Mail, Membership, Project, Role


class ProjectSerializer(Record):
    class Meta:
        model = Project
        fields = ["id", "name", "tariff", "currency", "code", "simulated", "created_at"]

    def create(self, validated_data: dict[str, Any]) -> Project:
        return members.add_project(self.context["request"].user, **validated_data)


class AlertMailSerializer(serializers.Serializer):
    alerts_by_mail = serializers.BooleanField()


class Projects(Edited):
    queryset = Project.objects.all()
    serializer_class = ProjectSerializer
    roles = {"partial_update": Role.OWNER, "alert_mail": Role.VIEWER}

    @extend_schema(request=AlertMailSerializer, responses=AlertMailSerializer)
    @action(detail=True, methods=["put"], url_path="alert-mail")
    def alert_mail(self, request: Request, pk: str) -> Response:
        """Whether you are sent this project's alerts by e-mail."""
        project, wish = self.get_object(), self.sent(AlertMailSerializer)
        members.set_alert_mail(project, self.user, wish["alerts_by_mail"])
        return Response(wish)

    @extend_schema(methods=["PUT"], request=TableSerializer)
    @extend_schema(responses={204: None})
    @action(detail=True, methods=["put", "delete"], parser_classes=[MultiPartParser])
    def logo(self, request: Request, pk: str) -> Response:
        """Set or remove the picture at the head of its reports: a PNG or a JPEG."""
        project = self.get_object()
        file = self.sent(TableSerializer)["file"] if request.method == "PUT" else None
        files.set_logo(project, file, self.user)
        return Response(status=204)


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


class InvitedSerializer(MemberSerializer):
    notice = serializers.SerializerMethodField(help_text="What becomes of the invitation.")

    class Meta(MemberSerializer.Meta):
        fields = [*MemberSerializer.Meta.fields, "notice"]

    def get_notice(self, membership: Membership) -> str:
        return members.invitation_notice(membership.user)


class Members(mixins.CreateModelMixin, mixins.DestroyModelMixin, Listed):
    """Posting an address invites that person, or changes their role."""

    queryset = Membership.objects.select_related("user")
    filterset_class = filters(Membership, "role", project="project")
    roles = {"destroy": Role.VIEWER}

    def get_serializer_class(self) -> type[MemberSerializer]:
        return InvitedSerializer if self.action == "create" else MemberSerializer

    def perform_destroy(self, instance: Membership) -> None:
        members.remove_member(instance, self.user)


class MailSerializer(serializers.ModelSerializer):
    email = serializers.EmailField(source="user.email")

    class Meta:
        model = Mail
        exclude = ["user", "text", "path", "due_at"]


class Outbox(mixins.ListModelMixin, Guarded):
    """The last 30 days' invitations and alert mail, in the projects that you own."""

    queryset = Mail.objects.select_related("user")
    serializer_class = MailSerializer
    filterset_class = filters(Mail, "status", "kind", project="project")

    def get_queryset(self) -> Any:
        return access.visible(self.queryset.all(), self.user, Role.OWNER)


class MachineSerializer(Record):
    project = Reachable(Project, Role.EDITOR)

    class Meta:
        model = Machine
        exclude = ["former_tunnels"]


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
