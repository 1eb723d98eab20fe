"""The time that a plan takes, when it learns from a very long simulated drive."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import storage
from benchmarks.client import Client
from benchmarks.figures import Figure, seconds, show
from tests.installation import Installation

ROWS, SECTIONS = 10_000_000, 300
CLASSES = ["II", "III", "IV"]


def measure(api: Client) -> Iterator[Figure]:
    earlier, table = api.add_tunnel("Earlier"), storage.log(100_000, 12)
    with tempfile.TemporaryDirectory() as folder:
        path = storage.write(Path(folder, "log.csv"), table, range(ROWS // len(table)))
        with path.open("rb") as file:
            api.succeed(api.call("POST", f"{earlier}logs/", files={"file": file})["job"], 1800)
    rings = np.linspace(1, ROWS // 4000 + 1, 13).astype(int)
    labels = pl.DataFrame({"From ring": rings[:-1], "To ring": rings[1:] - 1, "Class": CLASSES * 4})
    api.succeed(api.upload(f"{earlier}ground-labels/", labels.write_csv().encode()))
    source, tunnel = (int(each.split("/")[1]) for each in (earlier, api.add_tunnel("Tender")))
    profile = [{"ground_class": CLASSES[n % 3], "metres": 40} for n in range(SECTIONS)]
    plan = {"tunnel": tunnel, "name": "A", "start": "2030-01-07", "length": 40 * SECTIONS}
    plan |= {"profile": profile, "sources": [source], "working_days": "12345"}

    def make_and_read() -> None:
        made = api.call("POST", "plans/", json=plan)
        if api.call("GET", f"plans/{made['id']}/figures/")["finish"] is None:
            raise RuntimeError("The plan has no duration.")

    taken = [seconds(make_and_read) for _ in range(7)]
    yield Figure(
        f"Making and reading a plan of {SECTIONS} sections from {ROWS:,} rows: slowest of 7",
        f"{max(taken):.2f} s; median {np.median(taken):.2f} s",
        target="3 s",
        met=max(taken) < 3,
    )


if __name__ == "__main__":
    with Installation() as cutterhead, closing(Client(cutterhead, "plans@example.org")) as client:
        show(measure(client))
