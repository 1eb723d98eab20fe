"""What sources are worth to a tunnel: its first rows replayed with them and without."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from projects.columns import Columns, take
from workers.ml.knowledge_file import Source
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import usable, working_gauges
from workers.torque.ensemble.model import Ensemble
from workers.torque.estimator import Estimator, LastValue, Tick, quiet
from workers.torque.replay import replay
from workers.torque.report import EARLY_ROWS, CurvePoint, RankedSource, Transfer
from workers.torque.scores import mae
from workers.torque.settings import Settings
from workers.torque.transfer import choice, knowledge
from workers.torque.trls_svr.model import TrlsSvr

KNOWN_ROWS, SCORED_ROWS = 30, 300
FEWEST_KNOWN_ROWS = 10
CURVE = (FEWEST_KNOWN_ROWS, KNOWN_ROWS, 100, 300, 1000)
# A gain smaller than this is chance.
SMALLEST_HELP = 0.02


@dataclass(frozen=True)
class ColdStart:
    """A model fitted on a drive's first rows, and how it did on the next ones without sources."""

    dataset: Dataset
    alone: Ensemble | TrlsSvr
    without: float

    @classmethod
    def at_start(
        cls, columns: Columns, kinds: dict[str, str], known: int, settings: Settings
    ) -> Self | None:
        places = np.flatnonzero(usable(columns, working_gauges(columns)))[: known + SCORED_ROWS]
        if len(places) < known + np.clip(known // 3, 5, 100):
            return None
        dataset = Dataset.of(
            take(columns, slice(places[-1] + 1)), kinds, places, known, settings.inputs
        )
        history, _ = dataset.split()
        alone: Ensemble | TrlsSvr = TrlsSvr(batch_rows=settings.batch_rows, seed=settings.seed)
        if settings.method == "default":
            alone = Ensemble(kinds=dataset.kinds, batch_rows=alone.batch_rows, seed=alone.seed)
        alone.fit(history.X, history.y, history.time)
        return cls(dataset, alone, _error(alone, dataset, alone.batch_rows))

    def point(self, sources: choice.Sources) -> CurvePoint:
        chosen, batch_rows = choice.choose(self.alone, self.dataset, sources), self.alone.batch_rows
        history, _ = self.dataset.split()
        return {
            "rows": len(history),
            "with": _error(chosen.estimator, chosen.dataset, batch_rows),
            "without": self.without,
            "last_value": _error(LastValue().fit(history.X, history.y), self.dataset, batch_rows),
        }


def points(
    columns: Columns, kinds: dict[str, str], sources: Sequence[Source]
) -> list[CurvePoint | None]:
    """How each source alone would have done at the start of these rows.

    None where no channel is shared, or there are too few boring rows to tell.
    """
    start = ColdStart.at_start(columns, kinds, KNOWN_ROWS, Settings())
    if start is None or not isinstance(start.alone, Ensemble):
        return [None] * len(sources)
    channels = set(start.alone.law_.feature_map.channels)
    return [
        start.point([(name, known)]) if channels & set(known.law.channels) else None
        for name, known in knowledge.read(sources)
    ]


def assess(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    sources: choice.Sources,
    ranked: list[RankedSource],
    tick: Tick = quiet,
) -> Transfer:
    """Replay the start of these rows with the sources and without."""
    curve = []
    for done, known in enumerate(CURVE):
        tick(done / len(CURVE))
        if start := ColdStart.at_start(columns, kinds, known, settings):
            curve.append(start.point(sources))
    return transfer(ranked, curve)


def transfer(ranked: list[RankedSource], curve: list[CurvePoint]) -> Transfer:
    early = [(p["without"], p["with"]) for p in curve if p["rows"] <= EARLY_ROWS] or [(0, 0)]
    without, given = np.mean(early, axis=0).tolist()
    gain = share_saved(without, given)
    helped = gain >= SMALLEST_HELP
    spent = (
        point["rows"]
        for point in curve
        if point["rows"] > EARLY_ROWS
        and share_saved(point["without"], point["with"]) < SMALLEST_HELP
    )
    return Transfer(
        sources=ranked,
        helped=helped,
        gain=gain,
        saved=without - given,
        gone_by=next(spent, None) if helped else None,
        curve=curve,
    )


def share_saved(without: float, given: float) -> float:
    return (without - given) / max(without, 1e-9)


def _error(model: Estimator, dataset: Dataset, batch_rows: int) -> float:
    test = dataset.rows[dataset.known :]
    return mae(test.y, replay(copy.copy(model), test, batch_rows))
