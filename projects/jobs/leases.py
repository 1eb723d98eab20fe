"""Which jobs have a living worker.

A worker holds a PostgreSQL advisory lock, keyed by the job and its turn, on the connection that
does the work. The server frees it the moment that connection ends, so a death is known at once.
"""

from contextlib import suppress

from django.db import Error, connection

from projects import sql

_KEYS = 2**31
_HOLDERS = """
    SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND classid = %s AND objid = %s AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def take(job: int, turn: int) -> bool:
    [(taken,)] = sql.execute("SELECT pg_try_advisory_lock(%s, %s)", [job % _KEYS, turn])
    return bool(taken)


def release(job: int, turn: int) -> None:
    # A connection that has failed holds nothing any more.
    with suppress(Error):
        if connection.connection:
            sql.execute("SELECT pg_advisory_unlock(%s, %s)", [job % _KEYS, turn])


def is_held(job: int, turn: int) -> bool:
    return bool(sql.execute(_HOLDERS, [job % _KEYS, turn]))


def revoke(job: int, turn: int) -> None:
    """End the holder's connection, which undoes its transaction and frees the tunnel it locked."""
    statement = f"SELECT pg_terminate_backend(pid, 2000) FROM ({_HOLDERS}) AS holders"
    sql.execute(statement, [job % _KEYS, turn])
