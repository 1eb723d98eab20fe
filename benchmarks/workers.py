"""One ground study on one worker, then on two that share only the database and the broker.

Each worker does one job at a time, on one thread.
"""

import argparse
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from benchmarks.client import QUICK_STUDY, Client, drive
from benchmarks.figures import Figure, show
from cutterhead.local.supervisor import signal_when_orphaned
from tests.installation import COMMAND, Installation
from tests.launch.watching import eventually
from workers.ground import settings

# Without the two networks, to keep the benchmark short.
MODELS = [name for name in settings.MODELS if name not in ("cnn", "lstm")]
WARMING_STUDIES = 10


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
            job = api.start(tunnel, **QUICK_STUDY | {"models": MODELS, "trials": trials})
            api.succeed(job, pause=0.5)
            ended = api.call("GET", f"jobs/{job}/")
            first, last = (datetime.fromisoformat(ended[k]) for k in ("created_at", "finished_at"))
            return (last - first).total_seconds(), ended["message"]

        def warm() -> tuple[float, str]:
            """The quicker of two. Short studies come first, so that no import is timed.

            A worker's process loads only the libraries of the parts that fall to it.
            """
            for _ in range(WARMING_STUDIES):
                study(2)
            return min(study(trials) for _ in range(2))

        alone, finding = warm()
        with second_worker(cutterhead) as log:
            eventually(lambda: study(2) and "Job done" in log.read_text(), 300)
            together, same = warm()
            parts = log.read_text().count('"kind": "tune"')
    yield Figure(
        f"A ground study of {len(MODELS)} models × {trials} trials on {rings} rings, "
        "on two workers that share no folder",
        f"{together:.1f} s, {alone / together:.2f}× as fast; the second did {parts} parts in all, "
        f"and the finding is {'the same' if same == finding else 'different'}",
        f"one worker: {alone:.1f} s",
        "1.8× as fast",
        alone >= 1.8 * together,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--rings", type=int, default=200)
    show(measure(**vars(parser.parse_args())))
