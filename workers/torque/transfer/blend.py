"""A tunnel's own model and what it took from sources, averaged by their recent errors.

Sources may move an estimate only as far as they can pay for. What they have saved lately is their
credit, and it bounds their move. So one that is bad, or that turns bad, loses little more than it
had saved, however well it seemed to suit at first.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.ensemble.losses import Losses
from workers.torque.ensemble.model import Ensemble, EnsembleState
from workers.torque.estimator import Estimator

# Credit is in the own model's usual errors. Each is a move of this many, on every row.
_MOVE_PER_CREDIT = 0.08
# Credit drifts back to the allowance over this many rows, so a source gets further chances.
_CREDIT_ROWS = 300


@storable("BlendState")
@dataclass(frozen=True)
class BlendState:
    own: EnsembleState
    borrowed: Any
    losses: Losses
    credit: float


@storable("SourceBlend")
@dataclass(eq=False, kw_only=True)
class SourceBlend(Estimator):
    """The own model's inputs come first, and any that only the borrowed one reads follow."""

    own: Ensemble
    borrowed: Estimator
    prior: float  # the borrowed model's odds, where the two have equal errors
    allowance: float

    @property
    def weight(self) -> float:
        """The borrowed model's."""
        return float(self.state_.losses.weights(np.array([1, self.prior]))[1])

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        own, borrowed = self._members()
        return self._average(own.predict(X[:, : len(own.kinds)], time), borrowed.predict(X, time))[
            0
        ]

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        old, (own, borrowed) = self.state_, self._members()
        estimates = self._average(
            own.step(X[:, : len(own.kinds)], y, time), borrowed.step(X, y, time)
        )
        sizes = np.abs(estimates - y)
        saved = float(np.sum(sizes[1] - sizes[0]) / old.losses.usual[0])
        credit = self.allowance + (old.credit - self.allowance) * math.exp(-len(y) / _CREDIT_ROWS)
        losses = old.losses.after(sizes[1:], 1e-3 * own.law_.typical)
        self.state_ = BlendState(own.state_, borrowed.state_, losses, credit + saved)
        return estimates[0]

    def describe(self) -> dict[str, Any]:
        return self.own.describe()

    def _members(self) -> tuple[Ensemble, Estimator]:
        return self.own.at(self.state_.own), self.borrowed.at(self.state_.borrowed)

    def _average(self, own: Floats, borrowed: Floats) -> Floats:
        """The answer, the own estimate and the borrowed one, shaped (3, rows)."""
        borrowed = np.where(np.isfinite(borrowed), borrowed, own)
        limit = _MOVE_PER_CREDIT * max(self.state_.credit, 0) * self.state_.losses.usual[0]
        return np.array(
            [own + np.clip(self.weight * (borrowed - own), -limit, limit), own, borrowed]
        )
