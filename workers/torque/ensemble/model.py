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
from workers.torque.estimator import UNFITTED, Estimator, Tick, quiet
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
        by_law = self.law_.at(self.state_.law_state).predict(X, time)
        return self._average(self._member_estimates(X, time, by_law)[0])

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        old, state_space = self.state_, self.boosted_.state_space
        law = self.law_.at(old.law_state)
        estimates, features = self._member_estimates(X, time, law.step(X, y, time))
        predicted = self._average(estimates)
        self.state_ = EnsembleState(
            state_space.update(old.filter_state, features, state_space.z(y))[0],
            self.kernel_.at(old.fresh).partial_fit(X[:, self._main], y).state_,
            law.state_,
            old.losses.after(np.abs(estimates - y), 1e-3 * law.typical),
        )
        return predicted

    def describe(self) -> dict[str, Any]:
        return {"batch_rows": self.batch_rows, "seed": self.seed} | self.boosted_.describe()

    @property
    def _main(self) -> NDArray[np.intp]:
        return self.boosted_.state_space.feature_map.main

    def _average(self, estimates: Floats) -> Floats:
        """Where the last value is nearly the best member, a leap from it is taken only in part."""
        losses = self.state_.losses
        last = self.boosted_.state_space.torque(self.state_.filter_state.filtered.last)
        move, least = losses.weights(PRIORS) @ estimates - last, losses.usual.min()
        leap = move**2 / (move**2 + (_LEAP * least) ** 2)
        return last + move * (1 - _HELD_BACK * leap * (least / losses.usual[_LAST]) ** 4)

    def _member_estimates(
        self, X: Floats, time: Floats | None, by_law: Floats
    ) -> tuple[Floats, Features]:
        """Each member's estimate, shaped (members, rows), and the filter's features."""
        state = self.state_
        features = self.boosted_.state_space.feature_map.transform(
            X, stamps(time, len(X)), state.filter_state.feature_state
        )
        by_kernel = self.kernel_.at(state.fresh).predict(X[:, self._main])
        by_filter = self.boosted_.estimates(state.filter_state, features)
        estimates = np.vstack([by_filter, by_kernel, by_law])
        limit = MEMBER_LIMIT * state.losses.usual[0]
        low, high = estimates[_CAUTIOUS].min(axis=0), estimates[_CAUTIOUS].max(axis=0)
        centre = np.clip(estimates[0], 2 * low - high - limit, 2 * high - low + limit)
        return np.clip(estimates, centre - limit, centre + limit), features
