"""Working modes by SVR-FCM (equations 1-3)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.torque.estimator import UNFITTED, Tick, quiet
from workers.torque.trls_svr.common_knowledge import CHUNK_ROWS
from workers.torque.trls_svr.kernel import Nystroem


def memberships(distances: Floats, fuzziness: float) -> Floats:
    """Equation 3, for distances of shape (rows, modes). A zero distance takes the whole row."""
    distances = np.maximum(distances, np.finfo(float).tiny)
    closeness = (distances.min(axis=1, keepdims=True) / distances) ** (1 / (fuzziness - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


@dataclass(eq=False, kw_only=True)
class SvrFcm:
    """Fuzzy c-means whose distance is the squared residual under each mode's own LS-SVR.

    Rows are grouped by how torque follows from the inputs, not by where the inputs lie.
    `X` and `y` are scaled to 0-1. The regressions are solved in the primal, on at most
    `sample_rows` rows spread along the history.
    """

    modes: int = 4
    fuzziness: float = 2.0
    tolerance: float = 1e-6
    max_rounds: int = 1000
    C: float = 100.0
    kernel_gamma: float = 1.0
    landmarks: int = 64
    sample_rows: int = 4000
    seed: int = 0
    features_: Nystroem = UNFITTED
    weights_: Floats = UNFITTED
    labels_: NDArray[np.intp] = UNFITTED
    rounds_: int = UNFITTED

    def fit(self, X: Floats, y: Floats, tick: Tick = quiet) -> Self:
        """Sets `labels_`, numbered from 0 by rising mean torque. Emptied modes are dropped."""
        self.features_ = Nystroem.of(X, self.landmarks, self.kernel_gamma, self.seed)
        sample = slice(None, None, -(-len(y) // self.sample_rows))
        self._alternate(self._design(X[sample]), y[sample], tick)
        chunks = (slice(start, start + CHUNK_ROWS) for start in range(0, len(y), CHUNK_ROWS))
        nearest = np.concatenate(
            [self._distances(self._design(X[rows]), y[rows]).argmin(axis=1) for rows in chunks]
        )
        used = sorted(np.unique(nearest), key=lambda mode: y[nearest == mode].mean())
        self.weights_ = self.weights_[:, used]
        self.labels_ = np.argmax(nearest[:, None] == np.array(used), axis=1)
        return self

    def _alternate(self, design: Floats, y: Floats, tick: Tick) -> None:
        u = np.random.default_rng(self.seed).dirichlet(np.ones(self.modes), len(y))
        objective, single = np.inf, np.ascontiguousarray(design.T, np.float32)
        self.weights_ = np.zeros((design.shape[1], self.modes))
        for done in range(self.max_rounds):
            tick(done / self.max_rounds)
            self._regress(design, single, y, u**self.fuzziness)
            self.rounds_ = done + 1
            distances = self._distances(design, y)
            u = memberships(distances, self.fuzziness)
            previous, objective = objective, np.sum(u**self.fuzziness * distances)  # equation 2
            if abs(previous - objective) < self.tolerance:
                break

    def _design(self, X: Floats) -> Floats:
        return np.column_stack([self.features_.transform(X), np.ones(len(X))])

    def _distances(self, design: Floats, y: Floats) -> Floats:
        return (y[:, None] - design @ self.weights_) ** 2

    def _regress(
        self, design: Floats, single: NDArray[np.float32], y: Floats, row_weights: Floats
    ) -> None:
        """Each mode's LS-SVR, by a Newton step from the last round's. Emptied modes are dropped.

        The gradient is exact, so the curvature can come from `single`, in half the time.
        """
        alive = row_weights.sum(axis=0) > 1e-9
        weights, row_weights = self.weights_[:, alive], row_weights[:, alive]
        penalty = np.append(np.full(design.shape[1] - 1, 1 / self.C), 0)  # the bias goes free
        residuals = row_weights * (y[:, None] - design @ weights)
        gradient = residuals.T @ design - penalty * weights.T
        # The floor keeps the products out of the slow, subnormal range.
        roots = np.sqrt(np.maximum(row_weights.T, 1e-16), order="C").astype(np.float32)
        rows, curvature = np.empty_like(single), np.tile(np.diag(penalty), (len(roots), 1, 1))
        for each, root in zip(curvature, roots, strict=True):
            each += np.multiply(single, root, out=rows) @ rows.T
        self.weights_ = weights + np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0].T
