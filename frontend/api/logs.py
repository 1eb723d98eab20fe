"""Uploading logs and ground labels, and what can be done with them afterwards."""

import json
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Guarded, Id, Removed, filters
from frontend.api.jobs import QueuedSerializer, queued
from projects import deletion
from projects.logs import mends, originals, uploads
from projects.logs.report import Report
from projects.models import Log, Role
from projects.models.tunnels import validate_time_zone
from projects.reading.options import ColumnMap, parse_mapping

BINARY = {"type": "string", "format": "binary"}


class MappingField(serializers.JSONField):
    """In a multipart request it may be text or a file."""

    def get_value(self, dictionary: Any) -> Any:
        return serializers.Field.get_value(self, dictionary)

    def to_internal_value(self, data: Any) -> Any:
        try:
            text = data.read(2**23) if isinstance(data, UploadedFile) else data
            mapping = json.loads(text) if isinstance(text, str | bytes) else text
            if "\\u0000" not in json.dumps(mapping, ensure_ascii=False).encode().decode():
                return mapping
        except ValueError, RecursionError:
            pass
        return self.fail("invalid")


class ReadingSerializer(serializers.Serializer):
    mapping = MappingField(
        required=False, help_text='For each header, such as {"T": {"channel": "torque"}}.'
    )
    sheet = serializers.CharField(required=False, max_length=200, trim_whitespace=False)
    day_first = serializers.BooleanField(required=False, allow_null=True)
    year_first = serializers.BooleanField(required=False, allow_null=True)
    decimal = serializers.ChoiceField([".", ","], required=False)


class LogReadingSerializer(ReadingSerializer):
    time_zone = serializers.CharField(
        required=False,
        max_length=64,
        validators=[validate_time_zone],
        help_text="If not the tunnel's.",
    )
    daylight_saving = serializers.BooleanField(required=False, allow_null=True)
    first_half = serializers.ChoiceField(
        ["am", "pm", "24"], required=False, help_text="Where a 12-hour clock with no marks starts."
    )
    empty_cells = serializers.ChoiceField(
        ["all", "ring", "none"], required=False, help_text="Whose empty cells take the last value."
    )
    tags = serializers.BooleanField(
        required=False, allow_null=True, help_text="False: read a historian's lines as plain rows."
    )
    merge = serializers.BooleanField(
        required=False, allow_null=True, help_text="It is of this drive, though its values differ."
    )


class MendSerializer(LogReadingSerializer):
    also = serializers.ListField(
        child=Id(),
        required=False,
        help_text="The other logs to mend, among the preview's `alike`. By default, all of them.",
    )


class UploadSerializer(ReadingSerializer):
    file = serializers.ListField(child=serializers.FileField(max_length=255), min_length=1)


class LogUploadSerializer(UploadSerializer, LogReadingSerializer):
    hold = serializers.BooleanField(
        default=False, help_text="Keep the files for a preview, and import nothing yet."
    )


class LabelUploadSerializer(UploadSerializer):
    source: Any = serializers.ChoiceField(
        [Log.Kind.MAPPED, Log.Kind.DESIGN], default=Log.Kind.MAPPED
    )


class UploadedSerializer(serializers.Serializer):
    job = serializers.IntegerField(allow_null=True, help_text="The last of `jobs`.")
    jobs = serializers.ListField(child=serializers.IntegerField(), help_text="One for each file.")
    logs = serializers.ListField(child=serializers.IntegerField())


def _reading(sent: dict[str, Any], kind: str) -> tuple[ColumnMap, uploads.Answers]:
    answers = {key: sent.get(key) for key in (*uploads.READING, "merge")}
    given = {key: value for key, value in answers.items() if value is not None}
    return parse_mapping(sent.get("mapping"), uploads.channels_of(kind)), given


class UploadCalls(Guarded):
    @extend_schema(request=LogUploadSerializer, responses={202: UploadedSerializer})
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def logs(self, request: Request, pk: str) -> Response:
        """Upload one or more logs. A file that was sent before adds nothing."""
        return self._receive(self.get_object(), self.sent(LogUploadSerializer), Log.Kind.FILE)

    @extend_schema(request=LabelUploadSerializer, responses={202: UploadedSerializer})
    @action(
        detail=True, methods=["post"], url_path="ground-labels", parser_classes=[MultiPartParser]
    )
    def ground_labels(self, request: Request, pk: str) -> Response:
        """Upload a table of ground classes by chainage, ring or time."""
        tunnel, sent = self.get_object(), self.sent(LabelUploadSerializer)
        return self._receive(tunnel, sent, sent["source"])

    @extend_schema(request=UploadSerializer, responses={202: UploadedSerializer})
    @action(detail=True, methods=["post"], url_path="shift-log", parser_classes=[MultiPartParser])
    def shift_log(self, request: Request, pk: str) -> Response:
        """Upload a shift sheet: a date, a shift, from, to, a cause and a remark for each stop."""
        return self._receive(self.get_object(), self.sent(UploadSerializer), Log.Kind.SHIFTS)

    @transaction.atomic
    def _receive(self, tunnel: Any, sent: dict[str, Any], kind: Log.Kind) -> Response:
        mapping, answers = _reading(sent, kind)
        logs = [
            uploads.keep(tunnel, f, kind, self.user, answers.get("sheet")) for f in sent["file"]
        ]
        starting = [] if sent.get("hold") else logs
        jobs = [uploads.start_import(log, self.user, mapping, answers).pk for log in starting]
        answer = {"job": jobs[-1] if jobs else None, "jobs": jobs, "logs": [log.pk for log in logs]}
        return Response(answer, 202)


class LogSerializer(serializers.ModelSerializer):
    report = serializers.SerializerMethodField()

    class Meta:
        model = Log
        exclude = ["first", "last", "created_by", "open_ends"]

    def get_report(self, log: Log) -> Report | None:
        return log.report


class Logs(Removed):
    queryset = Log.objects.all()
    serializer_class = LogSerializer
    filterset_class = filters(Log, "status", "kind", tunnel="tunnel")
    roles = {"preview": Role.VIEWER}

    @extend_schema(responses={202: QueuedSerializer})
    def destroy(self, request: Request, *arguments: Any, **options: Any) -> Response:
        """Remove the log, and the rows that no other log has. It can be restored for 30 days."""
        return queued(uploads.start_removal(self.get_object(), self.user))

    @extend_schema(request=None, responses={202: QueuedSerializer})
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Put back a removed log, and its rows."""
        return queued(uploads.start_restoring(deletion.find(Log, self.user, int(pk)), self.user))

    @extend_schema(responses={(200, "application/octet-stream"): BINARY})
    @action(detail=True)
    def original(self, request: Request, pk: str) -> StreamingHttpResponse:
        log = self.get_object()
        return exports.attachment(originals.parts(log), log.name)

    @extend_schema(request=LogReadingSerializer, responses={200: {"type": "object"}})
    @action(detail=True, methods=["post"])
    def preview(self, request: Request, pk: str) -> Response:
        """How each column would be read, and the logs `alike` that a mend would also change."""
        log = self.get_object()
        reading = _corrections(log, self.sent(LogReadingSerializer), Log.Kind.FILE)
        alike = [{"id": other.pk, "name": str(other)} for other in mends.touched(log, *reading)]
        return Response(uploads.preview(log, *reading) | {"alike": alike})

    @extend_schema(request=MendSerializer, responses={202: QueuedSerializer})
    @action(detail=True, methods=["post"], url_path="import")
    def start_import(self, request: Request, pk: str) -> Response:
        """Import a log that waits or has failed, or mend the way an imported one was read."""
        log, sent = self.get_object(), self.sent(MendSerializer)
        reading = _corrections(log, sent, log.kind)
        return queued(uploads.start_import(log, self.user, *reading, sent.get("also")))


def _corrections(log: Log, sent: dict[str, Any], kind: str) -> tuple[ColumnMap, uploads.Answers]:
    """A file that has failed keeps what it was sent with, unless `mapping` is emptied."""
    mapping, answers = _reading(sent, kind)
    if log.status == Log.Status.IMPORTED:
        return (mends.with_units_emptied(log, mapping) if log.holds_rows else mapping), answers
    kept, answers = uploads.with_last_try(log, mapping, answers)
    return (kept if log.kind == Log.Kind.FILE and sent.get("mapping") != {} else mapping), answers
