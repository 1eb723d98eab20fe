"""The models that the paper sets against TRLS-SVR (its section 3.2).

As in the paper, they see the other channels and no past torque, scaled to 0-1. Only the online
SVR learns anything after the history.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import ensemble, linear_model, svm
from sklearn.exceptions import ConvergenceWarning

from projects.columns import Floats
from workers.ml import networks
from workers.ml.network_weights import Weights
from workers.torque.estimator import UNFITTED, Estimator, Tick, quiet
from workers.torque.trls_svr.kernel import MinMax


@dataclass(eq=False, kw_only=True)
class Rival(Estimator):
    """A scikit-learn regressor, fitted once to the scaled history."""

    seed: int = 0
    inputs_: MinMax = UNFITTED
    torque_: MinMax = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        self.inputs_, self.torque_ = MinMax.of(X), MinMax.of(y)
        self._learn(self.inputs_.scale(X), self.torque_.scale(y), tick)
        return self

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        return self.torque_.restore(self._estimate(self.inputs_.scale(X)))

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        return self

    def _regressor(self, inputs: int) -> Any:
        raise NotImplementedError

    def _learn(self, X: Floats, y: Floats, tick: Tick) -> None:
        # Solvers are capped so that a study's time is bounded. A fit cut short is scored as it is.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.state_ = self._regressor(X.shape[1]).fit(X, y)

    def _estimate(self, X: Floats) -> Floats:
        return self.state_.predict(X)


@dataclass(eq=False, kw_only=True)
class RandomForest(Rival):
    leaf_rows: int = 5
    input_share: float = 0.33

    def _regressor(self, inputs: int) -> Any:
        return ensemble.RandomForestRegressor(
            n_estimators=50,
            min_samples_leaf=self.leaf_rows,
            max_features=int(np.clip(round(self.input_share * inputs), 1, 24)),
            max_samples=0.5,
            random_state=self.seed,
        )


@dataclass(eq=False, kw_only=True)
class Lasso(Rival):
    alpha: float = 1e-3

    def _regressor(self, inputs: int) -> Any:
        return linear_model.Lasso(alpha=self.alpha, precompute=True)


@dataclass(eq=False, kw_only=True)
class Svr(Rival):
    C: float = 1.0
    epsilon: float = 0.05
    kernel_gamma: float = 0.1

    def _regressor(self, inputs: int) -> Any:
        return svm.SVR(C=self.C, epsilon=self.epsilon, gamma=self.kernel_gamma, max_iter=10_000)


@dataclass(eq=False, kw_only=True)
class OnlineSvr(Svr):
    """The ε-SVR of the last `fresh_rows` rows.

    Solving it anew after each batch gives the model that exact incremental updates would reach.
    """

    C: float = 10.0
    epsilon: float = 0.01
    fresh_rows: int = 50

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        _, known_X, known_y = self.state_
        X = np.vstack([known_X, self.inputs_.scale(X)])
        self._learn(X, np.append(known_y, self.torque_.scale(y)), quiet)
        return self

    def _learn(self, X: Floats, y: Floats, tick: Tick) -> None:
        X, y = X[-self.fresh_rows :], y[-self.fresh_rows :]
        super()._learn(X, y, tick)
        self.state_ = self.state_, X, y

    def _estimate(self, X: Floats) -> Floats:
        return self.state_[0].predict(X)


@dataclass(eq=False, kw_only=True)
class Lstm(Rival):
    """Reads the inputs of each row and of those just before it, which `state_` carries over."""

    window_rows: int = 8
    steps: int = 300
    learning_rate: float = 5e-3
    dropout: float = 0.1
    weights_: Weights = UNFITTED

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.state_ = np.vstack([self.state_, self.inputs_.scale(X)])[-self.window_rows :]
        return self

    def _learn(self, X: Floats, y: Floats, tick: Tick) -> None:
        self.state_ = np.repeat(X[:1], self.window_rows, axis=0)
        self.weights_ = networks.train(
            "lstm",
            self._windows(X),
            4 * y[:, None] - 2,
            "values",
            steps=self.steps,
            learning_rate=self.learning_rate,
            dropout=self.dropout,
            seed=self.seed,
            tick=lambda: tick(0),
        )
        self.state_ = X[-self.window_rows :]

    def _estimate(self, X: Floats) -> Floats:
        return (self.weights_(self._windows(X))[:, 0] + 2) / 4

    def _windows(self, X: Floats) -> Floats:
        # A network trains far faster on values centred on zero with a spread near one.
        rows = 4 * np.vstack([self.state_[1:], X]) - 2
        return sliding_window_view(rows, self.window_rows, axis=0).swapaxes(1, 2)
