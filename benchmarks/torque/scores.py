"""The accuracy of torque estimates, forecasts and intervals on the public drives.

Every figure is read from the report of a run, in which all methods have the same history and the
inputs that the run chose from all the log's columns.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.torque.series import SERIES, Series
from projects.progress import silent
from workers.ml.knowledge_file import Source
from workers.torque.ensemble.state_space import MOST_ROWS
from workers.torque.report import Report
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
    yield figure("Five other slurry windows", windows(slurry, FRESH_SLURRY_ENDS, MOST_ROWS))
    for name, load in SERIES.items():
        yield figure(f"Whole drive, {name}", [outcome(load(), Settings()).report])


def latest(series: Series) -> Series:
    """The rows that a job would read."""
    return series[-rows_wanted(len(series.columns)) :]


def outcome(series: Series, settings: Settings, sources: Sequence[Source] = ()) -> Outcome:
    return run(latest(series).columns, series.kinds, settings, silent, sources=sources)


def windows(series: Series, ends: Iterable[int], history_rows: int) -> list[Report]:
    spans = [slice(max(end - TEST_ROWS - history_rows, 0), end) for end in ends]
    return [outcome(series[span], Settings(test_rows=TEST_ROWS)).report for span in spans]


def error(reports: Sequence[Report], method: str, measure: str = "mae") -> float:
    scores: list[Any] = [score for each in reports for score in each["scores"]]
    found = [score[measure] for score in scores if score["method"] == method]
    return float(max(found) if measure == "worst" else np.mean(found))


def yardstick(name: str, series: Series, ends: range) -> Iterator[Figure]:
    yield figure(f"Yardstick, {name}", windows(series, ends, MOST_ROWS), 0.7, 0.78)
    short = windows(series, ends, PAPER_HISTORY_ROWS)
    yield figure(f"The same, with {PAPER_HISTORY_ROWS:,} rows of history", short, 0.7)


def figure(what: str, reports: list[Report], most: float = 1, forecast: float = 0) -> Figure:
    """The targets are MAE over the best rival's, and the near forecast's over the last value's."""
    own, rmse, worst = (error(reports, "default", each) for each in ("mae", "rmse", "worst"))
    rivals = {name: error(reports, name) for name in RIVALS}
    ratio, ahead = own / min(rivals.values()), forecasts(reports)
    share = float(np.mean([each["coverage"] for each in reports]))
    return Figure(
        what,
        f"{own:.1f} ({ratio:.2f}x), RMSE {rmse:.0f}, worst {worst:.0f}; {100 * share:.1f} % "
        f"covered; forecast {' / '.join(f'{each:.2f}x' for each in ahead)}",
        "; ".join(f"{RIVALS[name]} {mae:.1f}" for name, mae in rivals.items()),
        f"{most:g}x; 87-93 %" + (f"; forecast {forecast}x" if forecast else ""),
        ratio <= most and 0.87 <= share <= 0.93 and ahead[0] <= (forecast or np.inf),
    )


def forecasts(reports: list[Report]) -> list[float]:
    """MAE over the last value's: 1 to 10 rows ahead, then at 1 and 5 minutes if there are such."""
    horizons = [horizon for each in reports for horizon in each["forecast"]]
    groups = [[h for h in horizons if h["rows"] <= 10]] + [
        [h for h in horizons if abs((h["seconds"] or 0) - seconds) < 3] for seconds in (60, 300)
    ]
    return [sum(h["mae"] for h in g) / sum(h["last_value_mae"] for h in g) for g in groups if g]


if __name__ == "__main__":
    show(measure())
