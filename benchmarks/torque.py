"""The accuracy of torque estimates, forecasts and intervals on the public drives.

The yardstick is five windows of 5,000 rows on each of two drives. The last 1,000 rows of a window
are replayed in batches of ten. Its inputs are named, so that every method gets the whole list.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.series import SERIES, Series, hardrock, slurry
from workers.torque.ensemble.state_space import MOST_ROWS
from workers.torque.report import Horizon, Report
from workers.torque.run import run
from workers.torque.settings import BASELINES, Settings

WINDOW_ROWS, TEST_ROWS = 5000, 1000
SLURRY_STARTS = range(20_000, 120_001, 25_000)
FRESH_SLURRY_STARTS = range(12_000, 112_001, 25_000)
HARDROCK_STARTS = range(0, 20_001, 5000)


def measure() -> Iterator[Figure]:
    yield from yardstick("slurry", slurry(), SLURRY_STARTS, 175)
    yield from yardstick("hardrock", hardrock().boring(), HARDROCK_STARTS, 54)
    yield from fresh_windows()
    for name, load in SERIES.items():
        if name not in ("slurry", "hardrock a"):
            yield from other_drive(name, load().boring())


def report(series: Series, settings: Settings) -> Report:
    return run(series.columns, series.kinds, settings, lambda *news: None).report


def windows(series: Series, starts: Iterable[int], history_rows: int, method: str) -> list[Report]:
    ends = [start + WINDOW_ROWS for start in starts]
    spans = [slice(max(end - TEST_ROWS - history_rows, 0), end) for end in ends]
    settings = Settings(method=method, inputs=series.inputs, test_rows=TEST_ROWS)
    return [report(series[span], settings) for span in spans]


def error(reports: Sequence[Report], method: str) -> float:
    scores = [score for each in reports for score in each["scores"]]
    return float(np.mean([score["mae"] for score in scores if score["method"] == method]))


def yardstick(name: str, series: Series, starts: range, paper_target: float) -> Iterator[Figure]:
    short = windows(series, starts, WINDOW_ROWS - TEST_ROWS, "default")
    paper = error(short, "trls-svr")
    yield Figure(
        f"Yardstick, {name}: MAE of TRLS-SVR",
        f"{paper:.1f} kN·m",
        f"online LS-SVR {error(short, 'online-lssvr'):.1f}; "
        f"last value {error(short, 'last-value'):.1f}",
        f"at most {paper_target}",
        paper <= paper_target,
    )
    long = windows(series, starts, MOST_ROWS, "default")
    yield against_paper(f"Yardstick, {name}: MAE of the default", long, paper, 0.7)
    yield against_paper(f"Yardstick, {name}: the same from 4,000 rows alone", short, paper, None)
    yield covered(name, long)
    yield from forecasts(name, long, 0.78)


def fresh_windows() -> Iterator[Figure]:
    short = windows(slurry(), FRESH_SLURRY_STARTS, WINDOW_ROWS - TEST_ROWS, "trls-svr")
    long = windows(slurry(), FRESH_SLURRY_STARTS, MOST_ROWS, "default")
    what = "Five fresh slurry windows: MAE of the default"
    yield against_paper(what, long, error(short, "trls-svr"), None)


def against_paper(what: str, reports: list[Report], paper: float, target: float | None) -> Figure:
    own = error(reports, "default")
    return Figure(
        what,
        f"{own:.1f} kN·m, {own / paper:.2f}x TRLS-SVR",
        f"TRLS-SVR {paper:.1f}; last value {error(reports, 'last-value'):.1f}",
        f"at most {target:.2f}x, goal 0.50x" if target else "",
        own <= target * paper if target else None,
    )


def other_drive(name: str, series: Series) -> Iterator[Figure]:
    """A run as a user would start it, which scores the last fifth, up to 3,000 rows."""
    reports = [report(series, Settings())]
    own = error(reports, "default")
    rivals = {"trls-svr": "TRLS-SVR"} | BASELINES
    yield Figure(
        f"{name.capitalize()}: MAE of the default",
        f"{own:.1f} kN·m",
        "; ".join(f"{label} {error(reports, method):.1f}" for method, label in rivals.items()),
        "no worse than any",
        all(own <= error(reports, method) for method in rivals),
    )
    yield covered(name, reports)
    yield from forecasts(name, reports, None)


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
