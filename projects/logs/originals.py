"""The files that users sent, kept byte for byte in PostgreSQL."""

import hashlib
import io
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import accumulate
from typing import IO, cast

import zstandard
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Max
from django.db.models.functions import Length

from projects import sql
from projects.errors import check_format
from projects.models import Log

FORMAT = 1
PART_BYTES = 4 * 2**20
_FRAME_HEADER_BYTES = 18


def checksum(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()


def save(log: Log, file: IO[bytes]) -> None:
    """Parts are compressed while PostgreSQL writes those before."""
    file.seek(0)
    with ThreadPoolExecutor(2) as helpers:
        for frame in helpers.map(_frame, iter(partial(file.read, PART_BYTES), b""), buffersize=4):
            _insert(log, frame)


def append(log: Log, part: bytes) -> None:
    _insert(log, _frame(part))


def _frame(part: bytes) -> bytes:
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(part)


def _insert(log: Log, frame: bytes) -> None:
    sql.execute("INSERT INTO projects_logpart (log_id, data) VALUES (%s, %b)", [log.pk, frame])


def parts(log: Log) -> Iterator[bytes]:
    _check_format(log)
    return _parts(log)


def _check_format(log: Log) -> None:
    check_format(f"The original of {log}", log.parts.aggregate(n=Max("format"))["n"] or 0, FORMAT)


def _parts(log: Log) -> Iterator[bytes]:
    # One statement for a feed, as `compact` may replace its parts at any moment.
    data = "data" if log.kind == Log.Kind.FEED else "NULL::bytea"
    listing = f"SELECT id, {data} FROM projects_logpart WHERE log_id = %s ORDER BY id"
    for pk, frame in sql.execute(listing, [log.pk]):
        yield zstandard.decompress(frame) if frame else _part(pk)


def _part(pk: int, on: BaseDatabaseWrapper | None = None) -> bytes:
    [(frame,)] = sql.execute("SELECT data FROM projects_logpart WHERE id = %s", [pk], on)
    return zstandard.decompress(frame)


def opener(log: Log) -> Callable[[], IO[bytes]]:
    """Opens the original as a file that fetches only the parts that are read, on any thread."""
    _check_format(log)
    listed = sql.execute(
        "SELECT id, substr(data, 1, %s) FROM projects_logpart WHERE log_id = %s ORDER BY id",
        [_FRAME_HEADER_BYTES, log.pk],
    )
    starts = list(accumulate((zstandard.frame_content_size(top) for _, top in listed), initial=0))
    on = sql.own_connection()
    part = lru_cache(maxsize=4)(lambda index: _part(listed[index][0], on))
    return cast(Callable[[], IO[bytes]], partial(_Original, starts, part))


class _Original(io.BufferedIOBase):
    def __init__(self, starts: list[int], part: Callable[[int], bytes]) -> None:
        self._starts, self._part, self._at = starts, part, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._starts[-1])[whence]) < 0:
            raise OSError("A file has nothing before its start.")
        self._at = at
        return at

    def read(self, size: int | None = -1) -> bytes:
        end = self._starts[-1] if size is None or size < 0 else self._at + size
        pieces = []
        while self._at < min(end, self._starts[-1]):
            index = bisect_right(self._starts, self._at) - 1
            start = self._starts[index]
            pieces.append(memoryview(self._part(index))[self._at - start : end - start])
            self._at += len(pieces[-1])
        return b"".join(pieces)

    read1 = read


def compact(log: Log) -> None:
    """Join the small parts at the end of a growing log. Call with the tunnel locked."""
    _check_format(log)
    large = log.parts.annotate(size=Length("data")).filter(size__gte=2**18).order_by("pk").last()
    small = log.parts.filter(pk__gt=large.pk if large else 0).order_by("pk")
    frames = list(small.values_list("data", flat=True))
    if len(frames) > 1:
        small.delete()
        append(log, b"".join(map(zstandard.decompress, frames)))
