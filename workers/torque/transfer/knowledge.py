"""Carrying w0 between tunnels: make it, check it, and measure what it is worth."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Columns, Floats, take
from projects.drive.indices import Specification
from workers.ml.knowledge_file import Source
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import Rows, usable, working_gauges
from workers.torque.data.sampling import HARMONICS, Sampling
from workers.torque.ensemble.model import Ensemble
from workers.torque.ensemble.power_law import FIRST_WEIGHT, SHAPE, LogFeatureMap
from workers.torque.estimator import Estimator, LastValue, Tick, quiet
from workers.torque.replay import replay
from workers.torque.report import CurvePoint, RankedSource, Transfer
from workers.torque.scores import mae
from workers.torque.settings import Settings
from workers.torque.transfer.ranking import with_sources
from workers.torque.transfer.w0 import (
    LARGEST_DIAMETER,
    LARGEST_WEIGHT,
    LONGEST_STEP,
    W0,
    View,
    stated,
)

BLOCK_ROWS = (1, 6, 36)
KNOWN_ROWS, SCORED_ROWS = 30, 300
FEWEST_KNOWN_ROWS = 10
CURVE = (FEWEST_KNOWN_ROWS, KNOWN_ROWS, 100, 300, 1000)
EARLY_ROWS = 100
# A gain smaller than this is chance.
SMALLEST_HELP = 0.005
# A law that moves torque by less than this share of its spread has found only noise.
_SMALLEST_EFFECT = 0.15
_VIEW_ROWS = range(100, 10_000)


def check(data: bytes) -> dict[str, Any]:
    """Describe a w0 file, or refuse it."""
    return W0.read(data).describe()


def export(dataset: Dataset, sampling: Sampling, machine: Specification) -> bytes | None:
    """The w0 of these rows, or None if they have no channel that a law can use."""
    feature_map = LogFeatureMap.of(dataset.rows.X[-_VIEW_ROWS.stop :], dataset.kinds, sampling)
    if not feature_map.channels:
        return None
    views = [
        View(block, _learn_law(_averaged(dataset.rows, block), feature_map))
        for block in BLOCK_ROWS
        if block == 1 or len(dataset.rows) // block >= _VIEW_ROWS.start
    ]
    step, diameter = stated(sampling.step, LONGEST_STEP), stated(machine.diameter, LARGEST_DIAMETER)
    return W0(feature_map.channels, len(dataset.rows), step, diameter, views).to_bytes()


def read(sources: Sequence[Source]) -> list[tuple[str, W0]]:
    return [(source.name, W0.read(source.data)) for source in sources]


def gains(
    columns: Columns, kinds: dict[str, str], machine: Specification, sources: Sequence[Source]
) -> list[float | None]:
    """The share of MAE that each source alone would have saved at the start of these rows.

    None where no channel is shared, or there are too few boring rows to tell.
    """
    start = ColdStart.at_start(columns, kinds, KNOWN_ROWS, Settings())
    if start is None:
        return [None] * len(sources)
    channels = set(start.alone.feature_map_.channels)
    return [
        _gain(start.point(machine, [(name, w0)])) if channels & set(w0.channels) else None
        for name, w0 in read(sources)
    ]


def assess(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    machine: Specification,
    sources: Sequence[tuple[str, W0]],
    ranked: list[RankedSource],
    tick: Tick = quiet,
) -> Transfer:
    """Replay the start of these rows with the sources and without."""
    curve = []
    for done, known in enumerate(CURVE):
        tick(done / len(CURVE))
        if start := ColdStart.at_start(columns, kinds, known, settings):
            curve.append(start.point(machine, sources))
    early = [_gain(point) for point in curve if point["rows"] <= EARLY_ROWS]
    gain = float(np.mean(early)) if early else 0.0
    return Transfer(sources=ranked, helped=gain >= SMALLEST_HELP, gain=gain, curve=curve)


@dataclass(frozen=True)
class ColdStart:
    """A model fitted on a drive's first rows, and how it did on the next ones without sources."""

    history: Rows
    test: Rows
    alone: Ensemble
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
        history, test = dataset.split()
        alone = Ensemble(kinds=dataset.kinds, batch_rows=settings.batch_rows, seed=settings.seed)
        alone.fit(history.X, history.y, history.time)
        return cls(history, test, alone, _error(alone, test, alone.batch_rows))

    def point(self, machine: Specification, sources: Sequence[tuple[str, W0]]) -> CurvePoint:
        model, _ = with_sources(self.alone, self.history, machine, sources)
        naive = LastValue().fit(self.history.X, self.history.y)
        return {
            "rows": len(self.history),
            "with": _error(model, self.test, model.batch_rows),
            "without": self.without,
            "last_value": _error(naive, self.test, model.batch_rows),
        }


def _error(model: Estimator, test: Rows, batch_rows: int) -> float:
    return mae(test.y, replay(copy.copy(model), test, batch_rows))


def _gain(point: CurvePoint) -> float:
    return (point["without"] - point["with"]) / max(point["without"], 1e-9)


def _averaged(rows: Rows, block: int) -> Rows:
    """The latest rows as a slower log would have them. Their means keep no ripple, so no time."""
    count = min(len(rows) // block, _VIEW_ROWS.stop)
    rows = rows[-count * block :]
    if block == 1:
        return rows
    return Rows.of(rows.X.reshape(count, block, -1).mean(axis=1), rows.y.reshape(count, -1).mean(1))


def _learn_law(rows: Rows, feature_map: LogFeatureMap) -> Floats:
    # It needs SciPy, which checking a file does without.
    from workers.torque.ensemble.likelihood import fit_filter

    design, ageing, _ = feature_map.transform(rows.X, rows.time, feature_map.start(rows.X[0]))
    if np.isnan(rows.time).all():
        design[:, 1:FIRST_WEIGHT] = 0
    # The floor keeps a channel that hardly moved from earning a large weight by chance.
    z, sizes = np.log(rows.y), design[:, FIRST_WEIGHT:].std(axis=0) + 0.02
    design[:, FIRST_WEIGHT:] /= sizes
    spread = z.std() + 1e-3
    kalman = fit_filter(design, ageing, (z - z.mean()) / spread, 2 * HARMONICS)
    weights = kalman.w0[FIRST_WEIGHT:] * spread / sizes
    if np.std(design[:, FIRST_WEIGHT:] @ kalman.w0[FIRST_WEIGHT:]) < _SMALLEST_EFFECT:
        return np.zeros(SHAPE)
    return np.clip(weights, -LARGEST_WEIGHT, LARGEST_WEIGHT).reshape(SHAPE)
