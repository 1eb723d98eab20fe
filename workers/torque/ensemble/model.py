"""The default method: several estimates of torque, averaged by their recent errors.

The members are the four estimates of the boosted filter; a kernel fit to the fresh rows, which
finds torque where the machine was lately worked alike; and a power law that starts from nothing and
learns in a few rows what the filter needs hundreds for. If there are sources, a second law
starts from their pooled w0.
"""

import copy
import dataclasses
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
from workers.torque.ensemble.kalman import Posterior
from workers.torque.ensemble.power_law import (
    SHAPE,
    Backtest,
    LogFeatureMap,
    LogFeatures,
    LogFeatureState,
    PowerLaw,
)
from workers.torque.ensemble.state_space import MOST_ROWS, FilterState
from workers.torque.estimator import UNFITTED, Estimator, Tick, quiet
from workers.torque.replay import holdout_errors
from workers.torque.trls_svr.model import FreshRows, OnlineLsSvr

BLANK_VARIANCE, SOURCED_VARIANCE = 0.6, 0.04
BACKTEST_ROWS = 300
# A member with a tenth more error than another gets about half its weight.
WEIGHT_EXPONENT = 7
MEMORY_ROWS = 100
# One false reading counts as at most this many usual errors.
_ERROR_CAP = 100.0
# In the order above.
_PRIORS = np.array([1.0, 0.4, 0.25, 0.25, 0.7, 0.7, 0.3])
_WITHOUT_SOURCES = slice(len(_PRIORS) - 1)
_KERNEL_GAMMA = 3.0
# The filter's errors on the history that it was fitted to flatter it.
_OPTIMISM = np.array([0.2, 0.2, 0, 0, 0])
# In usual errors: how far a member may stray from the first, since a law can extrapolate wildly,
# and how far sources may move the answer, so that bad ones do little harm until their weight falls.
MEMBER_LIMIT = 4.0
SOURCE_LIMIT = 0.4


@storable("Sitting", filter_state="position", feature_state="trail", posteriors="beliefs")
@dataclass(frozen=True)
class EnsembleState:
    filter_state: FilterState
    fresh: FreshRows
    feature_state: LogFeatureState
    posteriors: list[Posterior]
    losses: Floats  # each member's absolute errors, summed with forgetting
    rows: float  # counted with the same forgetting

    @property
    def usual_errors(self) -> Floats:
        return self.losses / self.rows


@storable("Default", boosted_="own_", feature_map_="signals_")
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
    feature_map_: LogFeatureMap = UNFITTED
    laws_: list[PowerLaw] = UNFITTED
    errors_: Floats = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        history = Rows.of(X, y, time)[-MOST_ROWS:]
        self.boosted_, filter_state, errors = BoostedFilter.fit(
            history, self.kinds, self.batch_rows, self.seed, tick
        )
        self.errors_, sampling = errors[0], self.boosted_.state_space.feature_map.sampling
        self.feature_map_ = LogFeatureMap.of(X[-2 * BACKTEST_ROWS :], self.kinds, sampling)
        backtest = self.backtest(history)
        scored, main = len(backtest.scored), history.only(self._main)
        kernel = OnlineLsSvr(kernel_gamma=_KERNEL_GAMMA, batch_rows=self.batch_rows)
        by_kernel = holdout_errors(copy.copy(kernel), main, scored, self.batch_rows)
        self.kernel_ = kernel.fit(main.X, main.y)
        sizes = self._capped(np.abs(np.vstack([errors[:, -scored:], by_kernel])))
        losses = (1 + _OPTIMISM * min(BACKTEST_ROWS / len(y), 1)) * _discounted_sum(sizes)
        rows = _discounted_sum(np.ones(scored))
        self.laws_ = []
        self.state_ = EnsembleState(
            filter_state, kernel.state_, backtest.features.feature_state, [], losses, rows
        )
        return self._add_law(
            PowerLaw.of(backtest.rows.y, np.zeros(SHAPE), BLANK_VARIANCE), backtest
        )

    def backtest(self, history: Rows) -> Backtest:
        """The end of the history that this model was fitted on."""
        ahead = np.arange(len(self.errors_)) % self.batch_rows + 1
        return Backtest.of(history[-2 * BACKTEST_ROWS :], self.feature_map_, ahead[-BACKTEST_ROWS:])

    def starting_from(self, w0: Floats, backtest: Backtest) -> Self:
        """A copy of this freshly fitted model that also has a law from other tunnels."""
        return copy.copy(self)._add_law(
            PowerLaw.of(backtest.rows.y, w0, SOURCED_VARIANCE), backtest
        )

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        return self._average(self._member_estimates(X, time)[0])

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        old, state_space = self.state_, self.boosted_.state_space
        estimates, features, logs = self._member_estimates(X, time)
        predicted = self._average(estimates)
        worst = _ERROR_CAP * old.usual_errors[0] + 1e-3 * self.laws_[0].typical
        kept = np.exp(-len(y) / MEMORY_ROWS)
        pairs = zip(self.laws_, old.posteriors, strict=True)
        self.state_ = EnsembleState(
            state_space.update(old.filter_state, features, state_space.z(y))[0],
            self.kernel_.at(old.fresh).partial_fit(X[:, self._main], y).state_,
            logs.feature_state,
            [law.update(posterior, logs, y)[0] for law, posterior in pairs],
            kept * old.losses + _discounted_sum(np.minimum(np.abs(estimates - y), worst)),
            kept * old.rows + _discounted_sum(np.ones(len(y))),
        )
        return predicted

    def describe(self) -> dict[str, Any]:
        return {"batch_rows": self.batch_rows, "seed": self.seed} | self.boosted_.describe()

    @property
    def _main(self) -> NDArray[np.intp]:
        return self.boosted_.state_space.feature_map.main

    def _add_law(self, law: PowerLaw, backtest: Backtest) -> Self:
        posterior, errors = backtest.evaluate(law)
        old, self.laws_ = self.state_, [*self.laws_, law]
        losses = np.append(old.losses, _discounted_sum(self._capped(errors)))
        self.state_ = dataclasses.replace(
            old, posteriors=[*old.posteriors, posterior], losses=losses
        )
        return self

    def _capped(self, sizes: Floats) -> Floats:
        return np.minimum(sizes, _ERROR_CAP * np.quantile(np.abs(self.errors_), 0.75))

    def _member_estimates(
        self, X: Floats, time: Floats | None
    ) -> tuple[Floats, Features, LogFeatures]:
        """Each member's estimate, shaped (members, rows), and the features that they rest on."""
        state, time = self.state_, stamps(time, len(X))
        features = self.boosted_.state_space.feature_map.transform(
            X, time, state.filter_state.feature_state
        )
        logs = self.feature_map_.transform(X, time, state.feature_state)
        aged, pairs = logs.ageing.cumsum(axis=0), zip(self.laws_, state.posteriors, strict=True)
        by_laws = [law.torque(posterior.mean, logs.design, aged) for law, posterior in pairs]
        by_kernel = self.kernel_.at(state.fresh).predict(X[:, self._main])
        estimates = np.vstack(
            [self.boosted_.estimates(state.filter_state, features), by_kernel, by_laws]
        )
        return (
            _clipped(estimates, estimates[0], MEMBER_LIMIT * state.usual_errors[0]),
            features,
            logs,
        )

    def _average(self, estimates: Floats) -> Floats:
        errors = self.state_.usual_errors + 1e-12
        weights = (
            np.maximum(errors.min() / errors, 1e-9) ** WEIGHT_EXPONENT * _PRIORS[: len(errors)]
        )
        unsourced = weights[_WITHOUT_SOURCES]
        alone = unsourced @ estimates[_WITHOUT_SOURCES] / unsourced.sum()
        return _clipped(weights @ estimates / weights.sum(), alone, SOURCE_LIMIT * errors.min())


def _clipped(values: Floats, centre: Floats, limit: float) -> Floats:
    return np.clip(values, centre - limit, centre + limit)


def _discounted_sum(values: Floats) -> Any:
    """The sum along the rows, in which older ones count for less."""
    return values @ np.exp(np.arange(1 - values.shape[-1], 1) / MEMORY_ROWS)
