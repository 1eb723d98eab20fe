"""The files that users sent, kept byte for byte in PostgreSQL."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast

import zstandard
from django.db.models.functions import Length

from projects import sql
from projects.models import Log

PART_BYTES = 16 * 2**20


def checksum(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


def save(log: Log, file: IO[bytes]) -> None:
    file.seek(0)
    while part := file.read(PART_BYTES):
        append(log, part)


def append(log: Log, part: bytes) -> None:
    threads = 2 if len(part) > 2**22 else 0
    frame = zstandard.ZstdCompressor(level=1, threads=threads, write_checksum=True).compress(part)
    sql.execute("INSERT INTO projects_logpart (log_id, data) VALUES (%s, %b)", [log.pk, frame])


def parts(log: Log) -> Iterator[bytes]:
    # One statement for the small parts, as `compact` may replace them at any moment.
    small = "CASE WHEN length(data) < 1048576 THEN data END"
    listing = f"SELECT id, {small} FROM projects_logpart WHERE log_id = %s ORDER BY id"
    for pk, frame in sql.execute(listing, [log.pk]):
        if frame is None:
            [(frame,)] = sql.execute("SELECT data FROM projects_logpart WHERE id = %s", [pk])
        yield zstandard.decompress(frame)


@contextmanager
def restored(log: Log) -> Iterator[Path]:
    """The original as a temporary file."""
    with tempfile.NamedTemporaryFile(prefix="cutterhead-") as file:
        file.writelines(parts(log))
        file.flush()
        yield Path(file.name)


def compact(log: Log) -> None:
    """Join the small parts at the end of a growing log. Call with the tunnel locked."""
    large = log.parts.annotate(size=Length("data")).filter(size__gte=2**18).order_by("pk").last()
    small = log.parts.filter(pk__gt=large.pk if large else 0).order_by("pk")
    frames = list(small.values_list("data", flat=True))
    if len(frames) > 1:
        small.delete()
        append(log, b"".join(map(zstandard.decompress, frames)))
