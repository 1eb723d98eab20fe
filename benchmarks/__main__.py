"""`python -m benchmarks [NAME ...]` prints the figures, and `--write` puts them in the manual."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.data import DATA

# These score the public drives. They use one thread each and count processor time, so they can run
# side by side. The others time a whole installation, and need the machine to themselves.
SCORING = [
    "ground.search",
    "ground.models",
    "ground.scores",
    "torque.scores",
    "torque.transfer",
    "torque.parts",
    "torque.study",
    "ground.transfer",
    "ground.warning",
    "torque.speed",
    "planning.scores",
]
TIMING = [
    "planning.finish",
    "planning.speed",
    "storage",
    "writes",
    "serving",
    "torque.served",
    "ground.served",
    "limits",
    "start",
    "workers",
    "load",
    "isolation",
    "faults",
    "feed",
    "reading",
    "conformance",
]
RESULTS = Path(__file__).parents[1] / "docs" / "results.md"


def run(name: str) -> str:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    printed = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}"],
        env=os.environ | (one_thread if name in SCORING else {}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    table = "".join(line for line in printed.splitlines(keepends=True) if line.startswith("|"))
    print(f"{name}\n{table}", flush=True)
    return table


def write(name: str, table: str) -> None:
    """Each table stands under a comment that names its benchmark."""
    mark = f"<!-- {name} -->\n"
    page = RESULTS.read_text()
    RESULTS.write_text(re.sub(rf"{mark}(\|.*\n)*", lambda _: mark + table, page))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCORING + TIMING))
    parser.add_argument("--write", action="store_true")
    asked = parser.parse_args()
    if unknown := set(asked.names) - {*SCORING, *TIMING}:
        parser.error(f"There is no benchmark called {min(unknown)}.")
    if not DATA.is_dir():
        print(f"{DATA} is missing, so the public drives are not scored.", file=sys.stderr)
    for group, at_once in ((SCORING * DATA.is_dir(), os.cpu_count()), (TIMING, 1)):
        names = [name for name in group if name in (asked.names or group)]
        with ThreadPoolExecutor(at_once) as pool:
            for name, table in zip(names, pool.map(run, names), strict=True):
                if asked.write:
                    write(name, table)


main()
