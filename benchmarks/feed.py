"""200 tags at 1 Hz from a real OPC UA server and a real Mosquitto, while things are killed."""

import random
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl
import psutil

from benchmarks.client import Client
from benchmarks.figures import Figure, seconds, show
from tests.client.site import CLIENT, HOST, Broker, Feed, Link, Plc, eventually, free_port, scan
from tests.installation import Installation

TAGS, KILLS, SERVER_KILLS, OUTAGE, HOUR = 200, 20, 4, 45, 3600


class Site:
    """Two feeds into two tunnels. Each reaches its source and the server by a link."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.server = Installation(home=folder / "home", port=self.port)
        self.client = Client(self.server, "site@example.org")
        self.token = self.client.headers["Authorization"].removeprefix("Bearer ")
        self.sources: dict[str, Plc | Broker] = {"opcua": Plc(TAGS), "mqtt": Broker(folder, TAGS)}
        self.uplink = Link(self.port)
        self.links = {kind: Link(source.port) for kind, source in self.sources.items()}
        self.tunnels = {kind: self.client.add_tunnel(kind) for kind in self.sources}
        self.feeds = [
            self.feed("opcua", f'[opcua]\nurl = "opc.tcp://{HOST}:{self.links["opcua"].port}"'),
            self.feed(
                "mqtt",
                f'[mqtt]\nurl = "mqtt://{HOST}:{self.links["mqtt"].port}"\ntopics = ["tbm/#"]',
            ),
        ]
        eventually(lambda: all(source.is_followed() for source in self.sources.values()), 120)

    def feed(self, name: str, source: str) -> Feed:
        tunnel, url = int(self.tunnels[name].split("/")[1]), f"http://{HOST}:{self.uplink.port}"
        return Feed.of(self.folder / f"{name}.toml", url, self.token, tunnel, source)

    def count(self, name: str) -> int:
        return int(self.client.call("GET", self.tunnels[name])["row_count"])

    def has(self, name: str, rows: int) -> bool:
        return self.count(name) >= rows

    def kill_server(self) -> None:
        """With its database, its broker and all its workers."""
        launcher = psutil.Process(self.server.process.pid)
        doomed = [launcher, *launcher.children(recursive=True)]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(doomed, 20)
        self.server.stop()
        self.server = Installation(home=self.folder / "home", port=self.port)

    def close(self) -> None:
        for feed in self.feeds:
            feed.kill()
        for source in self.sources.values():
            source.stop()
        self.server.stop()


def through_faults(site: Site) -> Iterator[Figure]:
    moments: list[float] = []
    done, chance = threading.Event(), random.Random(0)

    def log() -> None:
        start = int(time.time()) + 3
        while not done.wait(max(0, start + len(moments) - time.time())):
            moments.append(start + len(moments))
            for source in site.sources.values():
                source.write(len(moments) - 1, moments[-1])

    (logger := threading.Thread(target=log, daemon=True)).start()
    eventually(lambda: all(map(site.count, site.sources)), 120)
    for kill in range(1, KILLS + 1):
        time.sleep(chance.uniform(2, 10))
        if kill % (KILLS // SERVER_KILLS) == 0:
            site.kill_server()
            continue
        for feed in site.feeds:
            feed.kill()
            feed.start()
    for links in ([site.uplink], list(site.links.values())):
        time.sleep(10)
        for link in links:
            link.cut()
        time.sleep(OUTAGE)
        for link in links:
            link.mend()
    time.sleep(10)
    done.set()
    logger.join()
    for kind, name in (("opcua", "OPC UA"), ("mqtt", "MQTT")):
        with suppress(TimeoutError):
            eventually(partial(site.has, kind, len(moments)), 120)
        content = site.client.get(f"{site.tunnels[kind]}rows.csv").content
        rows = pl.read_csv(content, try_parse_dates=True, infer_schema_length=None)
        # After its last scan, a machine at rest is given rows that repeat it.
        rows = rows.with_columns(pl.col("time").dt.epoch("ms") / 1000).filter(
            pl.col("time") <= moments[-1]
        )
        stored = {row["time"]: row for row in rows.iter_rows(named=True)}
        wrong = sum(stored.get(t) != scan(n, TAGS) | {"time": t} for n, t in enumerate(moments))
        extra = len(rows) - len(stored.keys() & set(moments))
        yield Figure(
            f"{name}, {TAGS} tags at 1 Hz: {KILLS - SERVER_KILLS} kills of the feed, "
            f"{SERVER_KILLS} of the server, and {OUTAGE} s without each link",
            f"{wrong} scans lost or wrong, {extra} extra",
            f"{len(moments):,} scans sent",
            "exactly once",
            not (wrong or extra),
        )


def backlog(site: Site) -> Figure:
    sys.path.append(str(CLIENT))
    from cutterhead_client.feed.queue import Queue

    site.tunnels["backlog"] = site.client.add_tunnel("backlog")
    queue, start = Queue(site.folder / "backlog-queue"), int(time.time()) - HOUR
    for number in range(HOUR):
        queue.put_rows([scan(number, TAGS) | {"time": start + number}])
    queue.close()
    (site.folder / "empty").mkdir()
    site.feeds.append(site.feed("backlog", "[folder]\npath = 'empty'"))
    taken = seconds(lambda: eventually(partial(site.has, "backlog", HOUR), 600))
    what = f"An hour's backlog of {TAGS} tags at 1 Hz, from the feed's start"
    return Figure(what, f"{taken:.0f} s", "", "under 60 s", taken < 60)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        # Under root, the database runs as another account, which must reach its folder.
        Path(folder).chmod(0o755)
        site = Site(Path(folder))
        try:
            yield from through_faults(site)
            yield backlog(site)
        finally:
            site.close()


if __name__ == "__main__":
    show(figures())
