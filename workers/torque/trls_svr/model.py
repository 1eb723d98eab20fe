"""The paper's steps as one estimator, and the online LS-SVR that it extends."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows
from workers.torque.estimator import UNFITTED, Estimator, Tick, portion, quiet
from workers.torque.replay import holdout_errors, replay
from workers.torque.scores import mae
from workers.torque.trls_svr.common_knowledge import Moments, common_knowledge
from workers.torque.trls_svr.fresh_model import fresh_estimate
from workers.torque.trls_svr.kernel import MinMax, Nystroem, rbf
from workers.torque.trls_svr.modes import SvrFcm

KERNEL_GAMMAS = (0.3, 0.01, 0.03, 0.1, 1.0, 3.0)
TUNING_ROWS = 4000
_CELLS_AT_ONCE = 100_000  # of kernels, which then stay in the processor's cache


@storable("FreshRows")
@dataclass(frozen=True)
class FreshRows:
    """The latest rows, scaled, and the μ that they favour."""

    X: Floats
    y: Floats
    f0: Floats
    mu: float


@storable("OnlineLsSvr")
@dataclass(eq=False, kw_only=True)
class OnlineLsSvr(Estimator):
    """An LS-SVR fitted anew to the last `fresh_rows` rows (m_t): the case μ = 0.

    The paper gives no kernel width. With `kernel_gamma` None, it is the one that does best on
    the later half of the latest history.
    """

    fresh_rows: int = 50
    C: float = 100.0
    kernel_gamma: float | None = None
    batch_rows: int = 10
    kernel_gamma_: float = UNFITTED
    inputs_: MinMax = UNFITTED
    torque_: MinMax = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        self.kernel_gamma_ = self.kernel_gamma or self._tune(X, y, portion(tick, 0, 0.4))
        self.inputs_, self.torque_ = MinMax.of(X), MinMax.of(y)
        self._learn_history(self.inputs_.scale(X), self.torque_.scale(y), portion(tick, 0.4, 1))
        self.state_ = self.start(X, y)
        return self

    def start(self, X: Floats, y: Floats) -> FreshRows:
        """The state after these rows alone."""
        return self.at(FreshRows(X[:0], y[:0], y[:0], 0.0)).partial_fit(X, y).state_

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        X = self.inputs_.scale(X)
        (scaled,) = self._estimate(self.state_, None, X, self._f0(X), [self.state_.mu])
        return self.torque_.restore(scaled)

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        kept = slice(-self.fresh_rows - self.batch_rows, None)
        X, y, old = self.inputs_.scale(X[kept]), self.torque_.scale(y[kept]), self.state_
        fresh = FreshRows(
            np.vstack([old.X, X])[kept],
            np.append(old.y, y)[kept],
            np.append(old.f0, self._f0(X))[kept],
            old.mu,
        )
        self.state_ = dataclasses.replace(fresh, mu=self._choose_mu(fresh))
        return self

    def step_batches(self, X: Floats, y: Floats, time: Floats, batch_rows: int) -> Floats:
        """The fits to many batches are solved at once."""
        state, size, rows = self.state_, self.batch_rows, Rows(X, y, time)
        if batch_rows != size or len(y) <= size or len(state.y) < self.fresh_rows:
            return super().step_batches(X, y, time, batch_rows)
        self.partial_fit(X, y)
        new = self.inputs_.scale(rows.X)
        X, f0 = np.vstack([state.X, new]), np.append(state.f0, self._f0(new))
        y = np.append(state.y, self.torque_.scale(rows.y))
        # The last batch may be short. It repeats its last row, and those answers are dropped.
        starts = len(state.y) + size * np.arange(-(-len(rows) // size))[:, None]
        asked = np.minimum(starts + np.arange(size), len(y) - 1)
        known, parts = starts + np.arange(-self.fresh_rows, 0), []
        at_once = max(_CELLS_AT_ONCE // (self.fresh_rows * max(self.fresh_rows, size)), 1)
        for first in range(0, len(starts), at_once):
            past, batch = known[first : first + at_once], asked[first : first + at_once]
            K, K_new = (rbf(X[each], X[past], self.kernel_gamma_) for each in (past, batch))
            given = K, y[past], f0[past], K_new, f0[batch]
            parts.append([fresh_estimate(*given, mu, self.C) for mu in self._mus])
        by_mu = np.concatenate(parts, axis=1)
        errors: np.ndarray = by_mu - y[asked]
        best = np.abs(errors).mean(axis=2).argmin(axis=0)
        chosen = by_mu[
            np.append(list(self._mus).index(state.mu), best[:-1]), np.arange(len(starts))
        ]
        return self.torque_.restore(chosen.ravel()[: len(rows)])

    def describe(self) -> dict[str, Any]:
        return self.get_params() | {"kernel_gamma": self.kernel_gamma_}

    def _estimate(
        self, fresh: FreshRows, end: int | None, X: Floats, f0: Floats, mus: Sequence[float]
    ) -> list[Floats]:
        """For each μ, the scaled torque at X as learnt from the fresh rows before `end`."""
        known, y, f0_known = (a[:end][-self.fresh_rows :] for a in (fresh.X, fresh.y, fresh.f0))
        K, K_new = rbf(known, known, self.kernel_gamma_), rbf(X, known, self.kernel_gamma_)
        return [fresh_estimate(K, y, f0_known, K_new, f0, mu, self.C) for mu in mus]

    def _tune(self, X: Floats, y: Floats, tick: Tick) -> float:
        rows = Rows.of(X, y)[-TUNING_ROWS:]
        split = len(rows) // 2
        errors = []
        for done, kernel_gamma in enumerate(KERNEL_GAMMAS):
            tick(done / len(KERNEL_GAMMAS))
            trial = self._trial(kernel_gamma).fit(rows.X[:split], rows.y[:split])
            errors.append(mae(rows.y[split:], replay(trial, rows[split:], self.batch_rows)))
        # One stretch of ground is a noisy judge, so the first width yields only to a clear gain.
        errors[0] *= 0.9
        return KERNEL_GAMMAS[int(np.argmin(errors))]

    @property
    def _mus(self) -> Sequence[float]:
        return (0.0,)

    def _trial(self, kernel_gamma: float) -> Self:
        return dataclasses.replace(self, kernel_gamma=kernel_gamma)

    def _learn_history(self, X: Floats, y: Floats, tick: Tick) -> None:
        """Nothing but the fresh rows counts here."""

    def _f0(self, X: Floats) -> Floats:
        return np.zeros(len(X))

    def _choose_mu(self, fresh: FreshRows) -> float:
        return 0.0


@storable("TrlsSvr")
@dataclass(eq=False, kw_only=True)
class TrlsSvr(OnlineLsSvr):
    """Working modes, their common knowledge w0, and a fresh model held near w0.

    The defaults are the paper's. `gamma`, `eta` and `lam` are γ, η and λ of equation 7. The
    kernel of the history is approximated on `landmarks` rows; that of the fresh rows is exact.
    """

    modes: int = 4
    gamma: float = 100.0
    eta: float = 100.0
    lam: float = 1.0
    mus: Sequence[float] = (1.0, 5.0, 10.0, 15.0)
    landmarks: int = 300
    seed: int = 0
    labels_: NDArray[np.int8] = UNFITTED
    landmarks_: Floats = UNFITTED
    coefficients_: Floats = UNFITTED

    def fit_knowledge(
        self, X: Floats, y: Floats, labels: NDArray[Any], landmarks: Floats | None = None
    ) -> None:
        """Find w0 from scaled rows and their modes, and keep it as weights on the landmarks.

        Unless they are given, the landmarks are some of the rows.
        """
        among = X if landmarks is None else landmarks
        features = Nystroem.of(among, self.landmarks, self.kernel_gamma_, self.seed)
        modes = [
            Moments.of(X[labels == mode], y[labels == mode], features.transform)
            for mode in np.unique(labels)
        ]
        w0 = common_knowledge(modes, self.gamma, self.eta, self.lam)
        self.landmarks_, self.coefficients_ = features.landmarks, features.whitening @ w0

    def holdout_errors(self, history: Rows) -> Floats:
        """The errors of a like model on the end of the history, which it has not learnt from."""
        held = min(len(history) // 3, 1000)
        return holdout_errors(self._trial(self.kernel_gamma_), history, held, self.batch_rows)

    def _learn_history(self, X: Floats, y: Floats, tick: Tick) -> None:
        clusters = SvrFcm(
            modes=self.modes, C=self.C, kernel_gamma=self.kernel_gamma_, seed=self.seed
        )
        labels = clusters.fit(X, y, tick).labels_ if self.modes > 1 else np.zeros(len(y))
        self.labels_ = labels.astype(np.int8)
        self.fit_knowledge(X, y, self.labels_)

    @property
    def _mus(self) -> Sequence[float]:
        return self.mus

    def _trial(self, kernel_gamma: float) -> Self:
        # Finding modes is most of a fit's cost, so widths are compared without them.
        return dataclasses.replace(self, kernel_gamma=kernel_gamma, modes=1)

    def _f0(self, X: Floats) -> Floats:
        return rbf(X, self.landmarks_, self.kernel_gamma_) @ self.coefficients_

    def _choose_mu(self, fresh: FreshRows) -> float:
        """The μ that would have done best on the latest batch."""
        end = max(len(fresh.y) - self.batch_rows, 1)
        if end >= len(fresh.y):
            return self.mus[0]
        estimates = self._estimate(fresh, end, fresh.X[end:], fresh.f0[end:], self.mus)
        return self.mus[int(np.argmin([mae(fresh.y[end:], each) for each in estimates]))]
