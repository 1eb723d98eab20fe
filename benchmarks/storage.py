"""From upload to usable rows, beside pandas with a row COPY into the same PostgreSQL.

The logs are simulated: a drive's channels, and sensors that wander and report a few decimals.
"""

import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import polars as pl
import psutil
import psycopg
from scipy.signal import lfilter

from benchmarks.figures import Figure, show
from projects.simulation.drive import simulate
from tests.installation import Installation

ROWS, COLUMNS = 1_000_000, 45
_SPACE = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname ~ %s
"""


def log(rows: int, columns: int) -> pl.DataFrame:
    drive = simulate(rings=min(rows // 2000 + 1, 250), step=1).columns
    table = {name: np.resize(values, rows) for name, values in drive.items()}
    random = np.random.default_rng(0)
    for sensor in range(columns - len(table)):
        level = 10 ** random.uniform(0, 3)
        wander = lfilter([1], [1, -0.99], random.normal(0, 0.01, rows))
        table[f"sensor {sensor}"] = (level * (1 + wander)).round(3 - int(np.log10(level)))
    return pl.DataFrame(table)


def continued(table: pl.DataFrame, start: int) -> pl.DataFrame:
    """The rows as the part of a longer drive that begins at this row."""
    row = pl.int_range(start, start + len(table))
    return table.with_columns(
        time=pl.from_epoch(1_700_000_000 + row).dt.to_string("%Y-%m-%d %H:%M:%S"),
        ring=row // 4000 + 1,
        chainage=(1000 + row * 0.000375).round(3),
    )


def write(path: Path, table: pl.DataFrame, copies: range = range(1)) -> Path:
    with path.open("wb") as file:
        for copy in copies:
            continued(table, copy * len(table)).write_csv(file, include_header=copy == copies[0])
    return path


class Site:
    def __init__(self, cutterhead: Installation, api: httpx.Client) -> None:
        self._cutterhead, self._api = cutterhead, api
        self._project = self._api.post("projects/", json={"name": "Storage"}).json()["id"]
        self.tunnel = ""

    def seconds_to_import(self, paths: list[Path], rows: int) -> float:
        """Into a new tunnel, until its rings can be downloaded."""
        made = self._api.post("tunnels/", json={"project": self._project, "name": paths[0].name})
        self.tunnel, start = f"tunnels/{made.json()['id']}/", time.perf_counter()
        for path in paths:
            with path.open("rb") as file:
                sent = self._api.post(f"{self.tunnel}logs/", files={"file": file})
            address = f"jobs/{sent.raise_for_status().json()['job']}/"
            while (job := self._api.get(address).json())["status"] in ("queued", "running"):
                time.sleep(0.1)
            if job["status"] != "succeeded":
                raise RuntimeError(job["message"])
        self._api.get(f"{self.tunnel}rings.csv").raise_for_status()
        seconds = time.perf_counter() - start
        if (stored := self._api.get(self.tunnel).json()["row_count"]) != rows:
            raise RuntimeError(f"{stored} rows were stored, of {rows}.")
        return seconds

    @contextmanager
    def memory(self) -> Iterator[list[int]]:
        """Samples the resident bytes of the installation's largest process."""
        samples, done = [0], threading.Event()

        def watch() -> None:
            while not done.wait(0.2):
                for process in psutil.Process(self._cutterhead.process.pid).children(True):
                    with suppress(psutil.Error):
                        samples.append(process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield samples
        finally:
            done.set()


def seconds_by_pandas(database: psycopg.Connection, path: Path, form: str) -> float:
    database.execute("DROP TABLE IF EXISTS baseline")
    start = time.perf_counter()
    table = pd.read_csv(path, parse_dates=["time"])
    database.execute("CREATE TABLE baseline (time timestamp PRIMARY KEY, readings real[])")
    with database.cursor().copy(f"COPY baseline FROM STDIN (FORMAT {form})".encode()) as copy:
        copy.set_types(["timestamp", "real[]"])
        times = table.pop("time").dt.to_pydatetime()
        for moment, readings in zip(times, table.to_numpy(), strict=True):
            copy.write_row((moment, readings.tolist()))
    return time.perf_counter() - start


def megabytes(database: psycopg.Connection, tables: str) -> float:
    [(size,)] = database.execute(_SPACE, [tables])
    return float(size) / 1e6


def _figures(site: Site, database: psycopg.Connection, folder: Path) -> Iterator[Figure]:
    table = log(ROWS, COLUMNS)
    # A worker loads its libraries on its first job, as pandas has done here already.
    for _ in range(4):
        site.seconds_to_import([write(folder / "first.csv", table[:100])], 100)
    path = write(folder / "million.csv", table)
    ours, theirs = site.seconds_to_import([path], ROWS), seconds_by_pandas(database, path, "text")
    yield Figure(
        f"Import {ROWS:,} rows × {COLUMNS} ({path.stat().st_size / 1e6:.0f} MB), upload to rings",
        f"{ours:.1f} s, {theirs / ours:.1f}× as fast",
        f"pandas and a COPY of `real[]` rows: {theirs:.1f} s",
        "6× as fast",
        theirs >= 6 * ours,
    )
    tuned = seconds_by_pandas(database, path, "binary")
    beside = f"the same in COPY's binary format: {tuned:.1f} s"
    yield Figure("The same, beside a tuned COPY", f"{tuned / ours:.1f}× as fast", beside)
    rows, baseline = (megabytes(database, t) for t in ("^projects_(?!logpart)", "^baseline$"))
    beside = f"the same COPY: {baseline:.0f} MB"
    yield Figure(
        "Their rows and summaries on disk", f"{rows:.0f} MB", beside, "half", 2 * rows <= baseline
    )
    original = megabytes(database, "^projects_logpart$")
    yield Figure(
        "With the original file, which is kept too",
        f"{rows + original:.0f} MB, {(rows + original) / baseline:.0%} of the COPY",
        "the COPY keeps none",
    )

    # One file may have 2 GB, so ten times the rows come in two.
    halves = [write(folder / f"half-{n}.csv", table, range(5 * n, 5 * n + 5)) for n in (0, 1)]
    with site.memory() as samples:
        tenfold = site.seconds_to_import(halves, 10 * ROWS)
    yield Figure(
        f"Import {10 * ROWS:,} rows, in two files",
        f"{tenfold:.0f} s, {tenfold / ours:.1f}× as long",
        target="12× as long",
        met=tenfold <= 12 * ours,
    )
    peak = max(samples) / 1e9
    yield Figure("Largest process meanwhile", f"{peak:.2f} GB", target="1.5 GB", met=peak < 1.5)

    wide = write(folder / "wide.csv", log(10_000, 2000))
    yield Figure("Import 10,000 rows × 2,000", f"{site.seconds_to_import([wide], 10_000):.1f} s")
    with zipfile.ZipFile(
        many := folder / "many.zip", "w", zipfile.ZIP_DEFLATED, True, 1
    ) as archive:
        for number, part in enumerate(continued(table[:200_000], 0).iter_slices(100)):
            archive.writestr(f"{number}.csv", part.write_csv())
    seconds = site.seconds_to_import([many], 200_000)
    yield Figure(f"Import a zip of 2,000 files, each 100 rows × {COLUMNS}", f"{seconds:.1f} s")


def measure() -> Iterator[Figure]:
    with Installation() as cutterhead, tempfile.TemporaryDirectory() as folder:
        headers = {"Authorization": f"Bearer {cutterhead.adduser('storage@example.org')}"}
        with (
            httpx.Client(base_url=f"{cutterhead.url}/api/v1/", headers=headers, timeout=600) as api,
            psycopg.connect(cutterhead.database_url, autocommit=True) as database,
        ):
            yield from _figures(Site(cutterhead, api), database, Path(folder))


if __name__ == "__main__":
    show(measure())
