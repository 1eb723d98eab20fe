"""What a torque run costs, in CPU time on one thread, beside the paper's literal form."""

import multiprocessing
import os
import pickle
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, show
from benchmarks.torque.dual import common_knowledge_dual, ls_svr
from benchmarks.torque.scores import PAPER_HISTORY_ROWS, SLURRY_ENDS, TEST_ROWS, outcome
from benchmarks.torque.series import SERIES, Series
from projects.columns import Floats
from workers.torque.data.rows import prepare
from workers.torque.live import LiveModel
from workers.torque.settings import Settings
from workers.torque.trls_svr.kernel import MinMax, rbf
from workers.torque.trls_svr.model import TrlsSvr
from workers.torque.trls_svr.modes import SvrFcm, memberships

KERNEL_GAMMA = 0.3
# Kernel SVR-FCM takes minutes to converge, so it is stopped at this many times a default run.
ENOUGH = 6
RUN_ROWS = 25_000
# Prints a run's seconds and its MAE. A short run comes first, so that imports are not timed.
_RUN = """
import pickle, sys, time, numpy
from projects.progress import silent
from workers.torque.run import run
from workers.torque.settings import Settings
columns, kinds = pickle.load(sys.stdin.buffer)
for rows in (600, None):
    given = {name: numpy.frombuffer(data)[:rows].copy() for name, data in columns.items()}
    start = time.process_time()
    report = run(given, kinds, Settings(), silent).report
print(time.process_time() - start, report["scores"][0]["mae"])
"""


def measure() -> Iterator[Figure]:
    window = SERIES["slurry"]()[: SLURRY_ENDS[0]][-PAPER_HISTORY_ROWS - TEST_ROWS :]
    with threadpool_limits(1):
        yield from live(window)  # first, so that no timing includes imports
        yield from against_the_paper(window)
    yield largest_run()
    if released := os.environ.get("CUTTERHEAD_RELEASED"):
        yield beside_release(Path(released))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def against_the_paper(window: Series) -> Iterator[Figure]:
    columns, inputs = window.columns, outcome(window, Settings()).report["inputs"]
    known = np.arange(len(window)) < PAPER_HISTORY_ROWS
    history = prepare(columns, known, inputs, np.zeros(len(inputs)))
    X, y = (MinMax.of(values).scale(values) for values in (history.X, history.y))
    modes = SvrFcm(kernel_gamma=KERNEL_GAMMA).fit(X, y)
    model, labels = TrlsSvr(kernel_gamma_=KERNEL_GAMMA), modes.labels_
    primal = seconds(lambda: model.fit_knowledge(X, y, labels), 5)
    penalties = model.gamma, model.eta, model.lam
    dual = seconds(lambda: common_knowledge_dual(rbf(X, X, KERNEL_GAMMA), y, labels, *penalties))
    yield Figure(
        "Fitting w0 on 4,000 rows, features included",
        f"{primal:.3f} s, {dual / primal:.0f}x faster",
        f"the dual {dual:.1f} s",
        "at least 50x",
        dual >= 50 * primal,
    )
    own, literal, rounds = seconds(lambda: outcome(window, Settings())), dual, 0
    for spent in kernel_svr_fcm(X, y, modes):
        literal, rounds = literal + spent, rounds + 1
        if literal > ENOUGH * own:
            break
    yield Figure(
        "A whole default run on 5,000 rows",
        f"{own:.1f} s, at least {literal / own:.1f}x faster",
        f"{literal:.0f} s for the dual and the first {rounds} rounds of kernel SVR-FCM "
        f"(the primal takes {modes.rounds_} to converge)",
        "at least 5x",
        literal >= 5 * own,
    )


def kernel_svr_fcm(X: Floats, y: Floats, like: SvrFcm) -> Iterator[float]:
    """The seconds that each round takes, until it converges."""
    K, objective = rbf(X, X, KERNEL_GAMMA), np.inf
    u = np.random.default_rng(0).dirichlet(np.ones(like.modes), len(y))
    for _ in range(like.max_rounds):
        start = time.process_time()
        fits = [ls_svr(K, y, like.C * weights**like.fuzziness + 1e-12) for weights in u.T]
        distances = np.column_stack([(y - K @ alpha - b) ** 2 for alpha, b in fits])
        u = memberships(distances, like.fuzziness)
        previous, objective = objective, np.sum(u**like.fuzziness * distances)
        yield time.process_time() - start
        if abs(previous - objective) < like.tolerance:
            return


def live(window: Series) -> Iterator[Figure]:
    model = outcome(window[:-10], Settings()).model
    blobs, rows = (model.fitted_bytes(), model.state_bytes()), window[-10:].columns

    def observe() -> None:
        model = LiveModel.load(*blobs)
        model.observe(rows)
        model.state_bytes()

    predicting = seconds(lambda: LiveModel.load(*blobs).predict(rows), 200)
    yield Figure("Loading a live model and predicting 10 rows", f"{1000 * predicting:.1f} ms")
    yield Figure(
        "Loading it, learning from 10 rows and packing its state",
        f"{1000 * seconds(observe, 200):.1f} ms; the state is {len(blobs[1]) / 1000:.0f} kB",
    )


def largest_run() -> Figure:
    drive = SERIES["slurry"]()
    # A new process, so that its peak memory is that of the run alone.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        spent, gigabytes = pool.submit(cost, drive).result()
    return Figure(
        f"A default run on the whole slurry drive, {len(drive):,} rows × {len(drive.columns)}",
        f"{spent:.0f} s; {gigabytes:.2f} GB",
        "",
        "under 1.5 GB",
        gigabytes < 1.5,
    )


def beside_release(checkout: Path) -> Figure:
    """`checkout` has another commit with its own `.venv`. The two take turns on each drive."""
    drives = [rows for load in SERIES.values() if len(rows := load()[:RUN_ROWS]) == RUN_ROWS]
    found = []
    for rows in drives:
        given = pickle.dumps(({k: v.tobytes() for k, v in rows.columns.items()}, rows.kinds), 4)
        for python, folder in ((sys.executable, Path()), (".venv/bin/python", checkout)):
            ran = subprocess.run(
                [python, "-c", _RUN], cwd=folder, input=given, stdout=subprocess.PIPE, check=True
            )
            found.append([float(word) for word in ran.stdout.split()])
    own, other = np.array(found[::2]), np.array(found[1::2])
    speeds, errors = other[:, 0] / own[:, 0], own[:, 1] / other[:, 1]
    speed = other[:, 0].sum() / own[:, 0].sum()
    return Figure(
        f"A default run on the first {RUN_ROWS:,} rows of each of {len(drives)} drives",
        f"{own[:, 0].mean():.1f} s, {speed:.2f}x as fast ({speeds.min():.2f} to {speeds.max():.2f})"
        f", with {errors.mean():.3f}x the MAE ({errors.min():.3f} to {errors.max():.3f})",
        f"the last release {other[:, 0].mean():.1f} s",
        "2x, at equal error",
        bool(speed >= 2 and errors.mean() <= 1),
    )


def cost(drive: Series) -> tuple[float, float]:
    with threadpool_limits(1):
        return seconds(lambda: outcome(drive, Settings())), peak_bytes() / 1e9


def peak_bytes() -> float:
    if sys.platform == "linux":  # where getrusage would count the parent's peak too
        with open("/proc/self/status") as status:  # noqa: PTH123
            return next(1024 * int(line.split()[1]) for line in status if "VmHWM" in line)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    show(measure())
