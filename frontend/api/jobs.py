from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Listed, filters
from projects import jobs
from projects.models import Job


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = [
            *("id", "tunnel", "log", "kind", "status", "progress", "message", "question"),
            *("created_at", "finished_at"),
        ]


class QueuedSerializer(serializers.Serializer):
    job = serializers.IntegerField()


def queued(job: Job) -> Response:
    return Response({"job": job.pk}, 202)


class Jobs(Listed):
    queryset = Job.objects.filter(parent=None)
    serializer_class = JobSerializer
    filterset_class = filters(Job, "status", "kind", tunnel="tunnel", project="project")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """A job that has ended is left as it is."""
        jobs.cancel(job := self.get_object(), self.user)
        return self.shown(job)
