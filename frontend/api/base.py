"""What every endpoint shares: the access rule, and ids in bodies that obey it too."""

import math
from typing import Any, cast

from django.db import models
from django.db.models import QuerySet
from django.forms import IntegerField
from django_filters import FilterSet, NumberFilter
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from projects import changes, deletion
from projects.accounts import access
from projects.models import Role, User

LARGEST_ID = 2**53
DELETED = OpenApiParameter("deleted", bool, description="List those you can restore.")


class Id(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=LARGEST_ID, **options)


class Finite(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if not math.isfinite(value := super().to_internal_value(data)):
            self.fail("invalid")
        return value


@extend_schema_field({"type": "integer", "minimum": 1})
class Reachable(serializers.PrimaryKeyRelatedField):
    """The id of an object on which the caller has this role."""

    def __init__(self, model: type[models.Model], role: Role, **options: Any) -> None:
        self.model, self.role = model, role
        super().__init__(queryset=model._default_manager.all(), **options)

    def to_internal_value(self, data: Any) -> Any:
        pk = Id().run_validation(data)
        return access.fetch(self.model, self.context["request"].user, pk, self.role)


class Record(serializers.ModelSerializer):
    """Saves through `projects.changes`. A record never moves to another project or tunnel."""

    serializer_field_mapping = serializers.ModelSerializer.serializer_field_mapping | {
        models.FloatField: Finite
    }

    def create(self, validated_data: dict[str, Any]) -> Any:
        model: Any = self.Meta.model
        return changes.add(model(**validated_data), self.context["request"].user)

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        for parent in ("project", "tunnel"):
            if parent in validated_data and validated_data.pop(parent) != getattr(instance, parent):
                raise serializers.ValidationError({str(parent): "This cannot be changed."})
        return changes.change(instance, self.context["request"].user, **validated_data)


def id_filter(path: str) -> NumberFilter:
    """By number, so that the answer never tells whether another project's id exists."""
    return _WholeNumberFilter(path, min_value=1, max_value=LARGEST_ID)


@extend_schema_field({"type": "integer", "minimum": 1})
class _WholeNumberFilter(NumberFilter):
    field_class = IntegerField


def filters(model: type[models.Model], *fields: str, **ids: str) -> type[FilterSet]:
    numbers = {name: id_filter(path) for name, path in ids.items()}
    meta = type("Meta", (), {"model": model, "fields": list(fields)})
    return type(f"{model.__name__}Filters", (FilterSet,), {**numbers, "Meta": meta})


class Guarded(GenericViewSet):
    """Reading takes a viewer and anything else an editor, unless `roles` names the action."""

    roles: dict[str, Role] = {}
    lookup_value_regex = "[0-9]{1,18}"
    http_method_names = ["get", "post", "put", "patch", "delete", "head"]

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet[Any]:
        return access.visible(super().get_queryset(), self.user)

    def role(self) -> Role:
        usual = Role.VIEWER if self.request.method in SAFE_METHODS else Role.EDITOR
        return self.roles.get(self.action, usual)

    def get_object(self) -> Any:
        return access.fetch(super().get_queryset(), self.user, int(self.kwargs["pk"]), self.role())

    def sent(self, form: type[serializers.Serializer], data: Any = None) -> dict[str, Any]:
        """The checked body, or these query parameters."""
        given = self.request.data if data is None else data
        checked = form(data=given, context=self.get_serializer_context())
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)

    def shown(self, record: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(record).data, status)

    def page(self, records: Any, form: type[serializers.Serializer]) -> Response:
        return self.get_paginated_response(form(self.paginate_queryset(records), many=True).data)


class Listed(mixins.ListModelMixin, mixins.RetrieveModelMixin, Guarded):
    pass


class Removed(mixins.DestroyModelMixin, Listed):
    """Deleting can be undone for 30 days."""

    queryset: Any

    def get_queryset(self) -> QuerySet[Any]:
        if self.action == "list" and self.request.query_params.get("deleted") == "true":
            return deletion.deleted(self.queryset.model, self.user)
        return self.present()

    def present(self) -> QuerySet[Any]:
        return super().get_queryset()

    @extend_schema(parameters=[DELETED])
    def list(self, request: Request, *arguments: Any, **options: Any) -> Response:
        return super().list(request)

    def role(self) -> Role:
        return deletion.ROLES[self.queryset.model] if self.action == "destroy" else super().role()

    def perform_destroy(self, instance: Any) -> None:
        deletion.delete(instance, self.user)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Undo a deletion of the last 30 days."""
        deletion.restore(found := deletion.find(self.queryset.model, self.user, int(pk)), self.user)
        return self.shown(found)


class Edited(mixins.CreateModelMixin, Removed):
    def partial_update(self, request: Request, pk: str) -> Response:
        checked = self.get_serializer(self.get_object(), data=request.data, partial=True)
        checked.is_valid(raise_exception=True)
        return self.shown(checked.save())
