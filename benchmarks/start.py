"""Starting, idling and a first drive, from a wheel that is installed outside the checkout."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks import storage
from benchmarks.client import Client
from benchmarks.figures import Figure, seconds, show
from cutterhead.celery import SWEEP_SECONDS
from tests.installation import Installation, run
from tests.launch.watching import processes
from tests.launch.wheel import install_wheel


def _idle(cutterhead: Installation) -> Iterator[Figure]:
    with httpx.Client(base_url=cutterhead.url, trust_env=False) as browser:
        first, *later = (
            seconds(lambda: browser.get("/accounts/login/").raise_for_status()) for _ in range(21)
        )
    beside = f"later ones: {1000 * median(later):.0f} ms"
    yield Figure("The first request, for the sign-in page", f"{1000 * first:.0f} ms", beside)
    time.sleep(2 * SWEEP_SECONDS)
    everything = [psutil.Process(cutterhead.process.pid), *processes(cutterhead)]
    memory = sum(process.memory_full_info().pss for process in everything)
    yield Figure(
        "Idle memory of all services, shared pages counted once",
        f"{memory / 1e6:,.0f} MB in {len(everything)} processes",
    )


def _import_and_fit(api: Client, path: Path) -> None:
    tunnel = api.add_tunnel(path.stem)
    api.succeed(api.upload(f"{tunnel}logs/", path.read_bytes()))
    api.succeed(api.start(tunnel, task="torque"))


def _scaling(api: Client, folder: Path, rows: int) -> Figure:
    table, taken = storage.log(rows, storage.COLUMNS), []
    # The two smallest have the workers' processes load their libraries.
    for size in (2_000, 2_001, rows // 10, rows):
        path = storage.write(folder / f"{size}.csv", table[:size])
        taken.append(seconds(partial(_import_and_fit, api, path)))
    small, large = taken[-2:]
    return Figure(
        f"Import and a torque run, {rows:,} rows × {storage.COLUMNS}",
        f"{large:.1f} s, {large / small:.1f}× as long",
        f"{rows // 10:,} rows: {small:.1f} s. A run reads only a long drive's latest rows",
        "12× as long",
        large <= 12 * small,
    )


def _commands(cutterhead: Installation, folder: Path, holding: str) -> Iterator[Figure]:
    def timed(*arguments: str, home: Path = cutterhead.home) -> float:
        return seconds(lambda: run(*arguments, CUTTERHEAD_HOME=str(home)).check_returncode())

    with tempfile.TemporaryDirectory(dir=folder) as name:
        file = Path(name, "backup")
        added = timed("adduser", f"{file.parent.name}@example.org", "--token")
        saved = timed("backup", str(file))
        restored = timed("restore", str(file), home=Path(name, "home"))
        size = file.stat().st_size / 1e6
        yield Figure(
            f"`adduser`, `backup`, and `restore` into a new folder, with {holding}",
            f"{added:.1f} s, {saved:.1f} s and {restored:.1f} s; a file of {size:,.1f} MB",
        )


def measure(rows: int = 1_000_000) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = install_wheel(folder)
        ask = partial(subprocess.run, [program, "--help"], capture_output=True, check=True)
        took = median(seconds(ask) for _ in range(5))
        yield Figure("`cutterhead --help`", f"{1000 * took:.0f} ms")

        start = partial(Installation, home=folder / "home", program=[program])
        began = time.perf_counter()
        with start():
            cold = time.perf_counter() - began
        yield Figure(
            "Start on a new data folder, with the servers already downloaded", f"{cold:.1f} s"
        )
        began = time.perf_counter()
        with start() as cutterhead:
            yield Figure("Start again", f"{time.perf_counter() - began:.1f} s")
            yield from _idle(cutterhead)
            yield from _commands(cutterhead, folder, "no rows")
            with closing(Client(cutterhead, "start@example.org")) as api:
                yield _scaling(api, folder, rows)
            yield from _commands(cutterhead, folder, "those rows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    show(measure(**vars(parser.parse_args())))
