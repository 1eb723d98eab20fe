"""The default method: several estimates of torque, averaged by their recent errors.

The members are the four estimates of the tunnel's own model; a kernel fit to the fresh rows, which
finds torque where the machine was lately worked alike; and a power law that starts from nothing and
learns in a few rows what the own model needs hundreds for. If there are sources, a second law
starts from their pooled w0.
"""

import copy
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.estimator import UNFITTED, Estimator, Tick, quiet
from workers.torque.follower import MOST_ROWS, Position
from workers.torque.law import SHAPE, Audition, Law, LogReading, LogSignals, LogTrail
from workers.torque.own import OwnModel
from workers.torque.replay import rehearse
from workers.torque.rows import Rows, stamps
from workers.torque.signals import Reading
from workers.torque.tracker import Belief
from workers.torque.trls_svr.model import FreshRows, OnlineLsSvr

BLANK_DOUBT, SOURCED_DOUBT = 0.6, 0.04
AUDITION_ROWS = 300
# A member with a tenth more error than another gets about half its weight.
SHARPNESS = 7
MEMORY_ROWS = 100
# One false reading counts as at most this many usual errors.
_GLITCH = 100.0
# In the order above.
_PRIORS = np.array([1.0, 0.4, 0.25, 0.25, 0.7, 0.7, 0.3])
_WITHOUT_SOURCES = slice(len(_PRIORS) - 1)
_KERNEL_GAMMA = 3.0
# The tracker's errors on the history that it was fitted to flatter it.
_FLATTERY = np.array([0.2, 0.2, 0, 0, 0])
# In usual errors: how far a member may stray from the first, since a law can extrapolate wildly,
# and how far sources may move the answer, so that bad ones do little harm until their weight falls.
MEMBER_REACH = 4.0
SOURCE_REACH = 0.4


@storable("Sitting")
@dataclass(frozen=True)
class Sitting:
    position: Position
    fresh: FreshRows
    trail: LogTrail
    beliefs: list[Belief]
    losses: Floats  # each member's absolute errors, summed with forgetting
    rows: float  # counted with the same forgetting

    @property
    def usual_errors(self) -> Floats:
        return self.losses / self.rows


@storable("Default")
@dataclass(eq=False, kw_only=True)
class Default(Estimator):
    """`kinds` holds the kind of each input, or any other name where that is unknown.

    `errors_` are the tracker's errors on the latest batches of the history, to start intervals.
    """

    kinds: Sequence[str] = ()
    batch_rows: int = 10
    seed: int = 0
    own_: OwnModel = UNFITTED
    kernel_: OnlineLsSvr = UNFITTED
    signals_: LogSignals = UNFITTED
    laws_: list[Law] = UNFITTED
    errors_: Floats = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        history = Rows.of(X, y, time)[-MOST_ROWS:].without_spikes()
        self.own_, position, errors = OwnModel.fit(
            history, self.kinds, self.batch_rows, self.seed, tick
        )
        self.errors_, clock = errors[0], self.own_.follower.signals.clock
        self.signals_ = LogSignals.of(X[-2 * AUDITION_ROWS :], self.kinds, clock)
        audition = self.audition(history)
        asked, main = len(audition.asked), history.only(self.own_.follower.signals.main)
        kernel = OnlineLsSvr(kernel_gamma=_KERNEL_GAMMA, batch_rows=self.batch_rows)
        by_kernel = rehearse(copy.copy(kernel), main, asked, self.batch_rows)
        self.kernel_ = kernel.fit(main.X, main.y)
        heard = self._capped(np.abs(np.vstack([errors[:, -asked:], by_kernel])))
        losses = (1 + _FLATTERY * min(AUDITION_ROWS / len(y), 1)) * _remembered(heard)
        rows = _remembered(np.ones(asked))
        self.laws_ = []
        self.state_ = Sitting(position, kernel.state_, audition.reading.trail, [], losses, rows)
        return self._seat(Law.of(audition.rows.y, np.zeros(SHAPE), BLANK_DOUBT), audition)

    def audition(self, history: Rows) -> Audition:
        """The end of the history that this model was fitted on."""
        ahead = np.arange(len(self.errors_)) % self.batch_rows + 1
        return Audition.of(history[-2 * AUDITION_ROWS :], self.signals_, ahead[-AUDITION_ROWS:])

    def starting_from(self, w0: Floats, audition: Audition) -> Self:
        """A copy of this freshly fitted model that also has a law from other tunnels."""
        return copy.copy(self)._seat(Law.of(audition.rows.y, w0, SOURCED_DOUBT), audition)

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        return self._average(self._hear(X, time)[0])

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        old, follower = self.state_, self.own_.follower
        said, reading, logs = self._hear(X, time)
        predicted = self._average(said)
        worst = _GLITCH * old.usual_errors[0] + 1e-3 * self.laws_[0].typical
        kept = np.exp(-len(y) / MEMORY_ROWS)
        pairs = zip(self.laws_, old.beliefs, strict=True)
        self.state_ = Sitting(
            follower.follow(old.position, reading, follower.z(y))[0],
            self.kernel_.at(old.fresh).partial_fit(X[:, follower.signals.main], y).state_,
            logs.trail,
            [law.follow(belief, logs, y)[0] for law, belief in pairs],
            kept * old.losses + _remembered(np.minimum(np.abs(said - y), worst)),
            kept * old.rows + _remembered(np.ones(len(y))),
        )
        return predicted

    def describe(self) -> dict[str, Any]:
        return {"batch_rows": self.batch_rows, "seed": self.seed} | self.own_.describe()

    def _seat(self, law: Law, audition: Audition) -> Self:
        belief, errors = audition.hear(law)
        old, self.laws_ = self.state_, [*self.laws_, law]
        losses = np.append(old.losses, _remembered(self._capped(errors)))
        self.state_ = dataclasses.replace(old, beliefs=[*old.beliefs, belief], losses=losses)
        return self

    def _capped(self, sizes: Floats) -> Floats:
        return np.minimum(sizes, _GLITCH * np.quantile(np.abs(self.errors_), 0.75))

    def _hear(self, X: Floats, time: Floats | None) -> tuple[Floats, Reading, LogReading]:
        """Each member's estimate, shaped (members, rows), and the signals that they rest on."""
        state, time = self.state_, stamps(time, len(X))
        reading = self.own_.follower.signals.read(X, time, state.position.trail)
        logs = self.signals_.read(X, time, state.trail)
        aged, pairs = logs.ageing.cumsum(axis=0), zip(self.laws_, state.beliefs, strict=True)
        by_laws = [law.torque(belief.mean, logs.design, aged) for law, belief in pairs]
        by_kernel = self.kernel_.at(state.fresh).predict(X[:, self.own_.follower.signals.main])
        said = np.vstack([self.own_.say(state.position, reading), by_kernel, by_laws])
        return _near(said, said[0], MEMBER_REACH * state.usual_errors[0]), reading, logs

    def _average(self, said: Floats) -> Floats:
        errors = self.state_.usual_errors + 1e-12
        weights = np.maximum(errors.min() / errors, 1e-9) ** SHARPNESS * _PRIORS[: len(errors)]
        own = weights[_WITHOUT_SOURCES]
        alone = own @ said[_WITHOUT_SOURCES] / own.sum()
        return _near(weights @ said / weights.sum(), alone, SOURCE_REACH * errors.min())


def _near(values: Floats, centre: Floats, reach: float) -> Floats:
    return np.clip(values, centre - reach, centre + reach)


def _remembered(values: Floats) -> Any:
    """The sum along the rows, in which older ones count for less."""
    return values @ np.exp(np.arange(1 - values.shape[-1], 1) / MEMORY_ROWS)
