from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Guarded
from projects import feeds
from projects.models import Feed


class FeedSerializer(serializers.ModelSerializer):
    state = serializers.ChoiceField(["working", "refused", "failing", "silent"], read_only=True)

    class Meta:
        model = Feed
        exclude = ["id", "tunnel"]


class FeedCalls(Guarded):
    @extend_schema(responses=FeedSerializer(many=True), filters=False)
    @action(detail=True)
    def feeds(self, request: Request, pk: str) -> Response:
        """The feeds that run at the site, each as it last reported."""
        return self.page(self.get_object().feeds.all(), FeedSerializer)

    @extend_schema(request=FeedSerializer, responses=FeedSerializer)
    @feeds.mapping.post
    def report_feed(self, request: Request, pk: str) -> Response:
        """Report a feed's health. One that has not for three minutes is shown as silent."""
        tunnel = self.get_object()
        return Response(FeedSerializer(feeds.report(tunnel, **self.sent(FeedSerializer))).data)
