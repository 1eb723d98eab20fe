"""The accuracy of torque estimates, forecasts and intervals on the public drives.

Every figure is read from the report of a run, in which all methods have the same history and the
inputs that the run chose from all the log's columns.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.torque.series import SERIES, Series
from projects.progress import silent
from workers.ml.knowledge_file import Source
from workers.torque.ensemble.state_space import MOST_ROWS
from workers.torque.report import Horizon, Report
from workers.torque.run import Outcome, rows_wanted, run
from workers.torque.settings import Settings

PAPER_HISTORY_ROWS, TEST_ROWS = 4000, 1000
# The rows at which the scored windows end.
SLURRY_ENDS = range(25_000, 125_001, 25_000)
FRESH_SLURRY_ENDS = range(17_000, 117_001, 25_000)
HARDROCK_ENDS = range(5000, 25_001, 5000)
RIVALS = {"trls-svr": "TRLS-SVR", "online-lssvr": "online LS-SVR", "last-value": "last value"}


def measure() -> Iterator[Figure]:
    slurry = SERIES["slurry"]()
    yield from yardstick("slurry", slurry, SLURRY_ENDS)
    yield from yardstick("hardrock", SERIES["hardrock a"]().boring(), HARDROCK_ENDS)
    yield accuracy("Five other slurry windows", windows(slurry, FRESH_SLURRY_ENDS, MOST_ROWS), 1)
    for name, load in SERIES.items():
        reports = [outcome(load(), Settings()).report]
        yield accuracy(f"Whole drive, {name}", reports, 1)
        yield covered(f"whole drive, {name}", reports)
        yield from forecasts(f"whole drive, {name}", reports, None)


def latest(series: Series) -> Series:
    """The rows that a job would read."""
    return series[-rows_wanted(len(series.columns)) :]


def outcome(series: Series, settings: Settings, sources: Sequence[Source] = ()) -> Outcome:
    return run(latest(series).columns, series.kinds, settings, silent, sources=sources)


def windows(series: Series, ends: Iterable[int], history_rows: int) -> list[Report]:
    spans = [slice(max(end - TEST_ROWS - history_rows, 0), end) for end in ends]
    return [outcome(series[span], Settings(test_rows=TEST_ROWS)).report for span in spans]


def error(reports: Sequence[Report], method: str) -> float:
    scores = [score for each in reports for score in each["scores"]]
    return float(np.mean([score["mae"] for score in scores if score["method"] == method]))


def yardstick(name: str, series: Series, ends: range) -> Iterator[Figure]:
    long, short = (windows(series, ends, rows) for rows in (MOST_ROWS, PAPER_HISTORY_ROWS))
    yield accuracy(f"Yardstick, {name}, up to {MOST_ROWS:,} rows of history", long, 0.7)
    yield accuracy(f"Yardstick, {name}, {PAPER_HISTORY_ROWS:,} rows of history", short, 0.7)
    yield covered(f"yardstick, {name}", long)
    yield from forecasts(f"yardstick, {name}", long, 0.78)


def accuracy(what: str, reports: list[Report], target: float) -> Figure:
    own, rivals = error(reports, "default"), {name: error(reports, name) for name in RIVALS}
    best = min(rivals.values())
    return Figure(
        f"{what}: MAE of the default",
        f"{own:.1f} kN·m, {own / best:.2f}x the best rival",
        "; ".join(f"{RIVALS[name]} {mae:.1f}" for name, mae in rivals.items()),
        f"at most {target:g}x",
        own <= target * best,
    )


def covered(name: str, reports: list[Report]) -> Figure:
    share = float(np.mean([each["coverage"] for each in reports]))
    rows = sum(each["test_rows"] for each in reports)
    what = f"{name.capitalize()}: inside the 90 % interval"
    return Figure(
        what, f"{100 * share:.1f} % of {rows:,} rows", "", "87-93 %", 0.87 <= share <= 0.93
    )


def forecasts(name: str, reports: list[Report], target: float | None) -> Iterator[Figure]:
    horizons = [horizon for each in reports for horizon in each["forecast"]]
    yield forecast(f"{name}, 1-10 rows", [h for h in horizons if h["rows"] <= 10], target)
    for minutes in (1, 5):
        if near := [h for h in horizons if abs((h["seconds"] or 0) - 60 * minutes) < 3]:
            yield forecast(f"{name}, {minutes} min", near, None)


def forecast(what: str, horizons: list[Horizon], target: float | None) -> Figure:
    own, naive, share = np.mean(
        [(h["mae"], h["last_value_mae"], h["coverage"]) for h in horizons], axis=0
    )
    return Figure(
        f"Forecast, {what} ahead: MAE",
        f"{own:.1f} kN·m, {own / naive:.2f}x; {100 * share:.0f} % covered",
        f"last value {naive:.1f}",
        f"at most {target}x" if target else "",
        bool(own <= target * naive) if target else None,
    )


if __name__ == "__main__":
    show(measure())
