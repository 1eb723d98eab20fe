"""What a small file or a posted row costs, on a simulated drive with a row every 14 minutes."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from statistics import median

import numpy as np
import polars as pl
import psycopg

from benchmarks import storage
from benchmarks.client import Client
from benchmarks.figures import Figure, seconds, show
from tests.installation import Installation
from tests.launch.watching import eventually, query

FEW, MANY, FILE_ROWS, TURNS = 3_000, 30_000, 100, 15
# Enough to take in a compaction, and a saving of the live model.
POSTS = 34
_STEP_SECONDS = 14 * 60
_WRITTEN = "SELECT pg_current_wal_insert_lsn() - '0/0'"
_BEHIND = """
    SELECT id FROM projects_tunnel JOIN projects_summary ON tunnel_id = id
    WHERE watched_revision < revision
"""


def sparse(rows: int) -> pl.DataFrame:
    row = pl.int_range(rows)
    return storage.log(rows, storage.COLUMNS).with_columns(
        time=pl.from_epoch(1_700_000_000 + row * _STEP_SECONDS).dt.to_string("%Y-%m-%d %H:%M:%S"),
        ring=row // 10 + 1,
        chainage=(1000 + row * 0.15).round(3),
    )


def kilobytes(cutterhead: Installation, client: Client, tunnel: str, rows: pl.DataFrame) -> float:
    """The mean of PostgreSQL's log for a post, with all that the sweep then does."""
    ask, marks = partial(query, cutterhead.database_url), []
    # Or PostgreSQL would tidy up after the imports in the meantime.
    with psycopg.connect(cutterhead.database_url, autocommit=True) as database:
        database.execute("VACUUM ANALYZE")
    for batch in rows.iter_slices(len(rows) // POSTS):
        client.call("POST", f"{tunnel}rows/", json={"rows": batch.to_dicts()})
        eventually(lambda: not ask(_BEHIND))
        time.sleep(0.5)
        marks += ask(_WRITTEN)
    print("kB:", *(np.diff(marks) // 1000), file=sys.stderr)
    return float(marks[-1] - marks[0]) / (POSTS - 1) / 1000


def small_files(client: Client, table: pl.DataFrame, tunnels: dict[int, str]) -> Figure:
    def add(rows: int, turn: int) -> None:
        part = table.slice(rows + turn * FILE_ROWS, FILE_ROWS).write_csv().encode()
        client.succeed(client.upload(f"{tunnels[rows]}logs/", part), pause=0.02)

    taken = [[seconds(partial(add, rows, turn)) for rows in tunnels] for turn in range(TURNS)]
    few, many = map(median, zip(*taken, strict=True))
    return Figure(
        f"A file of {FILE_ROWS} rows into {MANY:,} that were logged 14 minutes apart",
        f"{many:.2f} s ({many / few:.2f}x)",
        f"{few:.2f} s into {FEW:,}",
        "1.2x",
        many <= 1.2 * few,
    )


def measure() -> Iterator[Figure]:
    table = sparse(MANY + TURNS * FILE_ROWS + POSTS)
    with (
        Installation(CUTTERHEAD_API_RATE="100000/minute") as cutterhead,
        closing(Client(cutterhead, "writes@example.org")) as client,
    ):
        tunnels = {rows: client.add_tunnel(f"{rows} rows", table[:rows]) for rows in (FEW, MANY)}
        yield small_files(client, table, tunnels)
        size = kilobytes(cutterhead, client, tunnels[MANY], table[-POSTS:])
        what = "Database writes for one posted row there, and for what follows from it"
        yield Figure(what, f"{size:.0f} kB", "", "100 kB", size <= 100)

        dense = storage.log(MANY, 16)
        tunnel = client.add_tunnel("Live", storage.continued(dense, 0))
        client.succeed(client.start(tunnel, task="torque"))
        boring = dense.filter(pl.col("advance_speed") > 0)[: 10 * POSTS]
        size = kilobytes(cutterhead, client, tunnel, storage.continued(boring, MANY))
        what = "The same for 10 rows at 1 Hz, with a live torque model"
        yield Figure(what, f"{size:.0f} kB", "", "20 kB", size <= 20)


if __name__ == "__main__":
    show(measure())
