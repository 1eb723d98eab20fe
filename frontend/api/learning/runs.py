"""Starting runs, and reading what they found."""

from dataclasses import replace
from typing import Any, TypedDict

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend import exports
from frontend.api.base import Finite, Guarded, Id, Listed, filters
from frontend.api.jobs import QueuedSerializer, queued
from frontend.api.protocol.schema import typed
from projects.errors import NotReady
from projects.models import Result, Run
from projects.reading.limits import MAX_COLUMNS
from workers.ml.settings import Setting
from workers.runs import findings, registry, results
from workers.runs.registry import TASKS
from workers.runs.sources import MOST_SOURCES
from workers.runs.start import start_run
from workers.serving import live

_FIELDS: dict[type, type[serializers.Field]] = {
    bool: serializers.BooleanField,
    int: serializers.IntegerField,
    float: Finite,
    str: serializers.CharField,
}


class StartSerializer(serializers.Serializer):
    sources = serializers.ListField(
        child=Id(),
        required=False,
        allow_null=True,
        max_length=MOST_SOURCES,
        help_text="Tunnels to start from. Left out, the run chooses; empty, it uses none.",
    )
    knowledge = serializers.ListField(
        child=Id(), required=False, max_length=MOST_SOURCES, help_text="The same, by knowledge id."
    )
    go_live = serializers.BooleanField(
        required=False, help_text="Replace the live model when done."
    )

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = {"task": serializers.ChoiceField(registry.choices()), **super().get_fields()}
        for task in registry.TASKS.values():
            for name, setting in task.settings.items():
                tasks = [key for key, each in registry.TASKS.items() if name in each.settings]
                words = f"{setting.label}, for {' or '.join(tasks)}. {setting.help}".strip()
                fields[name] = _field(setting, required=False, help_text=words)
        return fields


def _field(setting: Setting, **options: Any) -> serializers.Field:
    if setting.many:
        child = _field(replace(setting, many=False))
        return serializers.ListField(child=child, max_length=MAX_COLUMNS, **options)
    if setting.choices:
        return serializers.ChoiceField(list(setting.choices), **options)
    if setting.bounds:
        options["min_value"], options["max_value"] = setting.bounds
    return _FIELDS[setting.type](**options)


class StartedSerializer(QueuedSerializer):
    id = serializers.IntegerField()


class RunCalls(Guarded):
    @extend_schema(request=StartSerializer, responses={202: StartedSerializer})
    @action(detail=True, methods=["post"])
    def runs(self, request: Request, pk: str) -> Response:
        """Start a run. A tunnel's first successful run of a task goes live by itself."""
        run = start_run(self.get_object(), by=self.user, **self.sent(StartSerializer))
        return Response({"id": run.pk, "job": run.job_id}, 202)


class ResultSerializer(serializers.ModelSerializer):
    report = serializers.SerializerMethodField()

    class Meta:
        model = Result
        exclude = ["run", *Result.BLOBS]

    def get_report(self, result: Result) -> dict[str, Any]:
        return TASKS[result.run.task].worded(result.report)


class RunSerializer(serializers.ModelSerializer):
    status = serializers.CharField(source="job.status")

    class Meta:
        model = Run
        fields = ["id", "tunnel", "task", "job", "status", "settings", "sources", "created_at"]


class WholeRunSerializer(RunSerializer):
    result = ResultSerializer(allow_null=True)
    live = serializers.BooleanField(source="live_models.exists")

    class Meta(RunSerializer.Meta):
        fields = [*RunSerializer.Meta.fields, "live", "result"]


class PlaceSerializer(serializers.Serializer):
    axis = serializers.ChoiceField(["chainage", "ring", "row"], required=False)
    place = Finite(required=False, help_text="Left out, the latest sample is explained.")


class Explanation(TypedDict):
    sentences: list[str]


class Trials(TypedDict):
    leaderboard: list[findings.Standing]
    trials: list[dict[str, Any]]


class Runs(Listed):
    queryset = Run.objects.select_related("job")
    filterset_class = filters(Run, "task", tunnel="tunnel", project="tunnel__project")

    def get_serializer_class(self) -> type[RunSerializer]:
        return RunSerializer if self.action == "list" else WholeRunSerializer

    @extend_schema(request=None, responses={202: QueuedSerializer})
    @action(detail=True, methods=["post"], url_path="go-live")
    def go_live(self, request: Request, pk: str) -> Response:
        """Have this run answer the tunnel's predictions."""
        return queued(live.request_live(self.get_object(), self.user))

    @extend_schema(responses=typed(Trials))
    @action(detail=True)
    def trials(self, request: Request, pk: str) -> Response:
        """A ground study's tuning so far."""
        run = self.get_object()
        trials = list(run.trials.exclude(state="final").values_list("record", flat=True))
        return Response(Trials(leaderboard=findings.leaderboard(run), trials=trials))

    @extend_schema(parameters=[PlaceSerializer], responses=typed(Explanation))
    @action(detail=True)
    def explanation(self, request: Request, pk: str) -> Response:
        """Why a ground run gave a place its class."""
        run, asked = self.get_object(), self.sent(PlaceSerializer, request.query_params)
        return Response(Explanation(sentences=findings.explanation(run, **asked)))

    def series(self, request: Request, pk: str, kind: str) -> StreamingHttpResponse:
        """What the run predicted for each row or sample that it was scored on."""
        run = self.get_object()
        result = results.of(run)
        if not (result and (series := results.series_of(run.pk).get(run.task))):
            raise NotReady("Only a torque or ground run that has succeeded has predictions.")
        table = exports.predictions(series, run.tunnel, result.report.get("classes", []))
        return exports.download([table], str(run), kind)
