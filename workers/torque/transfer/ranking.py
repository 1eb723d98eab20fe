"""Which sources suit a tunnel, judged on its own past, and their pooled w0."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from projects.drive.indices import Specification
from workers.ml.messages import Message, message
from workers.torque.data.rows import Rows
from workers.torque.ensemble.model import SOURCED_VARIANCE, Ensemble
from workers.torque.ensemble.power_law import CHANNELS, SHAPE, PowerLaw
from workers.torque.report import RankedSource
from workers.torque.transfer.w0 import W0, View

_SMALLEST_SHARE = 0.05


class _Candidate(NamedTuple):
    source: int
    view: View
    weights: Floats  # on the shared channels
    error: float  # over that of the same law started from nothing
    odds: float  # against starting from nothing


def with_sources(
    alone: Ensemble, history: Rows, machine: Specification, sources: Sequence[tuple[str, W0]]
) -> tuple[Ensemble, list[RankedSource]]:
    """A model just fitted on this history, given what the named sources add, and their ranks."""
    backtest, feature_map = alone.backtest(history), alone.feature_map_
    shared = np.isin(CHANNELS, feature_map.channels)

    def error(weights: Floats) -> float:
        law = PowerLaw.of(backtest.rows.y, weights, SOURCED_VARIANCE)
        return float(backtest.evaluate(law)[1].mean()) + 1e-9

    # Neighbouring errors are alike, so three rows count as one observation of a Laplace law.
    blank, observations = error(np.zeros(SHAPE)), min(len(backtest.scored) / 3, 40)
    candidates = []
    for index, (_, w0) in enumerate(sources):
        for view in w0.views:
            if (weights := view.weights * shared).any():
                ratio = error(weights) / blank
                prior = _prior_odds(w0, view, feature_map.sampling.step, machine.diameter)
                odds = prior * max(ratio, 0.01) ** -observations / len(w0.views)
                candidates.append(_Candidate(index, view, weights, ratio, odds))
    odds = np.array([candidate.odds for candidate in candidates])
    shares = odds / (odds.sum() + 0.25)
    model = alone
    if shares.sum() < _SMALLEST_SHARE:
        shares[:] = 0
    else:
        pooled = np.tensordot(odds / odds.sum(), [each.weights for each in candidates], 1)
        model = alone.starting_from(pooled, backtest)
    ranked = []
    for index, (name, w0) in enumerate(sources):
        views = [place for place, each in enumerate(candidates) if each.source == index]
        best = max((candidates[place] for place in views), key=lambda c: c.odds, default=None)
        reason = _reason(w0, best, feature_map.channels, len(backtest.scored), machine.diameter)
        weight = round(float(shares[views].sum()), 4)
        ranked.append(RankedSource(index=index, name=name, weight=weight, reason=reason))
    return model, sorted(ranked, key=lambda source: -source["weight"])


def _prior_odds(w0: W0, view: View, step: float, diameter: float) -> float:
    """Prior odds, 0.25 to 1, from the machine's size and the log's rate where both are known."""
    theirs = (w0.step_seconds or math.nan) * view.block_rows, w0.diameter or math.nan
    prior = 1.0
    for their, our, scale in zip(theirs, (step, diameter), (2.0, 0.7), strict=True):
        apart = abs(math.log(their / our)) / scale if their > 0 and 0 < our < math.inf else 1
        prior *= 0.5 + 0.5 * math.exp(-apart)
    return prior


def _reason(
    w0: W0, best: _Candidate | None, channels: list[str], rows: int, diameter: float
) -> Message:
    if not set(channels) & set(w0.channels):
        return message("no_shared_channel")
    if best is None:
        return message("no_effect")
    return message(
        "backtest",
        rows=rows,
        error_ratio=best.error,
        block_rows=best.view.block_rows,
        source_diameter=w0.diameter,
        diameter=diameter if 0 < diameter < math.inf else None,
    )
