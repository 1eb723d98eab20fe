"""Faults of the server that users are told of in plain words."""

import errno
import os
import shutil
import tempfile

from psycopg.errors import DiskFull

DISK_FULL = "The server's disk is full. Nothing was changed. Ask the operator to make room."
_RESERVE = 256 * 2**20


def check_room(size: int = 0) -> None:
    """Stop short of a full disk, as PostgreSQL shuts down when it cannot write its log.

    This sees the disk that holds TMPDIR, which under `cutterhead up` is the database's.
    """
    disk = shutil.disk_usage(tempfile.gettempdir())
    if disk.free < size + min(_RESERVE, disk.total // 4):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def is_disk_full(error: BaseException) -> bool:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error.__cause__, DiskFull)
