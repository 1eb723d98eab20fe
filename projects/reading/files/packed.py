"""Streams out of gzip and zip files, unpacked a bounded piece at a time."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, cast

# Each opens a file anew when it is called. `Contents` is for a `with` block only.
type Opener = Callable[[], IO[bytes]]
type Contents = Callable[[], AbstractContextManager[IO[bytes]]]

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"


@contextmanager
def gunzipped(packed: Contents) -> Iterator[IO[bytes]]:
    with packed() as source, gzip.open(source) as stream:
        yield cast(IO[bytes], stream)


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # Only these two methods are unpacked a bounded piece at a time.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is not compressed by Deflate")
    try:
        return cast(IO[bytes], archive.open(entry))
    except (OSError, RuntimeError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from error
