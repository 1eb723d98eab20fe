"""Reading and writing a tunnel's chunks. `projects.logs.writer` decides what goes in them."""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from django.db import OperationalError, connection, transaction
from psycopg.errors import LockNotAvailable

from projects import sql
from projects.columns import Columns, Floats, column, concatenate, length, take
from projects.errors import Busy
from projects.logs import codec
from projects.models import Tunnel

# A row's place in drive order. It never falls from one row to the next; see `ordering`.
POSITION = "_position"
# The tunnel's revision in which a row was stored, or last had an empty cell filled. NaN is 0.
ARRIVAL = "_arrival"

Span = tuple[float, float]
EVERYTHING = (-math.inf, math.inf)

_CELLS_A_READ = 2_000_000
_BUSY = "A file is being imported into this tunnel, or its logs read again. Try again shortly."
_waiting_for_jobs = threading.Semaphore(2)
_in_snapshot: ContextVar[Tunnel | None] = ContextVar("in_snapshot", default=None)

_NEXT_CHUNKS = """
    WITH next AS (
        SELECT id, sum(rows) OVER (ORDER BY last {way}) - rows AS earlier FROM projects_chunk
        WHERE tunnel_id = %s AND last >= %s AND first <= %s AND arrival > %s
    )
    SELECT next.id, name, substring(data FROM offsets[i] + 1 FOR offsets[i + 1] - offsets[i])
    FROM next JOIN projects_chunk USING (id), unnest(names) WITH ORDINALITY AS n (name, i)
    WHERE earlier < %s AND name = ANY (%s) ORDER BY earlier
"""


class Statistics(NamedTuple):
    readings: int
    least: float
    greatest: float
    mean: float


class Rewritten(Exception):
    """The rows were mended while they were being read, so they may be in two units."""


def check_edition(tunnel: Tunnel) -> None:
    """For a job, which cannot hold a `snapshot`: call it when the rows have been read."""
    if not Tunnel.objects.filter(pk=tunnel.pk, edition=tunnel.edition).exists():
        raise Rewritten


def lock(tunnel: Tunnel) -> None:
    """Be the only one to change this tunnel's rows until the transaction ends, and refresh it.

    This is for jobs. The negative key tells requests that the wait may be long.
    """
    for key in (-tunnel.pk, tunnel.pk):
        sql.execute("SELECT pg_advisory_xact_lock(%s)", [key])
    tunnel.refresh()


def lock_briefly(tunnel: Tunnel, wait_seconds: float) -> None:
    """The same, for a request. Few may wait for a job, as each takes a thread from all projects."""
    [(no_job,)] = sql.execute("SELECT pg_try_advisory_xact_lock_shared(%s)", [-tunnel.pk])
    if not (no_job or _waiting_for_jobs.acquire(blocking=False)):
        raise Busy(_BUSY)
    try:
        sql.execute(
            "SELECT set_config('lock_timeout', %s, true),"
            " pg_advisory_xact_lock_shared(%s), pg_advisory_xact_lock(%s)",
            [f"{wait_seconds * 1000:.0f}ms", -tunnel.pk, tunnel.pk],
        )
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise Busy(_BUSY) from None
        raise
    finally:
        if not no_job:
            _waiting_for_jobs.release()
    sql.execute("SET LOCAL lock_timeout TO DEFAULT", [])
    tunnel.refresh()


@contextmanager
def snapshot(tunnel: Tunnel) -> Iterator[None]:
    """Read the tunnel and its rows as they are now, whatever an import or a mend commits later."""
    if _in_snapshot.get() is tunnel:
        yield
        return
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        tunnel.refresh()
        former = _in_snapshot.get()
        _in_snapshot.set(tunnel)
        try:
            yield
        finally:
            _in_snapshot.set(former)


def scan(
    tunnel: Tunnel,
    names: Iterable[str],
    first: float = -math.inf,
    last: float = math.inf,
    backwards: bool = False,
    rows: int | None = None,
    arrived_after: int = -1,
) -> Iterator[Columns]:
    """The rows between two positions, inclusive, in blocks of about `rows` or a few megabytes.

    Each block is found by position, so compaction in the meantime neither skips nor repeats a row.
    `arrived_after` leaves out the chunks that hold no row of a later revision.
    """
    wanted = [POSITION, *(name for name in names if name != POSITION)]
    statement = _NEXT_CHUNKS.format(way="DESC" if backwards else "ASC")
    rows = min(rows or _CELLS_A_READ, _CELLS_A_READ // len(wanted))
    while first <= last and (
        found := sql.execute(statement, [tunnel.pk, first, last, arrived_after, rows, wanted])
    ):
        chunks = [
            {name: codec.decode(blob) for _, name, blob in blobs}
            for _, blobs in groupby(found, itemgetter(0))
        ]
        block = concatenate(chunks[::-1] if backwards else chunks)
        position = block[POSITION]
        inside = slice(position.searchsorted(first), position.searchsorted(last, "right"))
        if inside.start < inside.stop:
            yield {
                name: (block[name] if name in block else np.full_like(position, np.nan))[inside]
                for name in wanted
            }
        # The statement stops short of `rows` only when it has run out of chunks.
        if len(position) < rows:
            return
        if backwards:
            last = math.nextafter(position[0], -math.inf)
        else:
            first = math.nextafter(position[-1], math.inf)


def read(
    tunnel: Tunnel, names: Iterable[str], first: float = -math.inf, last: float = math.inf
) -> Columns:
    names = list(names)
    return concatenate(list(scan(tunnel, names, first, last)) or [no_rows(names)])


def head(tunnel: Tunnel, names: Iterable[str], rows: int, first: float = -math.inf) -> Columns:
    """At most this many rows from a position on."""
    return take(concatenate(_blocks(tunnel, names, rows, first, math.inf, False)), slice(rows))


def tail(
    tunnel: Tunnel,
    names: Iterable[str],
    rows: int,
    first: float = -math.inf,
    last: float = math.inf,
    arrived_after: int = -1,
) -> Columns:
    """At most this many of the latest rows between two positions."""
    blocks = _blocks(tunnel, names, rows, first, last, True, arrived_after)
    found = concatenate(blocks[::-1])
    return take(found, slice(max(length(found) - rows, 0), None))


def _blocks(
    tunnel: Tunnel,
    names: Iterable[str],
    rows: int,
    first: float,
    last: float,
    backwards: bool,
    arrived_after: int = -1,
) -> list[Columns]:
    names = list(names)
    blocks, found = [], 0
    for block in scan(tunnel, names, first, last, backwards, rows, arrived_after):
        blocks.append(block)
        if (found := found + length(block)) >= rows:
            break
    return blocks or [no_rows(names)]


def no_rows(names: list[str]) -> Columns:
    return {name: np.empty(0) for name in [POSITION, *names]}


def last_position(tunnel: Tunnel) -> float | None:
    [(last,)] = sql.execute(
        "SELECT max(last) FROM projects_chunk WHERE tunnel_id = %s", [tunnel.pk]
    )
    return None if last is None else float(last)


def chunks_between(tunnel: Tunnel, name: str, least: float, greatest: float) -> list[int]:
    """The chunks in which a column may have a reading in this range."""
    listing = """
        SELECT id, substring(statistics FROM 32 * array_position(names, %s::text) - 23 FOR 16)
        FROM projects_chunk WHERE tunnel_id = %s AND %s = ANY (names)
    """
    ranges = (
        (pk, np.frombuffer(blob)) for pk, blob in sql.execute(listing, [name, tunnel.pk, name])
    )
    return [pk for pk, (low, high) in ranges if low <= greatest and high >= least]


def load_chunk(pk: int) -> Columns:
    [(names, offsets, data)] = sql.execute(
        "SELECT names, offsets, data FROM projects_chunk WHERE id = %s", [pk]
    )
    return {name: codec.decode(data[offsets[i] : offsets[i + 1]]) for i, name in enumerate(names)}


def save_chunk(tunnel: Tunnel, columns: Columns) -> int:
    position = columns[POSITION]
    blobs = [codec.encode(values) for values in columns.values()]
    [(pk,)] = sql.execute(
        "INSERT INTO projects_chunk"
        " (tunnel_id, first, last, rows, positions, names, offsets, data, statistics, arrival)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %b, %b, %s) RETURNING id",
        [
            tunnel.pk,
            float(position[0]),
            float(position[-1]),
            len(position),
            distinct(position),
            list(columns),
            list(accumulate(map(len, blobs), initial=0)),
            b"".join(blobs),
            totals(columns).astype("<f8").tobytes(),
            int(np.fmax.reduce(column(columns, ARRIVAL), initial=0)),
        ],
    )
    return int(pk)


def distinct(position: Floats) -> int:
    """How many different values a sorted, non-empty array has."""
    return 1 + int(np.count_nonzero(position[1:] != position[:-1]))


def totals(columns: Columns) -> Floats:
    """Count, minimum, maximum and sum of each column's readings, with shape (columns, 4)."""
    values = np.stack(list(columns.values()))
    least, greatest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        counts, sums = np.full(len(values), values.shape[1]), values.sum(axis=1)
        for at in np.flatnonzero(np.isnan(sums)):
            known = values[at][~np.isnan(values[at])]
            counts[at], sums[at] = len(known), known.sum()
    return np.column_stack([counts, least, greatest, sums])


def statistics(tunnel: Tunnel) -> dict[str, Statistics]:
    """Each column over the whole drive, without reading a row."""
    index = {name: i for i, name in enumerate([POSITION, *tunnel.columns])}
    total = np.tile([0, np.nan, np.nan, 0], (len(index) + 1, 1))
    listing = "SELECT names, statistics FROM projects_chunk WHERE tunnel_id = %s"
    for names, blob in sql.execute(listing, [tunnel.pk]):
        # An import may have added columns since `tunnel` was fetched; they go to a spare row.
        at, part = [index.get(name, -1) for name in names], np.frombuffer(blob).reshape(-1, 4)
        for figure, join in enumerate((np.add, np.fmin, np.fmax, np.add)):
            total[at, figure] = join(total[at, figure], part[:, figure])
    return {
        name: Statistics(int(count), least, greatest, added / count if count else math.nan)
        for name, (count, least, greatest, added) in zip(index, total.tolist(), strict=False)
    }
