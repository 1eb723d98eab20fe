"""Pages, charts and live predictions on a short simulated drive and on a very long one."""

import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks import chromium, storage
from benchmarks.client import QUICK_STUDY, Client
from benchmarks.figures import Figure, seconds, show
from tests.installation import Installation

SHORT, LONG, COLUMNS = 100_000, 10_000_000, 16
_PASSWORD = "a long drive east"
_SIX = "&".join(
    f"channel={name}"
    for name in ("torque", "thrust", "rpm", "advance_speed", "penetration", "stroke")
)
PAGES = [
    "",
    "torque/",
    "ground/",
    "explorer/",
    "rings/",
    "rings/20/",
    "alerts/",
    "time/",
    "distance/",
    "report/?by=week",
    "data/",
    "jobs/",
]
CHARTS = {
    **{
        name: f"{name}.json"
        for name in ("torque", "what-if", "section", "metres", "hours", "energy", "plan")
    },
    "explorer, whole drive": f"channels.json?{_SIX}",
    "explorer, by chainage": f"channels.json?{_SIX}&axis=chainage",
    "explorer, one day": f"channels.json?{_SIX}&start=1700010000&end=1700096400",
    "explorer, raw rows": f"channels.json?{_SIX}&start=1700010000&end=1700011000",
}


def milliseconds(*calls: Callable[[], httpx.Response], times: int = 15) -> np.ndarray:
    """With shape (calls, times). The calls take turns, so that all meet the same machine."""
    taken = np.empty((times + 4, len(calls)))
    for turn in taken:
        for number, call in enumerate(calls):
            began = time.perf_counter()
            call().raise_for_status()
            turn[number] = 1000 * (time.perf_counter() - began)
    return taken[4:].T


def sign_in(cutterhead: Installation, email: str) -> httpx.Client:
    change = f"u = User.objects.get(email='{email}'); u.set_password('{_PASSWORD}'); u.save()"
    cutterhead.command("manage", "shell", "-c", change).check_returncode()
    browser = httpx.Client(base_url=cutterhead.url, trust_env=False, timeout=120)
    [token] = re.findall(
        'name="csrfmiddlewaretoken" value="([^"]+)', browser.get("/accounts/login/").text
    )
    browser.post(
        "/accounts/login/",
        data={"login": email, "password": _PASSWORD, "csrfmiddlewaretoken": token},
    )
    return browser


def build(client: Client, table: pl.DataFrame, rows: int) -> tuple[str, int]:
    """A tunnel with a plan, labels and both live models, and its torque run."""
    tunnel = client.add_tunnel(f"{rows:,} rows")
    plan = {"length": 9000, "planned_start": "2023-11-14", "planned_finish": "2024-09-01"}
    client.call("PATCH", tunnel, json=plan)
    with tempfile.TemporaryDirectory() as folder:
        path = storage.write(Path(folder, "log.csv"), table, range(rows // len(table)))
        with path.open("rb") as file:
            client.succeed(client.call("POST", f"{tunnel}logs/", files={"file": file})["job"])
    rings = np.linspace(1, rows // 4000 + 1, 13).astype(int)
    labels = {"From ring": rings[:-1], "To ring": rings[1:] - 1, "Class": ["II", "III", "IV"] * 4}
    client.succeed(
        client.upload(f"{tunnel}ground-labels/", pl.DataFrame(labels).write_csv().encode())
    )
    run = client.call("POST", f"{tunnel}runs/", json={"task": "torque", "sources": []})
    for job in (run["job"], client.start(tunnel, **QUICK_STUDY)):
        client.succeed(job)
    return tunnel, run["id"]


def pages(browser: httpx.Client, tunnels: list[str]) -> Iterator[Figure]:
    """Every page and chart is printed, and the table sums them up."""
    for kind, addresses in {
        "pages": {page.split("/?")[0].strip("/") or "overview": page for page in PAGES},
        "charts": {name: f"charts/{address}" for name, address in CHARTS.items()},
    }.items():
        ratios, slowest, largest = {}, 0.0, 0.0
        for name, address in addresses.items():
            calls = [partial(browser.get, f"/{tunnel}{address}") for tunnel in tunnels]
            short, long = np.median(milliseconds(*calls), axis=1)
            size = max(len(call().content) for call in calls) / 1000
            print(f"{name}: {short:.0f} and {long:.0f} ms, {size:.0f} kB", file=sys.stderr)
            ratios[name], slowest, largest = long / short, max(slowest, long), max(largest, size)
        worst = sorted(ratios, key=ratios.__getitem__, reverse=True)
        named = [name for name in worst if ratios[name] > 1.5] or worst[:1]
        yield Figure(
            f"{len(ratios)} {kind} at 10M rows, over the same at 100,000",
            f"median {np.median(list(ratios.values())):.2f}x; "
            + "; ".join(f"{name} {ratios[name]:.2f}x" for name in named),
            f"the slowest takes {slowest:.0f} ms, and the largest has {largest:.0f} kB",
            "1.5x, 300 kB",
            ratios[worst[0]] <= 1.5 and largest <= 300,
        )


def report(client: Client, tunnel: str) -> Figure:
    month = partial(client.get, f"{tunnel}report.pdf?period=month&date=2024-01-15")
    slowest = max(seconds(lambda: month().raise_for_status()) for _ in range(5))
    what = "A month's PDF at 10M rows, slowest of the first 5"
    return Figure(what, f"{slowest:.1f} s", "", "5 s", slowest <= 5)


def live(client: Client, tunnel: str, table: pl.DataFrame, rows: int) -> Iterator[Figure]:
    coming = storage.continued(table.filter(pl.col("advance_speed") > 0)[:1200], rows)
    batches = (batch.to_dicts() for batch in coming.iter_slices(10))
    unknown = {"rows": coming[:10].drop("torque").to_dicts()}
    plain = partial(client.get, f"projects/{client.project}/")
    calls: dict[str, Callable[[], httpx.Response]] = {
        "Torque prediction": partial(client.post, f"{tunnel}torque/predict/", json=unknown),
        "Ground prediction": partial(client.post, f"{tunnel}ground/predict/", json=unknown),
        "Storing, with both models following,": lambda: client.post(
            f"{tunnel}rows/", json={"rows": next(batches)}
        ),
    }
    for what, call in calls.items():
        times = 100 if what.startswith("Storing") else 300
        get, ours = np.quantile(milliseconds(plain, call, times=times), 0.95, axis=1)
        most = 2.5 if what.startswith("Storing") else 4
        yield Figure(
            f"{what} of 10 rows after {rows:,}, 95th percentile",
            f"{ours:.1f} ms ({ours / get:.1f}x)",
            f"{get:.1f} ms for a plain GET",
            f"{most}x",
            bool(ours <= most * get),
        )


def many(
    cutterhead: Installation, client: Client, browser: httpx.Client, tunnel: str, run: int
) -> Iterator[Figure]:
    def timed(address: str) -> float:
        return float(np.median(milliseconds(partial(browser.get, address), times=40)))

    found = []
    for copies in (6, 990):
        cutterhead.command(
            "manage",
            "shell",
            "-c",
            f"from benchmarks.runs import copy_run; copy_run({run}, {copies})",
        ).check_returncode()
        found.append(timed("/compare/"))
    few, lots = found
    yield Figure(
        "Comparison page, 1,000 runs",
        f"{lots:.0f} ms ({lots / few:.2f}x)",
        f"{few:.0f} ms with 10",
        "2x",
        lots <= 2 * few,
    )
    few = timed("/")
    for number in range(198):
        client.add_tunnel(
            f"Tunnel {number}",
            pl.DataFrame({"Ring": [1, 2], "Torque": [900, 950]}) if number < 48 else None,
        )
    yield Figure(
        "Portfolio, 200 tunnels (50 with rows)", f"{timed('/'):.0f} ms", f"{few:.0f} ms with 2"
    )
    for kind in ("csv", "parquet"):
        began = time.perf_counter()
        with client.stream("GET", f"{tunnel}rows.{kind}") as answer:
            size = sum(map(len, answer.raise_for_status().iter_raw()))
        yield Figure(
            f"Export of 10M rows x {COLUMNS} as {kind}",
            f"{time.perf_counter() - began:.1f} s, {size / 1e6:,.0f} MB",
        )


def measure() -> Iterator[Figure]:
    table, email = storage.log(SHORT, COLUMNS), "manager@example.org"
    with (
        Installation(CUTTERHEAD_API_RATE="100000/minute") as cutterhead,
        closing(Client(cutterhead, email)) as client,
    ):
        (short, run), (long, _) = (build(client, table, rows) for rows in (SHORT, LONG))
        browser = sign_in(cutterhead, email)
        # The ground ahead is the last thing that the sweep works out after new rows.
        while not all(line["ground_ahead"] for line in client.call("GET", "portfolio/")):
            time.sleep(1)
        yield from chromium.measure(client, browser, [short, long])
        yield from pages(browser, [short, long])
        yield report(client, long)
        yield from live(client, long, table, LONG)
        yield from many(cutterhead, client, browser, long, run)


if __name__ == "__main__":
    show(measure())
