"""The OpenAPI description."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import resolve_type_hint

from frontend.api.protocol.errors import ErrorSerializer

_ERRORS = {
    "4XX": "The request was refused. A 429 has `Retry-After`.",
    "503": "Busy. Send the same request again after `Retry-After` seconds.",
    "507": "The server's disk is full, or the project has used its storage.",
}
# The web server answers this itself.
_TOO_LONG = {
    "description": "The address is over 8 kB.",
    "content": {"text/html": {"schema": {"type": "string"}}},
}


class Schema(AutoSchema):
    """Every operation can answer with an error."""

    def get_operation(self, *arguments: Any, **options: Any) -> Any:
        if operation := super().get_operation(*arguments, **options):
            error = self.resolve_serializer(ErrorSerializer(), "response").ref
            content = {"application/json": {"schema": error}}
            for status, description in _ERRORS.items():
                operation["responses"][status] = {"description": description, "content": content}
            operation["responses"]["414"] = _TOO_LONG
        return operation


def typed(hint: Any) -> dict[int, Any]:
    """A 200 response, described by the type that the function behind it returns."""
    return {200: resolve_type_hint(hint)}
