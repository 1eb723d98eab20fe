"""One ground study on one worker, then on two that share only the database and the broker.

Each worker does one job at a time, on one thread.
"""

import argparse
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.client import QUICK_STUDY, Client, drive
from benchmarks.figures import Figure, show
from cutterhead.local.supervisor import signal_when_orphaned
from tests.installation import COMMAND, Installation
from tests.launch.watching import eventually
from workers.ground import settings

# Without the two networks, to keep the benchmark short.
MODELS = [name for name in settings.MODELS if name not in ("cnn", "lstm")]


@contextmanager
def second_worker(cutterhead: Installation) -> Iterator[Path]:
    """As on another machine, with folders of its own. Yields its log."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        own = dict.fromkeys(("HOME", "TMPDIR", "CUTTERHEAD_HOME"), folder)
        with subprocess.Popen(
            [*COMMAND, "worker", "long"],
            env=cutterhead.environment | own | {"CUTTERHEAD_LONG_JOBS": "1"},
            stderr=log,
            preexec_fn=signal_when_orphaned(signal.SIGTERM),
        ) as process:
            try:
                yield Path(log.name)
            finally:
                process.terminate()


def measure(trials: int = 16, rings: int = 200) -> Iterator[Figure]:
    with (
        Installation(CUTTERHEAD_LONG_JOBS="1") as cutterhead,
        closing(Client(cutterhead, "workers@example.org")) as api,
    ):
        tunnel = api.add_tunnel("Studied", *drive(rings))

        def study(trials: int) -> tuple[float, str]:
            began = time.perf_counter()
            job = api.start(tunnel, **QUICK_STUDY | {"models": MODELS, "trials": trials})
            api.succeed(job, pause=0.5)
            return time.perf_counter() - began, api.call("GET", f"jobs/{job}/")["message"]

        # A study of one trial comes first each time, so that loading libraries is not timed.
        study(1)
        alone, finding = study(trials)
        with second_worker(cutterhead) as log:
            eventually(lambda: study(1) and "Job done" in log.read_text(), 300)
            warming = log.read_text().count('"kind": "tune"')
            together, same = study(trials)
            share = log.read_text().count('"kind": "tune"') - warming
    yield Figure(
        f"A ground study of {len(MODELS)} models × {trials} trials on {rings} rings, "
        "on two workers that share no folder",
        f"{together:.0f} s, {alone / together:.2f}× as fast; the second tuned {share} models, "
        f"and the finding is {'the same' if same == finding else 'different'}",
        f"one worker: {alone:.0f} s",
        "1.6× as fast",
        alone >= 1.6 * together,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--rings", type=int, default=200)
    show(measure(**vars(parser.parse_args())))
