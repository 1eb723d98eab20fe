"""Historians' exports at size, and the reader under fuzzing.

`python -m benchmarks.reading fuzz MINUTES` only fuzzes, for that many minutes.
"""

import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import httpx
import polars as pl

from benchmarks.data import DATA
from benchmarks.figures import Figure, show
from benchmarks.storage import Site, continued, log
from tests.installation import Installation
from tests.reading.damage import outcome

TAGS = 50


def write_lines(path: Path, parts: Iterator[pl.DataFrame], time_column: str) -> Path:
    """A line for each tag and time, scan by scan."""
    with path.open("wb") as file:
        for number, part in enumerate(parts):
            wide = part.cast(pl.String).with_row_index("scan")
            lines = wide.unpivot(
                index=["scan", time_column], variable_name="Tag", value_name="Value"
            )
            lines = lines.sort("scan", maintain_order=True).select("Tag", time_column, "Value")
            lines.write_csv(file, include_header=not number)
    return path


def at_size(site: Site, folder: Path) -> Iterator[Figure]:
    table = log(20_000, TAGS + 1)

    def seconds(copies: int) -> float:
        parts = (continued(table, copy * len(table)) for copy in range(copies))
        path = write_lines(folder / f"{copies}M.csv", parts, "time")
        return site.seconds_to_import([path], copies * len(table))

    # A worker loads its libraries on its first job.
    short = min(seconds(1) for _ in range(3))
    with site.memory() as samples:
        long = seconds(10)
    yield Figure(
        f"Import of 10M lines, a line for each of {TAGS} tags and each time",
        f"{long:.1f} s",
        f"1M lines: {short:.1f} s",
        "linear: under 12 times",
        long < 12 * short,
    )
    peak = max(samples) / 1e9
    yield Figure("Its largest process", f"{peak:.2f} GB", "", "under 1.5 GB", peak < 1.5)


def slurry(api: httpx.Client, folder: Path) -> Figure:
    [packed] = DATA.glob("slurry/*.zip")
    mapping = (DATA / "slurry/mapping.json").read_text()
    with zipfile.ZipFile(packed) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".csv"))
        parts = (pl.read_csv(archive.read(name), infer_schema=False) for name in names)
        lines = write_lines(folder / "slurry.csv", parts, "t")
    project = api.post("projects/", json={"name": "Slurry"}).json()["id"]

    def rings(path: Path) -> pl.DataFrame:
        made = api.post("tunnels/", json={"project": project, "name": path.name}).json()
        with path.open("rb") as file:
            sent = api.post(
                f"tunnels/{made['id']}/logs/", files={"file": file}, data={"mapping": mapping}
            )
        while (job := api.get(f"jobs/{sent.json()['job']}/").json())["finished_at"] is None:
            time.sleep(0.5)
        if job["status"] != "succeeded":
            raise RuntimeError(job["message"])
        return pl.read_csv(api.get(f"tunnels/{made['id']}/rings.csv").content)

    wide, long = rings(packed), rings(lines)
    same = sum(one == other for one, other in zip(wide.rows(), long.rows(), strict=False))
    count = pl.scan_csv(lines, infer_schema=False).select(pl.len()).collect().item()
    return Figure(
        f"The slurry drive as {count / 1e6:.1f}M lines",
        f"{same} of {len(long)} rings equal in all {long.width} columns",
        f"{len(wide)} rings from its own files",
        "the same rings",
        same == len(wide) == len(long),
    )


def fuzzed(minutes: float) -> Figure:
    outcomes: Counter[str] = Counter()
    end, slowest = time.monotonic() + 60 * minutes, 0.0
    while time.monotonic() < end:
        seed, began = outcomes.total(), time.process_time()
        try:
            outcomes[outcome(seed)] += 1
        except Exception as error:
            outcomes["fault"] += 1
            print(f"Seed {seed}: {error!r}"[:300], file=sys.stderr, flush=True)
        slowest = max(slowest, time.process_time() - began)
    return Figure(
        f"{minutes:g} minutes of fuzzing: {outcomes.total():,} files, none over {slowest:.1f} s",
        f"{outcomes['fault']} faults",
        f"{outcomes['read']:,} read, {outcomes['refused']:,} refused with a reason",
        "none",
        not outcomes["fault"],
    )


def figures() -> Iterator[Figure]:
    with Installation() as cutterhead, tempfile.TemporaryDirectory() as folder:
        headers = {"Authorization": f"Bearer {cutterhead.adduser('reading@example.org')}"}
        with httpx.Client(
            base_url=f"{cutterhead.url}/api/v1/", headers=headers, timeout=600, trust_env=False
        ) as api:
            yield from at_size(Site(cutterhead, api), Path(folder))
            if DATA.is_dir():
                yield slurry(api, Path(folder))


if __name__ == "__main__":
    show([fuzzed(float(sys.argv[2]))] if sys.argv[1:2] == ["fuzz"] else figures())
