"""Streams out of gzip and zip files, unpacked a bounded piece at a time."""

import gzip
import io
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO, TypeAlias, cast

from projects.reading.limits import MAX_BYTES, check_size

# Opens a file anew each time.
Opener: TypeAlias = Callable[[], IO[bytes]]

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"

_MEGABYTE = 1024**2
_DEFLATE_AT_BEST = 1032


class Gunzipped(gzip.GzipFile):
    """A gzip stream that reports how far it has been unpacked."""

    def __init__(self, opener: Opener, count: Callable[[int], None]) -> None:
        self.source, self._count = opener(), count
        super().__init__(fileobj=self.source, mode="rb")

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(partial(self.read, _MEGABYTE), b""))
        data = super().read(size)
        self._count(self.tell())
        return data

    read1 = read

    def close(self) -> None:
        super().close()
        self.source.close()


def share_read(size: int, stream: IO[bytes]) -> float:
    read = (stream.source if isinstance(stream, Gunzipped) else stream).tell()
    return min(1.0, read / max(size, 1))


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # Only these two methods are unpacked a bounded piece at a time.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is not compressed by Deflate")
    try:
        return cast(IO[bytes], archive.open(entry))
    except (OSError, RuntimeError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from error


def check_gzip(opener: Opener, size: int) -> None:
    """Refuses at once what is sure to unpack too large. The rest is counted while it is read."""
    if size * _DEFLATE_AT_BEST <= MAX_BYTES:
        return
    with opener() as stream:
        stream.seek(-4, io.SEEK_END)
        declared = int.from_bytes(stream.read(), "little")
    # The trailer has the size modulo 4 GB, of the last part only, and is lost from a file cut
    # short. So it has to be borne out by how the start unpacks.
    with Gunzipped(opener, check_size) as stream:
        while stream.read(4 * _MEGABYTE):
            expected = int(stream.tell() / share_read(size, cast(IO[bytes], stream)))
            if expected <= MAX_BYTES / 2 and stream.source.tell() > _MEGABYTE:
                return
            if stream.tell() >= 128 * _MEGABYTE:
                check_size(max(int(expected / 1.5), min(declared, int(expected * 1.5))))
                return
