"""Learn a filter from history: w0, and how much each of its weights drifts.

The history is cut into short windows, each a task that shares w0 with the rest. Within a window
the drifting states make a Gaussian process, whose covariance is linear in their variances. Those
are found by MacKay's fixed-point updates of the marginal likelihood, and w0 by generalised least
squares with a prior variance of its own for each weight. What explains nothing shrinks away, which
is why one recipe serves logs of any rate and width. Every window has its own scale (a Student-t
process), so rough ground does not outvote the rest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from projects.columns import Floats
from workers.torque.ensemble.features import LEVEL, RIPPLE, SLOPE, mean_step
from workers.torque.ensemble.kalman import MOST_STATES, SPANS, KalmanFilter
from workers.torque.estimator import Tick, quiet

WINDOW_ROWS = 128
WINDOWS_FOR_VARIANCES = 40
ROUNDS = 4
# Each round moves the variances further from their first guess, and a short history would overfit.
_ROWS_PER_ROUND = 250
# The first guess at each variance counts as this many observations of it.
_PRIOR_WEIGHT = 0.1
# First guesses, as shares of the variance of one row's change in z.
_GUESSES = {LEVEL: 0.2, RIPPLE: 0.01, SLOPE: 0.05}  # the last is for all slopes together
_NOISE_GUESS, _W0_GUESS = 0.2, 0.02


@dataclass
class _StateGroup:
    """States that share an age and a span, one for each of some columns of the design."""

    age: int
    span: float
    columns: slice
    guess: float
    variances: Floats


class _Windows:
    """Some windows of the history, stacked."""

    def __init__(
        self,
        rows: NDArray[np.intp],
        design: Floats,
        ages: Floats,
        z: Floats,
        groups: list[_StateGroup],
    ) -> None:
        self.z, self.design, self.groups = z[rows], design[rows], groups
        # Single precision doubles the speed of the products, which are most of the work.
        self.single = self.design.astype(np.float32)
        within = (ages[rows] - ages[rows[:, :1]]).astype(np.float32)
        # Windows without a break age alike, and share their kernels.
        self.kernels = []
        for age in sorted({group.age for group in groups}):
            seen: dict[bytes, int] = {}
            like = [seen.setdefault(each.tobytes(), n) for n, each in enumerate(within[:, :, age])]
            distinct = within[list(seen.values()), :, age]
            apart = np.abs(distinct[:, :, None] - distinct[:, None, :])
            places = np.searchsorted(list(seen.values()), like) if len(seen) > 1 else slice(None)
            spans = [np.float32(group.span) for group in groups if group.age == age]
            self.kernels += [np.exp(-np.minimum(apart / span, 30))[places] for span in spans]

    def whitening(self, noise: float) -> Floats:
        """The inverse of the Cholesky factor of each window's covariance."""
        single = np.zeros((*self.z.shape, self.z.shape[1]), np.float32)
        # The slowest level is far larger than the rest, so the levels are summed apart.
        levels = np.zeros(self.kernels[0].shape)
        for group, kernel in zip(self.groups, self.kernels, strict=True):
            if group.age == LEVEL:
                levels += kernel * np.float32(group.variances[0])
            elif len(group.variances):
                h = self.single[:, :, group.columns]
                products = (h * group.variances.astype(np.float32)) @ h.mT
                single += np.multiply(products, kernel, out=products)
        total = levels + single
        for K in total:
            K.flat[:: len(K) + 1] += noise + 2e-6 * K.diagonal().max()
            root, failed = lapack.dpotrf(K.T, lower=True)
            if failed:  # rounding has left it indefinite
                root = np.diag(np.sqrt(K.diagonal()))
            K[:] = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        return total

    def residuals(self, whitening: Floats, w0: Floats) -> tuple[Floats, Floats]:
        """K⁻¹(z − Φw0) of each window, and the weight that its scale earns it."""
        white = np.matvec(whitening, self.z - self.design @ w0)
        return np.vecmat(white, whitening), (white.shape[1] + 4) / (np.vecdot(white, white) + 4)

    def normal_equations(self, whitening: Floats, weights: Floats, effects: slice) -> Floats:
        """ΦᵀK⁻¹Φ, with ΦᵀK⁻¹z as one more column."""
        z = self.z[:, :, None].astype(np.float32)
        weighted = (whitening * np.sqrt(weights)[:, None, None]).astype(np.float32)
        white = weighted @ np.concatenate([self.single[:, :, effects], z], axis=2)
        # Summed in double precision, since the columns are close to dependent.
        table = white.reshape(-1, white.shape[2]).astype(float)
        return (table.T @ table)[:-1]

    def update_variances(self, whitening: Floats, alpha: Floats, weights: Floats) -> float:
        """Move the groups' variances, and return the factor by which the noise should move."""
        alpha = (alpha * np.sqrt(weights)[:, None]).astype(np.float32)
        precisions = (single := whitening.astype(np.float32)).mT @ single
        for group, kernel in zip(self.groups, self.kernels, strict=True):
            h, v = self.single[:, :, group.columns], group.variances
            projected = h * alpha[:, :, None]
            observed = np.einsum("wrc,wrc->c", kernel @ projected, projected)
            expected = np.einsum("wrc,wrc->c", (precisions * kernel) @ h, h)
            if group.age == RIPPLE:  # a harmonic's cosine and sine are one wave
                observed, expected = (x + np.roll(x, len(x) // 2) for x in (observed, expected))
            moved = (v * v * np.maximum(observed, 0) + _PRIOR_WEIGHT * group.guess) / (
                v * np.maximum(expected, 0) + _PRIOR_WEIGHT
            )
            group.variances = np.clip(moved, v / 10, v * 10)
        return float(np.sum(alpha * alpha) / np.einsum("wrr->", precisions))


def fit_filter(
    design: Floats, ageing: Floats, z: Floats, ripple_columns: int, tick: Tick = quiet
) -> KalmanFilter:
    """`z` is standardised. `design` has a constant, the ripple's columns, then the effects."""
    effects, ages = slice(1 + ripple_columns, design.shape[1]), np.cumsum(ageing, axis=0)
    step = 1.5 * mean_step(z) ** 2 + 1e-6  # variance of one row's change
    groups, noise = _first_guess(step, effects), _NOISE_GUESS * step
    size = min(WINDOW_ROWS, len(z))
    every = np.linspace(0, len(z) - size, -(-len(z) // size)).astype(int)[:, None] + np.arange(size)
    some = np.unique(np.linspace(0, len(every) - 1, WINDOWS_FOR_VARIANCES).round().astype(int))
    windows, weights = _Windows(every[some], design, ages, z, groups), np.ones(len(some))
    w0, w0_variance = np.zeros((2, design.shape[1]))
    prior = np.full(len(w0[effects]), _W0_GUESS * step)
    rounds = min(ROUNDS, 1 + len(z) // _ROWS_PER_ROUND)
    for done in range(rounds):
        tick(done / (rounds + 1))
        whitening = windows.whitening(noise)
        equations = windows.normal_equations(whitening, weights, effects)
        w0[effects], w0_variance[effects], prior = _solve(equations, prior, step)
        alpha, weights = windows.residuals(whitening, w0)
        noise *= windows.update_variances(whitening, alpha, weights)
        noise = max(noise, 1e-3 * step)
    if len(every) > len(some) and len(prior):
        equations = np.zeros(equations.shape)
        for rows in np.array_split(every, -(-len(every) // WINDOWS_FOR_VARIANCES)):
            windows = _Windows(rows, design, ages, z, groups)
            whitening = windows.whitening(noise)
            weights = windows.residuals(whitening, w0)[1]
            equations += windows.normal_equations(whitening, weights, effects)
        w0[effects], w0_variance[effects], prior = _solve(equations, prior, step)
    # What the history leaves in doubt about w0, the slowest slopes go on learning.
    groups[-1].variances += w0_variance[effects]
    return _strongest(groups, w0, noise, np.mean(design * design, axis=0))


def _first_guess(step: float, effects: slice) -> list[_StateGroup]:
    columns = {LEVEL: slice(0, 1), RIPPLE: slice(1, effects.start), SLOPE: effects}
    shares = _GUESSES | {SLOPE: _GUESSES[SLOPE] / max(effects.stop - effects.start, 1)}
    groups = []
    for age, spans in SPANS.items():
        for span in spans:
            guess = 1.0 if (age, span) == (LEVEL, spans[-1]) else shares[age] * step
            count = columns[age].stop - columns[age].start
            groups.append(_StateGroup(age, span, columns[age], guess, np.full(count, guess)))
    return groups


def _solve(equations: Floats, prior: Floats, step: float) -> tuple[Floats, Floats, Floats]:
    """w0, its variances, and the prior variances that these suggest (two rounds of EM)."""
    for _ in range(2):
        scale = np.sqrt(np.outer(prior, prior))
        covariance = scale * np.linalg.inv(equations[:, :-1] * scale + np.eye(len(prior)))
        w0, w0_variance = covariance @ equations[:, -1], np.abs(covariance.diagonal())
        # A little of the others' size keeps a weight from being pruned for good.
        prior = 0.9 * (w0 * w0 + w0_variance) + 0.01 * (w0 @ w0) / max(len(w0), 1) + 1e-9 * step
    return w0, w0_variance, prior


def _strongest(groups: list[_StateGroup], w0: Floats, noise: float, power: Floats) -> KalmanFilter:
    """A filter with the states that move torque most."""
    counts = [len(group.variances) for group in groups]
    columns = np.concatenate([np.arange(len(w0))[group.columns] for group in groups])
    ages = np.repeat([group.age for group in groups], counts)
    spans = np.repeat([group.span for group in groups], counts)
    variances = np.concatenate([group.variances for group in groups])
    strength = np.where(ages == LEVEL, np.inf, variances * power[columns])
    kept = np.sort(np.argsort(-strength, kind="stable")[:MOST_STATES])
    return KalmanFilter(w0, noise, columns[kept], ages[kept], spans[kept], variances[kept])
