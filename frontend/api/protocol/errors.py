"""The one shape of an error. `frontend.guards` gives refusals and faults the same."""

from collections.abc import Iterator
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField(help_text="A sentence for people.")

    def get_fields(self) -> dict[str, serializers.Field]:
        by_field = serializers.DictField(child=serializers.CharField(), required=False)
        return super().get_fields() | {"fields": by_field}


def answer(error: Exception, context: dict[str, Any]) -> Response | None:
    if (response := exception_handler(error, context)) is None:
        return None
    if isinstance(error, ValidationError):
        found = error.detail if isinstance(error.detail, dict) else {"request": error.detail}
        fields = {name: " ".join(_sentences(detail)) for name, detail in found.items()}
        detail = " ".join(f"{name}: {sentence}" for name, sentence in fields.items())
        response.data = {"code": "invalid", "detail": detail, "fields": fields}
    else:
        response.data = {"code": response.data["detail"].code, "detail": response.data["detail"]}
    return response


def _sentences(detail: Any) -> Iterator[str]:
    if isinstance(detail, str):
        yield detail
    else:
        for part in detail.values() if isinstance(detail, dict) else detail:
            yield from _sentences(part)
