"""What limits and formulas cost, on a simulated drive of 10M rows and on a feed."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks import storage
from benchmarks.client import Client
from benchmarks.figures import Figure, seconds, show
from benchmarks.serving import milliseconds
from tests.installation import Installation

PART, ROWS = 100_000, 10_000_000
LIMITS, FORMULAS = 50, 20


def _await_alert(client: Client, tunnel: str, before: int) -> None:
    while _alerts(client, tunnel) == before:
        time.sleep(0.1)


def _limit(client: Client, tunnel: str, column: str, above: float) -> None:
    typed = {"tunnel": int(tunnel.split("/")[1]), "column": column, "above": above}
    client.call("POST", "thresholds/", json=typed)


def _alerts(client: Client, tunnel: str) -> int:
    return int(client.call("GET", "alerts/", params={"tunnel": tunnel.split("/")[1]})["count"])


def history(client: Client, table: pl.DataFrame) -> Iterator[Figure]:
    tunnel = client.add_tunnel("Long")
    imported, copies = 0.0, range(ROWS // PART)
    for half in (copies[: len(copies) // 2], copies[len(copies) // 2 :]):
        with (
            tempfile.TemporaryDirectory() as folder,
            storage.write(Path(folder, "log.csv"), table, half).open("rb") as file,
        ):
            job = client.call("POST", f"{tunnel}logs/", files={"file": file})["job"]
        imported += seconds(partial(client.succeed, job, 3000))
    high = float(np.quantile(table["torque"], 0.95))

    def limit(column: str, above: float) -> None:
        before = _alerts(client, tunnel)
        _limit(client, tunnel, column, above)
        _await_alert(client, tunnel, before)

    def formula() -> None:
        typed = {"name": "ratio", "expression": "[torque] / [thrust]"}
        client.call("POST", f"{tunnel}formulas/", json=typed)
        client.get(f"{tunnel}rings.csv", params={"column": "ratio"}).raise_for_status()

    # The explorer's outline of the import is finished first.
    time.sleep(imported / 2)
    actions: dict[str, Callable[[], object]] = {
        "A new limit, to its alert": partial(limit, "torque", high),
        "A new formula, to its figures for every ring": formula,
        "A limit on that formula, to its alert": partial(limit, "ratio", 0.01),
    }
    for what, action in actions.items():
        taken = seconds(action)
        yield Figure(
            f"{what}, 10M rows × {storage.COLUMNS}",
            f"{taken:.1f} s ({taken / imported:.2f}x)",
            f"{imported:.0f} s to import them",
            "0.2x",
            taken < imported / 5,
        )


def feed(client: Client, table: pl.DataFrame) -> Iterator[Figure]:
    plain, watched = (client.add_tunnel(name, storage.continued(table, 0)) for name in "AB")
    sensors = [name for name in table.columns if name.startswith("sensor")]
    for n in range(FORMULAS):
        typed = {"name": f"f{n}", "expression": f"[{sensors[n]}] - [{sensors[n + 1]}]"}
        client.call("POST", f"{watched}formulas/", json=typed)
    for name in [*(f"f{n}" for n in range(FORMULAS)), *sensors[: LIMITS - FORMULAS]]:
        _limit(client, watched, name, 1e6)
    coming = storage.continued(table.filter(pl.col("advance_speed") > 0)[:4000], PART)

    def poster(tunnel: str) -> Callable[[], httpx.Response]:
        batches = (batch.to_dicts() for batch in coming.iter_slices(10))
        return lambda: client.post(f"{tunnel}rows/", json={"rows": next(batches)})

    time.sleep(5)
    without, limited = milliseconds(poster(plain), poster(watched), times=390).mean(axis=1)
    yield Figure(
        f"A posted batch of 10 rows, with {LIMITS} limits and {FORMULAS} formulas, mean",
        f"{limited:.1f} ms ({limited / without:.2f}x)",
        f"{without:.1f} ms with none",
        "1.3x",
        bool(limited <= 1.3 * without),
    )
    waits = []
    for n in range(5):
        rows = storage.continued(coming[:20], PART + 4000 + 20 * n)
        over = rows.with_columns(pl.lit(2e6).alias(sensors[FORMULAS + 1 + n]))
        before = _alerts(client, watched)
        client.call("POST", f"{watched}rows/", json={"rows": over.to_dicts()})
        waits.append(seconds(partial(_await_alert, client, watched, before)))
    yield Figure("Its alert, slowest of 5", f"{max(waits):.1f} s", "", "5 s", max(waits) <= 5)


def measure() -> Iterator[Figure]:
    table = storage.log(PART, storage.COLUMNS)
    with (
        Installation(CUTTERHEAD_API_RATE="100000/minute") as cutterhead,
        closing(Client(cutterhead, "engineer@example.org")) as client,
    ):
        yield from feed(client, table)
        yield from history(client, table)


if __name__ == "__main__":
    show(measure())
