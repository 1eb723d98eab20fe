"""What one project's heaviest work costs another, and how a mend grows with a feed's batches."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

import httpx
import numpy as np
import psycopg
import zstandard

from benchmarks.client import Client, drive
from benchmarks.figures import Figure, seconds, show
from tests.installation import Installation
from tests.launch.watching import eventually

MEND = {"mapping": {"thrust": {"channel": "thrust", "unit": "tf"}}}
_BATCHES_A_PART = 8_640
_WAITING_POSTS = 16


def row(second: float) -> dict[str, float]:
    wave = np.sin(second / 50)
    return {"time": second, "torque": round(1500 + 300 * wave, 1), "thrust": 900 + second % 7}


def fed(cutterhead: Installation, api: Client, batches: int) -> tuple[str, str]:
    """A tunnel and its feed's log, of one-row batches.

    Posting them all would take an hour, so all but the first go straight into the log's original.
    """
    tunnel, start = api.add_tunnel(f"Fed {batches}"), 1.7e9
    api.call("POST", f"{tunnel}rows/", json={"rows": [row(start)]})
    [log] = api.call("GET", "logs/", params={"tunnel": tunnel.split("/")[1]})["results"]
    with psycopg.connect(cutterhead.database_url) as database:
        for first in range(1, batches, _BATCHES_A_PART):
            steps = range(first, min(first + _BATCHES_A_PART, batches))
            lines = "".join(json.dumps([row(start + step)]) + "\n" for step in steps)
            database.execute(
                "INSERT INTO projects_logpart (log_id, data) VALUES (%s, %s)",
                [log["id"], zstandard.compress(lines.encode())],
            )
    return tunnel, f"logs/{log['id']}/import/"


def mending(cutterhead: Installation, api: Client) -> Figure:
    def mend(batches: int) -> float:
        tunnel, log = fed(cutterhead, api, batches)
        taken = seconds(lambda: api.succeed(api.call("POST", log, json=MEND)["job"], pause=0.02))
        assert api.call("GET", tunnel)["row_count"] == batches
        return taken

    mend(1_000)
    small, large = mend(34_560), mend(345_600)
    return Figure(
        "Mending a feed of 345,600 one-row batches",
        f"{large:.1f} s, {large / small:.1f}× as long",
        f"34,560 batches: {small:.1f} s",
        "at most 12×",
        large <= 12 * small,
    )


def waits(cutterhead: Installation, api: Client) -> dict[str, Callable[[], float]]:
    """How long a small project waits for each of three things."""
    small = api.add_tunnel("Small", drive(rings=6)[0])
    machine = {"project": api.project, "name": "M", "max_torque": 1000}
    limited = {"machine": api.call("POST", "machines/", json=machine)["id"]}
    browser = httpx.Client(base_url=cutterhead.url, trust_env=False, follow_redirects=True)
    form = browser.get(cutterhead.command("password-link", "small@example.org").stdout.strip())
    password = dict.fromkeys(("password1", "password2"), "a long drive east")
    browser.post(form.url, data=password | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    def page() -> float:
        began = time.perf_counter()
        assert "Small" in browser.get(f"/{small}").raise_for_status().text
        return time.perf_counter() - began

    def alert() -> float:
        api.call("PATCH", tunnel := api.add_tunnel("Overloaded"), json=limited)
        began, only = time.perf_counter(), {"tunnel": tunnel.split("/")[1]}
        api.call("POST", f"{tunnel}rows/", json={"rows": [row(time.time())]})
        eventually(lambda: api.call("GET", "alerts/", params=only)["count"], 600)
        return time.perf_counter() - began

    def refit() -> float:
        return seconds(lambda: api.succeed(api.start(small, task="torque", go_live=True)))

    return {"page": page, "alert": alert, "small refit": refit}


def isolation(cutterhead: Installation, heavy: Client, light: Client) -> Iterator[Figure]:
    timers = waits(cutterhead, light)
    # The first of each loads its libraries.
    idle = {name: median([timer() for _ in range(4)][1:]) for name, timer in timers.items()}
    studied = heavy.add_tunnel("Studied", drive(rings=200, step=5)[0])
    feeds = [fed(cutterhead, heavy, 1_036_800) for _ in range(2)]
    large = drive(rings=2_500, step=5)[0][:1_000_000]
    assert len(large) == 1_000_000
    content, imported = large.write_csv().encode(), heavy.add_tunnel("Imported")

    studies = [heavy.start(studied, task="torque_study", seed=seed) for seed in range(2)]
    jobs = [heavy.call("POST", log, json=MEND)["job"] for _, log in feeds]
    jobs.append(heavy.upload(f"{imported}logs/", content))

    def while_busy(act: Callable[[], float]) -> list[float]:
        found = []
        while any(map(heavy.is_open, jobs)):
            found.append(act())
            time.sleep(0.2)
        return found

    def post() -> float:
        answer = heavy.post(f"{feeds[0][0]}rows/", json={"rows": [row(1.7e9)]})
        time.sleep(int(answer.headers.get("Retry-After", 1)))
        return 0

    with ThreadPoolExecutor(_WAITING_POSTS + len(timers)) as threads:
        for _ in range(_WAITING_POSTS):
            threads.submit(while_busy, post)
        busy = dict(zip(timers, threads.map(while_busy, timers.values()), strict=True))
    assert all(map(heavy.is_open, studies))
    for job in jobs:
        heavy.succeed(job)
    for name, most in zip(timers, (1, 5, 30), strict=True):
        delay = max(busy[name]) - idle[name]
        yield Figure(
            f"Another project's {name}, beside two torque studies, two mends of a million batches, "
            f"{_WAITING_POSTS} waiting posts and an import of a million rows",
            f"{delay:.2f} s later, at the worst of {len(busy[name])}",
            f"alone: {idle[name]:.2f} s",
            f"under {most} s later",
            delay < most,
        )


def measure() -> Iterator[Figure]:
    with (
        Installation() as cutterhead,
        closing(Client(cutterhead, "heavy@example.org")) as heavy,
        closing(Client(cutterhead, "small@example.org")) as light,
    ):
        yield mending(cutterhead, heavy)
        yield from isolation(cutterhead, heavy, light)


if __name__ == "__main__":
    show(measure())
