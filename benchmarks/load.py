"""Many tunnels at once on loopback, while a ground study keeps the long worker busy.

Every 10 s each tunnel posts 10 rows and then asks for the torque of the next 10. The tunnels are
copies of one simulated drive with its fitted model, made in the database to spare hundreds of
fits. The clients share the machine with the server.
"""

import argparse
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx
import numpy as np
import polars as pl
import psycopg

from benchmarks.client import Client, drive
from benchmarks.figures import Figure, show
from tests.installation import Installation
from tests.launch.watching import eventually, query

PERIOD, ROWS = 10, 10
# Rounds that wait for longer than this at the end of a trial have been piling up.
LATE_SECONDS = 2
_HISTORY = 6_000
_STEPS, _STEP_SECONDS = (2, 3, 4, 6, 8), 20
_COLUMNS = """
    SELECT column_name FROM information_schema.columns WHERE table_name = %s AND column_name <> 'id'
"""
_MOST_BEHIND = """
    SELECT max(projects_tunnel.revision - watched_revision)
    FROM projects_tunnel JOIN projects_summary ON tunnel_id = projects_tunnel.id
"""


@dataclass
class Trial:
    posts: list[float] = field(default_factory=list)
    predictions: list[float] = field(default_factory=list)
    # For each round: when it was due, and how long after that it ended.
    rounds: list[tuple[float, float]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def wait(self, fifth: int) -> float:
        waits = np.array([wait for _, wait in sorted(self.rounds)])
        return float(np.median(np.array_split(waits, 5)[fifth]))

    @property
    def kept_up(self) -> bool:
        return not self.errors and self.wait(-1) < LATE_SECONDS


class Fleet:
    def __init__(self, api: Client, database: psycopg.Connection) -> None:
        self.api, self.database = api, database
        log = drive(rings=12, step=5)[0]
        # Rows of a machine that stands would cost a model nothing.
        self.future = log[_HISTORY:].filter(pl.col("advance_speed") > 0).to_dicts()
        address = api.add_tunnel("Original", log[:_HISTORY])
        self.original, self.job = int(address.split("/")[1]), api.start(address, task="torque")
        api.succeed(self.job)
        [(self.run,)] = database.execute("SELECT run_id FROM projects_livemodel")
        self.sent: dict[int, int] = {}

    def grow(self, tunnels: int) -> None:
        while len(self.sent) < tunnels:
            with self.database.transaction():
                self.sent[self._copy_tunnel(f"Tunnel {len(self.sent)}")] = 0

    def drive(self, seconds: int) -> Trial:
        trial, chance, began = Trial(), random.Random(0), time.monotonic() + 0.5
        with ThreadPoolExecutor(len(self.sent)) as threads:
            firsts = [began + chance.uniform(0, PERIOD) for _ in self.sent]
            feed = partial(self._feed, end=began + seconds, trial=trial)
            list(threads.map(feed, self.sent, firsts))
        return trial

    def _feed(self, tunnel: int, due: float, end: float, trial: Trial) -> None:
        while due < end:
            time.sleep(max(0, due - time.monotonic()))
            at = self.sent[tunnel]
            self.sent[tunnel] += ROWS
            ahead = [
                {name: value for name, value in row.items() if name != "torque"}
                for row in self.future[at + ROWS : at + 2 * ROWS]
            ]
            for door, rows, latencies in (
                ("rows/", self.future[at : at + ROWS], trial.posts),
                ("torque/predict/", ahead, trial.predictions),
            ):
                asked = time.monotonic()
                try:
                    self.api.call("POST", f"tunnels/{tunnel}/{door}", json={"rows": rows})
                except httpx.HTTPError as error:
                    trial.errors.append(repr(error))
                latencies.append(time.monotonic() - asked)
            trial.rounds.append((due, time.monotonic() - due))
            due += PERIOD

    def _copy_tunnel(self, name: str) -> int:
        tunnel = self._copy("tunnel", "id", self.original, name=name)
        for table in ("chunk", "summary", "outline"):
            self._copy(table, "tunnel_id", self.original, tunnel_id=tunnel)
        job = self._copy("job", "id", self.job, tunnel_id=tunnel)
        run = self._copy("run", "id", self.run, tunnel_id=tunnel, job_id=job)
        self._copy("result", "run_id", self.run, run_id=run)
        self._copy("livemodel", "run_id", self.run, tunnel_id=tunnel, run_id=run)
        return int(tunnel)

    def _copy(self, table: str, key: str, value: int, **changes: Any) -> Any:
        """Copy the rows with this value of `key`, and return that column of the first copy."""
        names = [name for (name,) in self.database.execute(_COLUMNS, [f"projects_{table}"])]
        quoted = {name: f'"{name}"' for name in names}
        values = quoted | {name: f"%({name})s" for name in changes}
        statement = f"""
            INSERT INTO projects_{table} ({", ".join(quoted.values())})
            SELECT {", ".join(values.values())} FROM projects_{table} WHERE {key} = {value}
            RETURNING {key}
        """
        copies = self.database.execute(statement.encode(), changes).fetchone()
        return copies[0] if copies else None


def _latencies(seconds: list[float]) -> str:
    middle, high, highest = 1000 * np.percentile(seconds, [50, 95, 99])
    return f"median {middle:,.0f} ms, 95 % {high:,.0f} ms, 99 % {highest:,.0f} ms"


def _limit(fleet: Fleet, held: Trial) -> Figure:
    what = f"Tunnels at which it first fails or falls behind, in steps of {_STEP_SECONDS} s"
    base = passed = len(fleet.sent)
    if not held.kept_up:
        return Figure(what, f"{base} or fewer")
    for factor in _STEPS:
        fleet.grow(tunnels := base * factor)
        trial = fleet.drive(_STEP_SECONDS)
        if not trial.kept_up:
            how = f"{len(trial.errors)} errors, rounds ending {trial.wait(-1):.1f} s late"
            return Figure(what, f"{tunnels}: {how}", f"it kept up with {passed}")
        passed = tunnels
    return Figure(what, f"over {passed}")


def measure(tunnels: int = 50, seconds: int = 300) -> Iterator[Figure]:
    with (
        Installation() as cutterhead,
        closing(Client(cutterhead, "load@example.org")) as api,
        psycopg.connect(cutterhead.database_url, autocommit=True) as database,
    ):
        fleet = Fleet(api, database)
        fleet.grow(tunnels)
        mapped = api.add_tunnel("Studied", *drive(rings=100))
        study = api.start(mapped, task="ground", trials=500)
        eventually(lambda: query(cutterhead.database_url, "SELECT 1 FROM projects_trial"), 300)

        trial = fleet.drive(seconds)
        [(behind,)] = database.execute(_MOST_BEHIND)
        yield Figure(
            f"{tunnels} tunnels post {ROWS} rows and ask for a prediction every {PERIOD} s, "
            f"for {seconds} s, during a study",
            f"{len(trial.errors)} errors in {2 * len(trial.rounds):,} requests; a round took "
            f"{1000 * trial.wait(0):,.0f} ms at first and {1000 * trial.wait(-1):,.0f} ms at last",
            f"by the end, summaries and alerts lagged by at most {behind} of a tunnel's batches",
            "no error, no growing queue",
            trial.kept_up and behind <= 3,
        )
        yield Figure("Posting the rows", _latencies(trial.posts))
        yield Figure("The prediction", _latencies(trial.predictions))
        yield _limit(fleet, trial)
        if not api.is_open(study):
            raise RuntimeError("The study ended before the load did.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tunnels", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=300)
    show(measure(**vars(parser.parse_args())))
