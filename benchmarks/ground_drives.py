"""The two public drives that have ground classes, and how a live model is replayed on them."""

import time
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np
import polars as pl
from python_calamine import load_workbook

from benchmarks import series
from benchmarks.data import DATA
from projects.columns import Columns, take
from projects.drive.indices import Specification
from projects.progress import silent
from workers.ground import study
from workers.ground.arrays import Array, Ints
from workers.ground.live import LiveGround
from workers.ground.settings import Settings
from workers.ground.study.scores import scores
from workers.ml.knowledge_file import Source

CLASSES = ["II", "III", "IV", "V"]
DELAY = Settings().label_delay


@dataclass(frozen=True, eq=False)
class Drive:
    name: str
    rows: Columns  # one per cycle, without the class
    kinds: dict[str, str]
    labels: Ints

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The cycles that each live model answers for, from a first run at a fifth of the drive."""
        edges = [len(self.labels) // 5]
        while 2 * edges[-1] < len(self.labels):
            edges.append(2 * edges[-1])
        return list(pairwise([*edges, len(self.labels)]))

    @property
    def commonest(self) -> Ints:
        """For each cycle of `spans`, the commonest class that its model had learnt from."""
        counts = [np.bincount(self.labels[: start - DELAY + 1]) for start, _ in self.spans]
        return np.repeat([each.argmax() for each in counts], np.diff(self.spans).ravel())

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

    def f1(self, predicted: Ints) -> float:
        """Of predictions for the drive's last cycles."""
        return scores(self.labels[-len(predicted) :], predicted, len(CLASSES))["f1"]


def tuned(plan: study.Plan) -> list[study.Trial]:
    trials: list[study.Trial] = []
    for model in plan.models:
        study.tune(plan, model, trials, trials.append, silent)
    return trials


def timed_study(plan: study.Plan) -> tuple[list[study.Trial], float]:
    """Its trials, and the CPU time that they took."""
    began = time.process_time()
    return tuned(plan), time.process_time() - began


def replayed(drive: Drive, live: LiveGround, start: int, end: int, delay: int | None) -> Array:
    """The probabilities of these cycles, from a model that has seen the drive up to them.

    With a `delay`, the class of a cycle can be looked up once the face is that far past it.
    """
    live, parts = LiveGround(live.model, live.state), []
    for face in range(start, end, 1 if delay else end):
        last = face + 1 if delay else end
        known = partial(drive.known, upto=face - delay if delay else -1)
        answers = live.predict(drive.part(face, last), CLASSES, known, None)
        parts += [[answer["probabilities"][name] for name in CLASSES] for answer in answers]
        live.observe(drive.part(face, last))
    return np.array(parts)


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
