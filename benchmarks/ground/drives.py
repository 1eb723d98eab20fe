"""The two public drives that have ground classes, and how a live model is replayed on them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl
from python_calamine import load_workbook

from benchmarks.data import DATA
from benchmarks.torque import series
from projects.columns import Columns, take
from projects.drive.ground_ahead import Prediction
from projects.drive.indices import Specification
from projects.progress import silent
from workers.ground import study
from workers.ground.arrays import Ints
from workers.ground.live import LiveGround
from workers.ground.report import Scores
from workers.ground.settings import Settings
from workers.ground.study.scores import scores
from workers.ml.knowledge_file import Source

CLASSES = ["II", "III", "IV", "V"]
DELAY = Settings().label_delay
CUTS, PREDICTED = (20, 40, 60, 80), 40  # percent of a drive
# No design choice was made on these cuts. They were scored once, at the end.
SEALED = {"along": 60, "against": 40}
_BACK = slice(None, None, -1)


@dataclass(frozen=True, eq=False)
class Drive:
    name: str
    rows: Columns  # one per cycle, without the class
    kinds: dict[str, str]
    labels: Ints
    direction: str = "along"

    def __str__(self) -> str:
        return f"{self.name}, {self.direction}"

    def reversed(self) -> Drive:
        return Drive(self.name, take(self.rows, _BACK), self.kinds, self.labels[_BACK], "against")

    def stretch(self, start: int, end: int) -> Drive:
        at = slice(start, end)
        return Drive(self.name, take(self.rows, at), self.kinds, self.labels[at], self.direction)

    def cut(self, percent: int) -> tuple[int, int]:
        """The cycles that a model answers for, when it is trained with the face this far on."""
        count = len(self.labels)
        return count * percent // 100, min(count, count * (percent + PREDICTED) // 100)

    def commonest(self, start: int, end: int) -> Ints:
        return np.full(end - start, np.bincount(self.labels[: start - DELAY + 1]).argmax())

    def part(self, start: int, end: int) -> Columns:
        """Each cycle is given a ring number, by which its class is looked up."""
        rings = np.arange(len(self.labels), dtype=float)
        return take(self.rows | {"ring": rings}, slice(start, end))

    def known(self, places: Columns, upto: float = np.inf) -> Ints:
        rings = np.where(places["ring"] <= upto, places["ring"], -1)
        return np.append(self.labels, -1)[rings.astype(int)]

    def plan(
        self, settings: Settings, end: int | None = None, sources: list[Source] | None = None
    ) -> study.Plan:
        """With the face at `end`, the latest cycles are bored but not yet mapped."""
        rows = self.part(0, end or len(self.labels))
        known = partial(self.known, upto=end - DELAY) if end else self.known
        return study.plan(
            [rows],
            self.kinds,
            CLASSES,
            known,
            None,
            Specification(),
            settings,
            sources or [],
            silent,
        )

    def studied(
        self, settings: Settings, end: int | None = None, sources: list[Source] | None = None
    ) -> study.Outcome:
        plan = self.plan(settings, end, sources)
        return study.finish(plan, tuned(plan), {}, silent)


def tuned(plan: study.Plan) -> list[study.Trial]:
    trials: list[study.Trial] = []
    for model in plan.models:
        study.tune(plan, model, trials, trials.append, silent)
    return trials


def timed_study(plan: study.Plan) -> tuple[list[study.Trial], float]:
    """Its trials, and the CPU time that they took."""
    began = time.process_time()
    return tuned(plan), time.process_time() - began


def replayed(
    drive: Drive, live: LiveGround, start: int, end: int, delay: int | None
) -> list[Prediction]:
    """The answers for these cycles, from a model that has seen the drive up to them.

    With a `delay`, the class of a cycle can be looked up once the face is that far past it.
    """
    live, answers = LiveGround(live.model, live.state), []
    for face in range(start, end, 1 if delay else end):
        last = face + 1 if delay else end
        known = partial(drive.known, upto=face - delay if delay else -1)
        answers += live.predict(drive.part(face, last), CLASSES, known, None)
        live.observe(drive.part(face, last))
    return answers


def labels_of(answers: list[Prediction]) -> Ints:
    return np.array([CLASSES.index(answer["label"]) for answer in answers])


def scored(truth: Ints, predicted: Ints) -> Scores:
    return scores(truth, predicted, len(CLASSES))


@cache
def hardrock() -> Drive:
    rows = series.hardrock_cycles()
    labels = pl.read_csv(DATA / "hardrock" / "labelled-cycles.csv", columns=["targets"])
    return Drive("hardrock", rows.columns, rows.kinds, labels.to_series().to_numpy()[: len(rows)])


@cache
def yinsong() -> Drive:
    rows, kinds = series.yinsong().columns, series.yinsong().kinds
    path = DATA / "yinsong" / "rock-class-by-chainage.xlsx"
    sheet = load_workbook(path).get_sheet_by_index(0, load_merged_cells=False)
    labels = np.full(len(rows["chainage"]), -1)
    for _, _, grade, *ends in (row[:5] for row in sheet.to_python()[1:]):
        if isinstance(grade, float):
            low, high = np.sort(np.array(ends, float))
            labels[(low <= rows["chainage"]) & (rows["chainage"] <= high)] = int(grade) - 2
    known = labels >= 0
    return Drive("yinsong", take(rows, known), kinds, labels[known])


DRIVES = (hardrock, yinsong)


def cases() -> Iterator[Drive]:
    """Each drive, along and against the way in which it was bored."""
    for load in DRIVES:
        yield from (load(), load().reversed())
