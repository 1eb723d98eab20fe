"""Faults of the server that users are told of in plain words."""

import errno

from psycopg.errors import DiskFull

DISK_FULL = "The server's disk is full. Nothing was changed. Ask the operator to make room."


def is_disk_full(error: BaseException) -> bool:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error.__cause__, DiskFull)
