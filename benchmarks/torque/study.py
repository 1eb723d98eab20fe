"""The torque paper's rivals on two public drives, and the what-if map on every public drive."""

import time
from collections.abc import Iterator

from benchmarks.figures import Figure, show
from benchmarks.torque.scores import latest
from benchmarks.torque.series import SERIES
from projects.drive.indices import Specification
from projects.progress import silent
from workers.torque.settings import Settings
from workers.torque.study.report import Study
from workers.torque.study.run import study
from workers.torque.whatif import ROWS_WANTED, what_if
from workers.torque.wording import METHOD_LABELS, PARAMETER_LABELS


def measure() -> Iterator[Figure]:
    yield from what_ifs()
    yield from rivals("slurry")
    yield from rivals("hardrock a")


def what_ifs() -> Iterator[Figure]:
    slowest = 0.0
    for name, load in SERIES.items():
        columns = load()[-ROWS_WANTED:].columns
        start = time.process_time()
        answer = what_if(columns, Specification())
        slowest = max(slowest, time.process_time() - start)
        what = f"What if, {name}: MAE after a change of setting"
        if not answer or not (score := answer["score"]):
            yield Figure(what, "too few changes to score")
            continue
        yield Figure(
            what,
            f"{score['mae']:.0f} kN·m; {score['coverage']:.0%} of {score['rows']:,} covered",
            f"{score['naive_mae']:.0f} if torque stays as it is",
            "below it",
            score["mae"] < score["naive_mae"],
        )
    yield Figure("What if: CPU time, slowest drive", f"{slowest:.2f} s", "", "1 s", slowest < 1)


def rivals(name: str) -> Iterator[Figure]:
    series = latest(SERIES[name]())
    start = time.process_time()
    report = study(series.columns, series.kinds, Settings(), silent)
    seconds = time.process_time() - start
    yield from _scores(name, report)
    yield Figure(f"Study, {name}: CPU time", f"{seconds:.0f} s", "", "120 s", seconds <= 120)


def _scores(name: str, report: Study) -> Iterator[Figure]:
    naive = next(each for each in report["scores"] if each["method"] == "last-value")
    beside = f"last value: MAE {naive['mae']:.0f}"
    for each in report["scores"]:
        value = "MAE {mae:.0f} kN·m, RMSE {rmse:.0f}, MAPE {mape:.1f}%, R² {r2:.2f}".format(**each)
        label = METHOD_LABELS[each["method"]]
        yield Figure(
            f"Study, {name}: {label}",
            value,
            "" if each is naive else beside,
        )
    for sweep in report["sweeps"]:
        least, at = min(zip(sweep["mae"], sweep["values"], strict=True))
        value = f"MAE from {least:.0f} (at {at:g}) to {max(sweep['mae']):.0f}"
        yield Figure(f"Sweep, {name}: {PARAMETER_LABELS[sweep['parameter']]}", value, beside)


if __name__ == "__main__":
    show(measure())
