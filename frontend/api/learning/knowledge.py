"""What tunnels have learnt: listing it, moving it as a file, sharing it, and what it gains."""

from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import DELETED, Guarded, Id, Listed, Reachable, Removed, filters
from frontend.api.logs import BINARY
from projects import sharing
from projects.accounts import access
from projects.models import Gain, Knowledge, Project, Role, Share, Task
from workers.runs import gains, registry, sources


class KnowledgeSerializer(serializers.ModelSerializer):
    class Meta:
        model = Knowledge
        fields = ["id", "project", "source", "task", "name", "description", "created_at"]


class ImportSerializer(serializers.Serializer):
    project = Reachable(Project, Role.EDITOR)
    task = serializers.ChoiceField(registry.choices(with_models=True), default=str(Task.TORQUE))
    file = serializers.FileField(max_length=255)


class UserOfKnowledgeSerializer(serializers.Serializer):
    usable_by = Id(required=False, help_text="Only what this project of yours may use.")


class ExportSerializer(serializers.Serializer):
    whole = serializers.BooleanField(
        default=False, help_text="For torque: the whole model, and not the law alone."
    )


class KnowledgeCalls(Removed):
    """Each w0 and ground classifier that your projects own or have been given."""

    queryset = Knowledge.objects.defer("data")
    serializer_class = KnowledgeSerializer
    filterset_class = filters(Knowledge, "task", source="source")
    parser_classes = [MultiPartParser]
    roles = {"file": Role.OWNER}

    def present(self) -> Any:
        projects = access.projects_of(self.user)
        if only := self.sent(UserOfKnowledgeSerializer, self.request.query_params).get("usable_by"):
            projects = projects.filter(project=only)
        return sharing.usable(pk__in=projects)

    @extend_schema(parameters=[UserOfKnowledgeSerializer, DELETED])
    def list(self, request: Request, *arguments: Any, **options: Any) -> Response:
        return super().list(request)

    def retrieve(self, request: Request, *arguments: Any, **options: Any) -> Response:
        return self.shown(get_object_or_404(self.get_queryset(), pk=options["pk"]))

    @extend_schema(request=ImportSerializer, responses={201: KnowledgeSerializer})
    def create(self, request: Request) -> Response:
        """Import a file that another installation exported."""
        return self.shown(sources.import_file(**self.sent(ImportSerializer), by=self.user), 201)

    @extend_schema(
        parameters=[ExportSerializer], responses={(200, "application/octet-stream"): BINARY}
    )
    @action(detail=True)
    def file(self, request: Request, pk: str) -> StreamingHttpResponse:
        """Only an owner of the project that it belongs to may take it away."""
        knowledge, asked = self.get_object(), self.sent(ExportSerializer, request.query_params)
        name, data = sources.export_file(knowledge, self.user, **asked)
        return exports.attachment([data], name)


class ShareSerializer(serializers.ModelSerializer):
    knowledge = Reachable(Knowledge, Role.OWNER)
    code = serializers.UUIDField(
        write_only=True,
        help_text="The `code` of the project to get it.",
        error_messages={"invalid": "Give the other project's `code`, of 36 characters."},
    )

    class Meta:
        model = Share
        fields = [
            "id",
            "knowledge",
            "code",
            "whole",
            "recipient_name",
            "created_at",
            "withdrawn_at",
        ]
        read_only_fields = ["withdrawn_at"]
        validators: list[Any] = []

    def create(self, validated_data: dict[str, Any]) -> Share:
        return sharing.share(**validated_data, by=self.context["request"].user)


class Shares(mixins.CreateModelMixin, mixins.DestroyModelMixin, Listed):
    """What your projects have shared. Deleting a share withdraws it."""

    queryset = Share.objects.all()
    serializer_class = ShareSerializer
    filterset_class = filters(Share, knowledge="knowledge", project="knowledge__project")
    roles = {"destroy": Role.OWNER}

    def perform_destroy(self, instance: Share) -> None:
        sharing.withdraw(instance, self.user)


class GainSerializer(serializers.ModelSerializer):
    class Meta:
        model = Gain
        fields = ["knowledge", "tunnel", "gain", "saved"]


class JobsSerializer(serializers.Serializer):
    jobs = serializers.ListField(child=serializers.IntegerField())


class Gains(mixins.ListModelMixin, Guarded):
    """The share of error that each w0 saves at the start of each tunnel."""

    queryset = Gain.objects.none()
    serializer_class = GainSerializer
    filterset_class = filters(Gain, tunnel="tunnel")

    def get_queryset(self) -> Any:
        return gains.measured(self.user)

    @extend_schema(request=None, responses={202: JobsSerializer})
    def create(self, request: Request) -> Response:
        """Measure them anew for every tunnel that you may edit."""
        return Response({"jobs": [job.pk for job in gains.start(self.user)]}, 202)
