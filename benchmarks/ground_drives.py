"""The two public drives that have ground classes, and the yardstick's forward test of them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from python_calamine import load_workbook

from benchmarks import series
from benchmarks.data import DATA
from projects.columns import Columns, column, take
from projects.progress import silent
from workers.drive.indices import Specification
from workers.ground import study
from workers.ground.arrays import Ints
from workers.ground.scores import scores
from workers.ground.settings import Settings

CLASSES = ["II", "III", "IV", "V"]
DELAY = 30


def logged(rows: Columns) -> Ints:
    return np.nan_to_num(column(rows, "ground_class"), nan=-1).astype(int)


@dataclass(frozen=True)
class Drive:
    name: str
    rows: Columns  # one per cycle, without the class
    labels: Ints

    @property
    def blocks(self) -> list[tuple[int, int]]:
        """The last 60 % of the drive in six equal parts."""
        edges = np.linspace(0.4 * len(self.labels), len(self.labels), 7).astype(int).tolist()
        return list(zip(edges, edges[1:], strict=False))

    def labelled(self, start: int, end: int) -> Columns:
        classes = np.where(self.labels < 0, np.nan, self.labels)
        return take(self.rows | {"ground_class": classes}, slice(start, end))

    def plan(
        self, settings: Settings, end: int | None = None, sources: list[study.Source] | None = None
    ) -> study.Plan:
        rows = self.labelled(0, end or len(self.labels))
        machine = Specification()
        return study.plan(
            [rows], {}, CLASSES, logged, None, machine, settings, sources or [], silent
        )

    def f1(self, predicted: Ints) -> float:
        """Of predictions for the drive's last cycles."""
        return scores(self.labels[-len(predicted) :], predicted, len(CLASSES))["f1"]


def tuned(plan: study.Plan, done: list[study.Trial] | None = None) -> list[study.Trial]:
    trials = list(done or [])
    for model in plan.models:
        study.tune(plan, model, trials, trials.append, silent)
    return trials


@cache
def hardrock() -> Drive:
    rows = series.hardrock_cycles()
    labels = pl.read_csv(DATA / "hardrock" / "labelled-cycles.csv", columns=["targets"])
    return Drive("hardrock", rows.columns, labels.to_series().to_numpy()[: len(rows)])


@cache
def yinsong() -> Drive:
    rows = series.yinsong().columns
    path = DATA / "yinsong" / "rock-class-by-chainage.xlsx"
    sheet = load_workbook(path).get_sheet_by_index(0, load_merged_cells=False)
    labels = np.full(len(rows["chainage"]), -1)
    for _, _, grade, *ends in (row[:5] for row in sheet.to_python()[1:]):
        if isinstance(grade, float):
            low, high = np.sort(np.array(ends, float))
            labels[(low <= rows["chainage"]) & (rows["chainage"] <= high)] = int(grade) - 2
    known = labels >= 0
    return Drive("yinsong", take(rows, known), labels[known])


DRIVES = (hardrock, yinsong)
