"""A period's report: as it stands now, as it was issued, its comments and its schedules."""

from typing import Any, TypedDict

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Edited, Guarded, Listed, Reachable, Record, filters
from frontend.api.protocol.schema import typed
from projects.documents import files, issuing, report
from projects.documents.periods import Covered
from projects.models import (
    IssuedReport,
    ReportComment,
    ReportPeriod,
    ReportSchedule,
    ReportSection,
    Role,
    Tunnel,
)


def _sections() -> serializers.ListField:
    child = serializers.ChoiceField(ReportSection.choices)
    return serializers.ListField(child=child, required=False, help_text="Left out: all of them.")


class ReportSerializer(serializers.Serializer):
    period = serializers.ChoiceField(ReportPeriod.choices, default="day")
    date = serializers.CharField(
        default="", help_text="A working day in it, or a moment. Left out: the latest row's."
    )
    shift = serializers.IntegerField(default=1, min_value=1, max_value=3)
    sections = _sections()


class IssuedSerializer(serializers.ModelSerializer):
    author = serializers.CharField(read_only=True, allow_null=True)
    sections = _sections()

    class Meta:
        model = IssuedReport
        exclude = ["document", "pdf", "xlsx"]
        validators: list[Any] = []


class Changes(TypedDict):
    changes: list[dict[str, str]] | None


class ReportCalls(Guarded):
    queryset = Tunnel.objects.select_related("machine", "project")

    def chosen(self, data: Any = None) -> tuple[Tunnel, Covered, list[str]]:
        tunnel, asked = self.get_object(), self.sent(ReportSerializer, data)
        covered = report.covered_by(tunnel, asked["period"], asked["date"], asked["shift"])
        return tunnel, covered, asked.get("sections", [])

    def report_file(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """The report of a shift, day, week or month, from the data as it is now."""
        tunnel, covered, sections = self.chosen(request.query_params)
        write = files.pdf if kind == "pdf" else files.xlsx
        made = write(report.document(tunnel, covered, sections), files.logo_of(tunnel.project_id))
        return exports.attachment([made], f"{tunnel} {covered.title}.{kind}", files.TYPES[kind])

    @extend_schema(request=ReportSerializer, responses={201: IssuedSerializer})
    @action(detail=True, methods=["post"])
    def reports(self, request: Request, pk: str) -> Response:
        """Issue a report, which is then kept as it is."""
        return Response(IssuedSerializer(issuing.issue(*self.chosen(), self.user)).data, 201)


class IssuedReports(Listed):
    queryset = IssuedReport.objects.defer("document", "pdf", "xlsx").select_related("author")
    serializer_class = IssuedSerializer
    filterset_class = filters(IssuedReport, "period", tunnel="tunnel")

    @extend_schema(responses=typed(Changes))
    @action(detail=True)
    def changes(self, request: Request, pk: str) -> Response:
        """Each `figure` that later data has changed, as `issued` and `now`. Null: ask again."""
        return Response(Changes(changes=issuing.changes(self.get_object())))

    def issued_file(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """The very file that was issued."""
        found = self.get_object()
        name = f"{found.tunnel} {found}.{kind}"
        return exports.attachment([bytes(getattr(found, kind))], name, files.TYPES[kind])


class CommentSerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)
    author = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = ReportComment
        fields = "__all__"

    def save(self, **fields: Any) -> Any:
        """Whoever last changed the words is their author."""
        return super().save(author=self.context["request"].user)


class Comments(Edited):
    queryset = ReportComment.objects.select_related("author")
    serializer_class = CommentSerializer
    filterset_class = filters(ReportComment, "period", tunnel="tunnel")


class ScheduleSerializer(Record):
    tunnel = Reachable(Tunnel, Role.EDITOR)
    sections = _sections()
    recipients = serializers.ListField(child=serializers.EmailField(), max_length=200)

    class Meta:
        model = ReportSchedule
        fields = "__all__"


class Schedules(Edited):
    """Mails each period's report to these members, about an hour after the period ends."""

    queryset = ReportSchedule.objects.all()
    serializer_class = ScheduleSerializer
    filterset_class = filters(ReportSchedule, tunnel="tunnel")
