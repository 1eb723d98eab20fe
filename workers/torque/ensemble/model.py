"""The default method: several estimates of torque, averaged by their recent errors.

The members are the three estimates of the boosted filter; a kernel fit to the fresh rows, which
finds torque where the machine was lately worked alike; and a power law that starts from nothing and
learns in a few rows what the filter needs hundreds for.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows, stamps
from workers.torque.ensemble.boosted_filter import BoostedFilter
from workers.torque.ensemble.features import Features
from workers.torque.ensemble.losses import Losses
from workers.torque.ensemble.power_law import LawState, PowerLaw
from workers.torque.ensemble.state_space import MOST_ROWS, FilterState
from workers.torque.estimator import UNFITTED, Estimator, Tick, batch_starts, quiet
from workers.torque.replay import holdout_errors
from workers.torque.trls_svr.model import FreshRows, OnlineLsSvr

BACKTEST_ROWS = 300
KERNEL_GAMMA = 3.0
MEMBERS = ("filter", "last value", "slope", "kernel", "power law")
PRIORS = np.array([1.4, 0.25, 0.25, 0.7, 0.7])
# The filter's errors on the history that it was fitted to flatter it.
_OPTIMISM = np.array([0.2, 0, 0, 0, 0])
# The members that have too few weights to run far: they bound the filter, and it bounds the rest.
_CAUTIOUS = [MEMBERS.index(name) for name in ("last value", "kernel", "power law")]
MEMBER_LIMIT = 3.0  # in the filter's usual errors
_LAST = MEMBERS.index("last value")
# A move of this many usual errors is half a leap, and at most this share of a leap is held back.
_LEAP, _HELD_BACK = 4.0, 0.3


@storable("EnsembleState")
@dataclass(frozen=True)
class EnsembleState:
    filter_state: FilterState
    fresh: FreshRows
    law_state: LawState
    losses: Losses


@storable("Ensemble")
@dataclass(eq=False, kw_only=True)
class Ensemble(Estimator):
    """`kinds` holds the kind of each input, or any other name where that is unknown.

    `errors_` are the filter's errors on the latest batches of the history, to start intervals.
    """

    kinds: Sequence[str] = ()
    batch_rows: int = 10
    seed: int = 0
    boosted_: BoostedFilter = UNFITTED
    kernel_: OnlineLsSvr = UNFITTED
    law_: PowerLaw = UNFITTED
    errors_: Floats = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        history = Rows.of(X, y, time)[-MOST_ROWS:]
        self.boosted_, filter_state, errors = BoostedFilter.fit(
            history, self.kinds, self.batch_rows, self.seed, tick
        )
        self.errors_, sampling = errors[0], self.boosted_.state_space.feature_map.sampling
        ahead = (np.arange(len(self.errors_)) % self.batch_rows + 1)[-BACKTEST_ROWS:]
        latest, main = history[-2 * BACKTEST_ROWS :], history.only(self._main)
        self.law_ = PowerLaw.of(latest, self.kinds, sampling)
        law_state, by_law = self.law_.backtest(latest, ahead)
        kernel = OnlineLsSvr(kernel_gamma=KERNEL_GAMMA, batch_rows=self.batch_rows)
        by_kernel = holdout_errors(copy.copy(kernel), main, len(ahead), self.batch_rows)
        self.kernel_ = kernel.fit(main.X, main.y)
        sizes = np.abs(np.vstack([errors[:, -len(ahead) :], by_kernel, by_law]))
        sizes *= 1 + _OPTIMISM[:, None] * min(BACKTEST_ROWS / len(y), 1)
        self.state_ = EnsembleState(filter_state, kernel.state_, law_state, Losses.of(sizes))
        return self

    def start(self, first: Rows, error_size: float, losses: Losses) -> EnsembleState:
        """The state after the first rows of another drive. `error_size` is the filter's, in z."""
        state_space, X, y = self.boosted_.state_space, first.X, first.y
        return EnsembleState(
            state_space.start(first, error_size)[0],
            self.kernel_.start(X[:, self._main], y),
            self.law_.at(self.law_.start(X[0])).partial_fit(X, y, first.time).state_,
            losses,
        )

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        state, features = self.state_, self._features(X, stamps(time, len(X)))
        members = [
            self.boosted_.estimates(state.filter_state.filtered, features, np.zeros(len(X), int)),
            self.kernel_.at(state.fresh).predict(X[:, self._main]),
            self.law_.at(state.law_state).predict(X, time),
        ]
        return _average(np.vstack(members), state.losses)[0]

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        return self.step_batches(X, y, stamps(time, len(y)), len(y))

    def step_batches(self, X: Floats, y: Floats, time: Floats, batch_rows: int) -> Floats:
        old, state_space = self.state_, self.boosted_.state_space
        kernel, law = self.kernel_.at(old.fresh), self.law_.at(old.law_state)
        features = self._features(X, time)
        filter_state, filtered = state_space.update(old.filter_state, features, state_space.z(y))
        known = old.filter_state.filtered.then(filtered)
        members = [
            self.boosted_.estimates(known, features, batch_starts(len(y), batch_rows)),
            kernel.step_batches(X[:, self._main], y, time, batch_rows),
            law.step_batches(X, y, time, batch_rows),
        ]
        every, losses, predicted = np.vstack(members), old.losses, []
        for start in range(0, len(y), batch_rows):
            batch = slice(start, start + batch_rows)
            answer, estimates = _average(every[:, batch], losses)
            predicted.append(answer)
            losses = losses.after(np.abs(estimates - y[batch]), 1e-3 * law.typical)
        self.state_ = EnsembleState(filter_state, kernel.state_, law.state_, losses)
        return np.concatenate(predicted)

    def describe(self) -> dict[str, Any]:
        return {"batch_rows": self.batch_rows, "seed": self.seed} | self.boosted_.describe()

    @property
    def _main(self) -> NDArray[np.intp]:
        return self.boosted_.state_space.feature_map.main

    def _features(self, X: Floats, time: Floats) -> Features:
        feature_state = self.state_.filter_state.feature_state
        return self.boosted_.state_space.feature_map.transform(X, time, feature_state)


def _average(estimates: Floats, losses: Losses) -> tuple[Floats, Floats]:
    """The answer, and the members' estimates, shaped (members, rows), as they were bounded.

    Where the last value is nearly the best member, a leap from it is taken only in part.
    """
    last, usual = estimates[_LAST], losses.usual
    limit, least = MEMBER_LIMIT * usual[0], usual.min()
    low, high = estimates[_CAUTIOUS].min(axis=0), estimates[_CAUTIOUS].max(axis=0)
    centre = np.clip(estimates[0], 2 * low - high - limit, 2 * high - low + limit)
    bounded = np.clip(estimates, centre - limit, centre + limit)
    move = losses.weights(PRIORS) @ bounded - last
    leap = move**2 / (move**2 + (_LEAP * least) ** 2)
    return last + move * (1 - _HELD_BACK * leap * (least / usual[_LAST]) ** 4), bounded
