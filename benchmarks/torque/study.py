"""The torque paper's rivals on two public drives, and the what-if map on every public drive."""

import time
from collections.abc import Iterator

from benchmarks.figures import Figure, show
from benchmarks.torque.scores import latest
from benchmarks.torque.series import SERIES
from projects.drive.indices import Specification
from projects.progress import silent
from workers.torque.settings import Settings
from workers.torque.study.run import study
from workers.torque.whatif import ROWS_WANTED, what_if
from workers.torque.wording import METHOD_LABELS


def measure() -> Iterator[Figure]:
    yield what_ifs()
    yield rivals("slurry")
    yield rivals("hardrock a")


def what_ifs() -> Figure:
    scores = {
        name: score
        for name, load in SERIES.items()
        if (answer := what_if(load()[-ROWS_WANTED:].columns, Specification()))
        and (score := answer["score"])
    }
    return Figure(
        "What if: MAE after a change of setting, and the share covered",
        "; ".join(f"{name} {s['mae']:.0f}, {s['coverage']:.0%}" for name, s in scores.items()),
        "if torque stays as it is: " + "; ".join(f"{s['naive_mae']:.0f}" for s in scores.values()),
        "below it",
        all(score["mae"] < score["naive_mae"] for score in scores.values()),
    )


def rivals(name: str) -> Figure:
    series = latest(SERIES[name]())
    start = time.process_time()
    scores = study(series.columns, series.kinds, Settings(), silent)["scores"]
    seconds = time.process_time() - start
    own = next(each for each in scores if each["method"] == "default")
    return Figure(
        f"The paper's study, {name}: MAE",
        f"the default {own['mae']:.0f}, RMSE {own['rmse']:.0f}; {seconds:.0f} s of CPU",
        "; ".join(f"{METHOD_LABELS[s['method']]} {s['mae']:.0f}" for s in scores if s is not own),
        "120 s",
        seconds <= 120,
    )


if __name__ == "__main__":
    show(measure())
