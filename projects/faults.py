"""Faults of the server that users are told of in plain words."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from psycopg.errors import DiskFull

DISK_FULL = "The server's disk is full. Nothing was changed. Ask the operator to make room."
_RESERVE = 256 * 2**20


def check_room(size: int = 0) -> None:
    """Stop short of a full disk, as PostgreSQL shuts down when it cannot write its log."""
    for folder in filter(None, (tempfile.gettempdir(), settings.DATABASE_DISK)):
        disk = shutil.disk_usage(folder)
        if disk.free < size + min(_RESERVE, disk.total // 4):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def is_disk_full(error: BaseException) -> bool:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error.__cause__, DiskFull)


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """A panic in a Rust library is no `Exception`, and each library has its own class for it."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise RuntimeError(f"A library panicked: {error}") from error
        raise
