"""How a worker's processes are shared out, so that no kind of work can take them all.

A place is a PostgreSQL advisory lock, and so is free again the moment its process dies.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

from django.db import Error

from projects import sql


@contextmanager
def one_of(count: int, purpose: str) -> Iterator[bool]:
    """Hold one of this worker's `count` places for a purpose. Yields whether one was free."""
    # Negative, as the leases of jobs have the positive keys.
    key = -1 - crc32(f"{socket.gethostname()} {os.getppid()} {purpose}".encode()) // 2
    for place in range(count):
        if sql.execute("SELECT pg_try_advisory_lock(%s, %s)", [key, place]) == [(True,)]:
            try:
                yield True
            finally:
                with suppress(Error):
                    sql.execute("SELECT pg_advisory_unlock(%s, %s)", [key, place])
            return
    yield False
