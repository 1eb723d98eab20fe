"""The default method: the tunnel's own model and one or two power laws, weighted by their errors.

One law starts from nothing. It learns in a few rows what the larger model needs hundreds for. The
other, if there are sources, starts from their pooled w0.
"""

import copy
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Floats
from workers.packing import storable
from workers.torque.estimator import UNFITTED, Estimator, Tick, quiet
from workers.torque.law import SHAPE, Audition, Law, LogSignals, LogTrail
from workers.torque.own import OwnModel, Standing
from workers.torque.rows import Rows, stamps
from workers.torque.tracker import Belief

BLANK_DOUBT, SOURCED_DOUBT = 0.6, 0.04
AUDITION_ROWS = 300
# A member with a tenth more error than another gets about half its weight.
SHARPNESS = 6
MEMORY_ROWS = 100
# One false reading counts as at most this many usual errors.
_GLITCH = 100.0
_PRIORS = (1.0, 0.5, 0.5)
# The own model's errors on its history flatter it.
_FLATTERY = 1.2
# In usual errors: how far a law may stray from the own model, since it can extrapolate wildly, and
# how far sources may move the answer, so that bad ones do little harm before their weight falls.
LAW_REACH = 3.0
SOURCE_REACH = 0.4


@storable
@dataclass(frozen=True)
class Sitting:
    own: Standing
    trail: LogTrail
    beliefs: list[Belief]
    losses: Floats  # each member's absolute errors, summed with forgetting
    rows: float  # counted with the same forgetting

    @property
    def usual_errors(self) -> Floats:
        return self.losses / self.rows


@storable
@dataclass(eq=False, kw_only=True)
class Default(Estimator):
    """`kinds` holds the kind of each input, or any other name where that is unknown."""

    kinds: Sequence[str] = ()
    batch_rows: int = 10
    seed: int = 0
    own_: OwnModel = UNFITTED
    signals_: LogSignals = UNFITTED
    laws_: list[Law] = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        self.own_ = OwnModel(**self.get_params()).fit(X, y, time, tick)
        history = Rows.of(X, y, time)
        clock = self.own_.follower_.signals.clock
        self.signals_ = LogSignals.of(X[-2 * AUDITION_ROWS :], self.kinds, clock)
        audition = self.audition(history)
        errors = np.abs(self.own_.errors_[-len(audition.asked) :])
        flattery = 1 + (_FLATTERY - 1) * min(AUDITION_ROWS / len(y), 1)
        losses, rows = np.array([flattery * _remembered(errors)]), _remembered(np.ones(len(errors)))
        self.laws_, self.state_ = [], Sitting(self.own_.state_, audition.trail, [], losses, rows)
        return self._seat(Law.of(audition.rows.y, np.zeros(SHAPE), BLANK_DOUBT), audition)

    def audition(self, history: Rows) -> Audition:
        """The end of the history that this model was fitted on."""
        ahead = np.arange(len(self.own_.errors_)) % self.batch_rows + 1
        return Audition.of(history[-2 * AUDITION_ROWS :], self.signals_, ahead[-AUDITION_ROWS:])

    def starting_from(self, w0: Floats, audition: Audition) -> Self:
        """A copy of this freshly fitted model that also has a law from other tunnels."""
        return copy.copy(self)._seat(Law.of(audition.rows.y, w0, SOURCED_DOUBT), audition)

    @property
    def weights(self) -> Floats:
        """Of the own model, the law from nothing and the law from sources, as they stand now."""
        losses = self.state_.losses + 1e-12
        merits = np.maximum(losses.min() / losses, 1e-9) ** SHARPNESS
        weights = merits * _PRIORS[: len(losses)]
        return weights / weights.sum()

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        design, ageing, _ = self._read(X, time)
        said, weights = self._said(self._own().predict(X, time), design, ageing), self.weights
        alone = weights[:2] @ said[:2] / weights[:2].sum()
        return _near(weights @ said, alone, SOURCE_REACH * self.state_.usual_errors.min())

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        old, own = self.state_, self._own()
        design, ageing, trail = self._read(X, time)
        errors = np.abs(self._said(own.step(X, y, time), design, ageing) - y)
        errors = np.minimum(errors, _GLITCH * old.usual_errors[0] + 1e-3 * self.laws_[0].typical)
        beliefs = [
            law.follow(belief, design, ageing, y)[0]
            for law, belief in zip(self.laws_, old.beliefs, strict=True)
        ]
        kept = np.exp(-len(y) / MEMORY_ROWS)
        losses = kept * old.losses + _remembered(errors)
        rows = kept * old.rows + _remembered(np.ones(len(y)))
        self.state_ = Sitting(own.state_, trail, beliefs, losses, rows)
        return self

    def describe(self) -> dict[str, Any]:
        return self.own_.describe()

    def _seat(self, law: Law, audition: Audition) -> Self:
        belief, errors = audition.hear(law)
        old, self.laws_ = self.state_, [*self.laws_, law]
        losses = np.append(old.losses, _remembered(errors))
        self.state_ = dataclasses.replace(old, beliefs=[*old.beliefs, belief], losses=losses)
        return self

    def _own(self) -> OwnModel:
        own = copy.copy(self.own_)
        own.state_ = self.state_.own
        return own

    def _read(self, X: Floats, time: Floats | None) -> tuple[Floats, Floats, LogTrail]:
        return self.signals_.read(X, stamps(time, len(X)), self.state_.trail)

    def _said(self, own: Floats, design: Floats, ageing: Floats) -> Floats:
        """Each member's estimate, shaped (members, rows)."""
        state, aged = self.state_, ageing.cumsum(axis=0)
        pairs = zip(self.laws_, state.beliefs, strict=True)
        said = np.array([own, *(law.torque(belief.mean, design, aged) for law, belief in pairs)])
        return _near(said, own, LAW_REACH * state.usual_errors[0])


def _near(values: Floats, centre: Floats, reach: float) -> Floats:
    return np.clip(values, centre - reach, centre + reach)


def _remembered(values: Floats) -> Any:
    """The sum along the rows, in which older ones count for less."""
    return values @ np.exp(np.arange(1 - values.shape[-1], 1) / MEMORY_ROWS)
