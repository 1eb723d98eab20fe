"""The size of a request's body, whether it states its length or comes in chunks."""

from collections.abc import Callable
from io import BytesIO
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig

from projects.faults import check_room
from projects.reading.limits import MAX_BYTES

_FORM_OVERHEAD = 2**22
_BYTES_BETWEEN_CHECKS = 2**24


def holds_files(environ: dict[str, Any]) -> bool:
    return bool(environ.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data"))


def most_bytes(environ: dict[str, Any]) -> int:
    usual = settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0
    return MAX_BYTES + _FORM_OVERHEAD if holds_files(environ) else usual


def stated_bytes(environ: dict[str, Any]) -> int:
    """0 where the sender does not say."""
    stated = str(environ.get("CONTENT_LENGTH", ""))
    return int(stated) if stated.isdecimal() and "HTTP_TRANSFER_ENCODING" not in environ else 0


def accept_chunks(environ: dict[str, Any]) -> None:
    """Django reads no more than the stated length, so state the most that is allowed."""
    if "HTTP_TRANSFER_ENCODING" in environ and (first := environ["wsgi.input"].read(1)):
        environ["CONTENT_LENGTH"] = str(most := most_bytes(environ))
        environ["wsgi.input"] = _Chunks(first, environ["wsgi.input"], most)


class _Chunks:
    """Refuses a body that reaches the limit, which Django would take to end there."""

    def __init__(self, first: bytes, rest: IO[bytes], most: int) -> None:
        self._first, self._rest, self._most, self._count = BytesIO(first), rest, most, 0

    def read(self, size: int) -> bytes:
        return self._take(self._rest.read, size)

    def readline(self, size: int) -> bytes:
        return self._take(self._rest.readline, size)

    def _take(self, read: Callable[[int], bytes], size: int) -> bytes:
        data = self._first.read(size)
        data += read(size - len(data))
        before, self._count = self._count, self._count + len(data)
        if self._count >= self._most:
            raise RequestDataTooBig("A chunked body reached the limit.")
        if before // _BYTES_BETWEEN_CHECKS < self._count // _BYTES_BETWEEN_CHECKS:
            check_room(self._count)
        return data
