"""kill -9 at random moments, on an installation of its own, while three clients keep it busy.

One client uploads files, one posts batches of rows and one starts runs. Each sends a request again
until it is acknowledged, and never after that. The seed fixes the order of the faults and the
pauses between them; what each one interrupts depends on the machine.
"""

import argparse
import io
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import httpx
import polars as pl
import psutil
import redis

from benchmarks.client import QUICK_STUDY, Client, drive
from benchmarks.figures import Figure, show
from tests.installation import Installation
from tests.launch.watching import eventually, healthy, kill, processes, query, service

# For each kill, a word in the service's command, and whether to kill its child instead.
SERVICES = {
    "short worker": ("--queues=short", False),
    "long worker": ("--queues=long", False),
    "short worker's child": ("--queues=short", True),
    "long worker's child": ("--queues=long", True),
    "web server": ("gunicorn", False),
    "web server's child": ("gunicorn", True),
    "broker": ("valkey-server", False),
    "PostgreSQL": ("/postgres", False),
    "PostgreSQL's child": ("/postgres", True),
}
EVERYTHING, LOST_QUEUE = "everything", "the broker's queue"
PATIENCE_SECONDS = 180
_ROWS_A_FILE, _ROWS_A_BATCH = 4_000, 20
_OPEN = "SELECT id FROM projects_job WHERE status IN ('queued', 'running') AND due_at IS NULL"
_HELD = "SELECT id FROM projects_job WHERE status = 'running' AND heartbeat_at IS NOT NULL"
_REPEATED_TRIALS = """
    SELECT 1 FROM projects_trial GROUP BY run_id, model, record -> 'number' HAVING count(*) > 1
"""


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    during_jobs: int = 0
    recoveries: list[float] = field(default_factory=list)
    rows: int = 0
    lost: int = 0
    doubled: int = 0
    jobs: int = 0
    retries: int = 0
    stuck: int = 0
    repeated_trials: int = 0
    failures: list[str] = field(default_factory=list)
    resent: int = 0


class Gateway(Client):
    """A client on a bad link. Any answer but a success or "try again" is an error."""

    resent = 0

    def call(self, method: str, path: str, **options: Any) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if (response := self.request(method, path, **options)).status_code != 503:
                    return response.raise_for_status().json()
            self.resent += method == "POST"
            time.sleep(0.3)
        raise TimeoutError(f"{method} {path} was never answered.")


class Site:
    """The three clients, and the rows for which each tunnel has given an acknowledgement."""

    def __init__(self, api: Gateway, rings: int) -> None:
        self.api, self.closed = api, threading.Event()
        self.log, ground = drive(rings)
        self.studied = api.add_tunnel("Studied", self.log.filter(pl.col("ring") <= 60), ground)
        self.uploaded, self.fed = api.add_tunnel("Uploaded"), api.add_tunnel("Fed", self.log[:2000])
        self.acknowledged = {self.uploaded: 0, self.fed: 2000}
        # With a live model, each batch also changes what the model has learnt.
        api.start(self.fed, task="torque")

    def upload_files(self) -> None:
        for part in self.log.iter_slices(_ROWS_A_FILE):
            job = self.api.upload(f"{self.uploaded}logs/", part.write_csv().encode())
            self.acknowledged[self.uploaded] += len(part)
            if not self._outlast(job):
                return

    def post_rows(self) -> None:
        for part in self.log[self.acknowledged[self.fed] :].iter_slices(_ROWS_A_BATCH):
            self.api.call("POST", f"{self.fed}rows/", json={"rows": part.to_dicts()})
            self.acknowledged[self.fed] += len(part)
            if self.closed.wait(0.2):
                return

    def start_runs(self) -> None:
        runs: list[dict[str, Any]] = [QUICK_STUDY, {"task": "torque"}]
        for settings in cycle(runs):
            if not self._outlast(self.api.start(self.studied, **settings)):
                return

    def audit(self, outcome: Outcome) -> None:
        """A row counts as kept only with the torque that was sent for its time."""
        for tunnel, rows in self.acknowledged.items():
            text = self.api.get(f"{tunnel}rows.csv").raise_for_status().content
            sent, stored = (
                Counter(
                    (moment[:19].replace("T", " "), round(torque, 3))
                    for moment, torque in table.select("time", "torque").iter_rows()
                )
                for table in (
                    self.log[:rows],
                    pl.read_csv(io.BytesIO(text), infer_schema_length=None),
                )
            )
            miscounted = self.api.call("GET", tunnel)["row_count"] - stored.total()
            outcome.rows += rows
            outcome.lost += (sent - stored).total() + max(-miscounted, 0)
            outcome.doubled += (stored - sent).total() + max(miscounted, 0)

    def _outlast(self, job: int) -> bool:
        while not self.closed.wait(0.5):
            if not self.api.is_open(job):
                return True
        return False


class Target:
    """The installation, which is started again on the same folder and port when all is killed."""

    def __init__(self, home: Path) -> None:
        self.cutterhead = Installation(home=home)

    def strike(self, fault: str, chance: random.Random) -> None:
        cutterhead = self.cutterhead
        if fault == EVERYTHING:
            kill([psutil.Process(cutterhead.process.pid), *processes(cutterhead)])
            cutterhead.stop()
            port = urlsplit(cutterhead.url).port or 0
            self.cutterhead = Installation(home=cutterhead.home, port=port)
        elif fault == LOST_QUEUE:
            address = cutterhead.environment["BROKER_URL"].replace("redis+socket:", "unix:")
            with closing(redis.Redis.from_url(address)) as broker:
                broker.flushall()
        else:
            word, child = SERVICES[fault]
            victims = self.members(word)
            busy = [each for each in victims[1:] if _is_busy(each)]
            kill([chance.choice(busy or victims[1:]) if child else victims[0]])

    def members(self, word: str) -> list[psutil.Process]:
        """The service's process, then its children."""
        with suppress(psutil.NoSuchProcess):
            if found := service(self.cutterhead, word):
                return [found, *found.children()]
        return []

    def is_whole(self) -> bool:
        forking = {word for word, child in SERVICES.values() if child}
        return all(len(self.members(word)) > 1 for word in forking) and healthy(self.cutterhead)

    def ask(self, sql: str) -> list[Any]:
        return query(self.cutterhead.database_url, sql)

    def close(self) -> None:
        self.cutterhead.stop()


def _is_busy(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() == psutil.STATUS_RUNNING)
    return False


def plan(kills: int, seed: int) -> list[str]:
    """Rounds of every fault in a random order. The queue's loss is not counted as a kill."""
    chance, faults = random.Random(seed), list[str]()
    while len(faults) - faults.count(LOST_QUEUE) < kills:
        faults += chance.sample([*SERVICES, EVERYTHING, LOST_QUEUE], len(SERVICES) + 2)
    return faults


def storm(faults: list[str], seed: int, longest_pause: float = 3) -> Outcome:
    outcome, moments, victims = Outcome(), random.Random(seed), random.Random(seed)
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Target(Path(home))) as target,
        closing(Gateway(target.cutterhead, "faults@example.org")) as api,
        ThreadPoolExecutor() as threads,
    ):
        site = Site(api, rings=60 * len(faults))
        loops: list[Callable[[], None]] = [site.upload_files, site.post_rows, site.start_runs]
        clients = [threads.submit(loop) for loop in loops]
        try:
            for fault in faults:
                time.sleep(moments.uniform(0.3, longest_pause))
                outcome.during_jobs += bool(target.ask(_HELD))
                struck = time.monotonic()
                target.strike(fault, victims)
                time.sleep(0.1)
                eventually(target.is_whole, PATIENCE_SECONDS)
                outcome.recoveries.append(time.monotonic() - struck)
                outcome.faults[fault] += 1
        finally:
            site.closed.set()
        for client in clients:
            client.result()
        with suppress(TimeoutError):
            eventually(lambda: not target.ask(_OPEN), PATIENCE_SECONDS)
        crashes = target.ask("SELECT crashes FROM projects_job")
        outcome.jobs, outcome.retries, outcome.resent = len(crashes), sum(crashes), api.resent
        outcome.stuck = len(target.ask(_OPEN))
        outcome.failures = target.ask("SELECT message FROM projects_job WHERE status = 'failed'")
        outcome.repeated_trials = len(target.ask(_REPEATED_TRIALS))
        site.audit(outcome)
    return outcome


def measure(kills: int = 50, seed: int = 0) -> Iterator[Figure]:
    found = storm(plan(kills, seed), seed)
    made = found.faults.total() - found.faults[LOST_QUEUE]
    yield Figure(
        "Kills of a worker, the web server, PostgreSQL, a child of one, the broker or everything",
        f"{made}, and {found.faults[LOST_QUEUE]} losses of the broker's queue",
        f"{found.during_jobs} came while a job ran; {found.resent} requests were sent again",
        "50",
        made >= 50,
    )
    yield Figure(
        f"Of {found.rows:,} acknowledged rows",
        f"{found.lost} lost, {found.doubled} doubled",
        target="0",
        met=not found.lost + found.doubled,
    )
    reasons = "; ".join(f"{n} × “{text}”" for text, n in Counter(found.failures).items())
    yield Figure(
        f"Of {found.jobs} jobs, tried again {found.retries} times",
        f"{found.stuck} stuck, {found.repeated_trials} trials recorded twice",
        f"failed: {reasons or 'none'}",
        "0",
        not found.stuck + found.repeated_trials,
    )
    yield Figure(
        "From a fault until every service runs and the health check passes",
        f"median {median(found.recoveries):.1f} s, longest {max(found.recoveries):.1f} s",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    show(measure(**vars(parser.parse_args())))
