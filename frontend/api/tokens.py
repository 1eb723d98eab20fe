from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Guarded, Reachable
from projects import accounts
from projects.models import Project, Role, Token


class TokenSerializer(serializers.ModelSerializer):
    project = Reachable(Project, Role.VIEWER, required=False, allow_null=True)

    class Meta:
        model = Token
        fields = ["id", "name", "read_only", "project", "expires_at", "created_at"]


class NewTokenSerializer(TokenSerializer):
    secret = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]


class Tokens(mixins.ListModelMixin, mixins.DestroyModelMixin, Guarded):
    """Your own API tokens. Deleting one revokes it."""

    queryset = Token.objects.none()
    serializer_class = TokenSerializer

    def get_queryset(self) -> Any:
        return accounts.tokens_of(self.user)

    def get_object(self) -> Any:
        return super(Guarded, self).get_object()

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        tokens = self.get_queryset()
        secret = accounts.issue_token(self.user, **self.sent(TokenSerializer))
        token = tokens.get(digest=accounts.digest(secret))
        return Response({**TokenSerializer(token).data, "secret": secret}, 201)
