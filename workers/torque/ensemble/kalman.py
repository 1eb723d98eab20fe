"""A Kalman filter for torque as a lasting part w0 and a part that drifts with the ground.

    z_t = φ_t·w0 + Σ_j φ_t[column j] v_tj + noise

This is the paper's w = w0 + v with v as a state. Each v_j fades towards zero over its own span
(an Ornstein-Uhlenbeck process), so the filter needs neither a fresh window nor a choice of μ.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.ensemble.features import LEVEL, RIPPLE, SLOPE

# Spans in rows. The level's states come first in a filter, in this order.
SPANS = {LEVEL: (1.5, 6.0, 40.0, 1500.0), RIPPLE: (25.0, 150.0), SLOPE: (60.0, 1500.0)}
MOST_STATES = 80
# An error of over four standard deviations is mostly a step in this state, and partly noise.
_OUTLIER = 16.0
# Errors are reported up to this many variances, so one false reading is soon forgotten.
_ERROR_CAP = 400.0
_STEPPING_STATE, _STEP_SHARE = 2, 0.8
# In rough ground the noise, the level and the ripple all vary more, while the weights drift as
# before. Their variances follow this power of the volatility, which is taken within these bounds.
ADAPTATION, _LOWEST, _HIGHEST = 0.7, 0.02, 30.0


@storable("Belief", volatility="roughness")
@dataclass(frozen=True)
class Posterior:
    mean: Floats
    covariance: Floats  # its upper triangle, which halves the stored state
    # Recent squared error over what the fitted variances lead one to expect.
    volatility: float = 1.0


@storable("Tracker")
@dataclass(frozen=True)
class KalmanFilter:
    w0: Floats  # by column of the design
    noise: float
    # By state:
    columns: NDArray[np.intp]
    ages: NDArray[np.intp]
    spans: Floats
    variances: Floats

    def prior(self) -> Posterior:
        return Posterior(np.zeros(len(self.spans)), np.diag(self.variances)[self._upper()])

    def update(
        self, posterior: Posterior, design: Floats, ageing: Floats, z: Floats
    ) -> tuple[Posterior, Floats, Floats]:
        """The posterior after these rows, its mean after each, and each row's one-step error."""
        upper = self._upper()
        # The mean is one more row of the covariance, so that each step moves both at once.
        both = np.empty((len(upper) + 1, len(upper)))
        P, mean, volatility = both[:-1], both[-1], posterior.volatility
        P[upper] = P.T[upper] = posterior.covariance
        mean[:] = posterior.mean
        diagonal, change = P.reshape(-1)[:: len(P) + 1], np.empty(both.shape)
        usual, broken = self._transition(np.ones(3)), (ageing.max(axis=1) > 1).tolist()
        means, errors = np.empty((len(z), len(mean))), np.empty(len(z))
        targets, product = (z - design @ self.w0).tolist(), np.empty(len(both))
        gain, left, right = product[:-1], product[:, None], product[None, :-1]
        for row, h in enumerate(design.take(self.columns, axis=1)):
            kept, steady, volatile = self._transition(ageing[row]) if broken[row] else usual
            scale = min(max(volatility, _LOWEST), _HIGHEST) ** ADAPTATION
            both *= kept
            diagonal += steady + scale * volatile
            both.dot(h, product)
            variance = max(float(gain.dot(h)), 0) + scale * self.noise
            error = targets[row] - product.item(-1)
            score = error * error * scale / (variance * volatility)
            errors[row] = error if score < _ERROR_CAP else error * (_ERROR_CAP / score) ** 0.5
            if score > _OUTLIER:
                extra = variance * (score / _OUTLIER - 1)
                variance += extra
                diagonal[_STEPPING_STATE] += _STEP_SHARE * extra
                gain[_STEPPING_STATE] += _STEP_SHARE * extra
            volatility = max(volatility * (1 + 0.03 * (min(score, _OUTLIER) - 1)), 1e-3)
            product[-1] = -error
            product *= variance**-0.5
            both -= left.dot(right, change)
            means[row] = mean
        return Posterior(mean.copy(), P[upper], volatility), means, errors

    def components(self, means: Floats, design: Floats, aged: Floats) -> Floats:
        """What z is made of, some rows after the means were known.

        The columns are w0's part, each of the level's states, the ripple and the slopes.
        """
        each = design[:, self.columns] * means * np.exp(-aged[:, self.ages] / self.spans)
        grouped = each @ (self.ages[:, None] == (RIPPLE, SLOPE))
        return np.column_stack([design @ self.w0, each[:, : len(SPANS[LEVEL])], grouped])

    def _transition(self, ageing: Floats) -> tuple[Floats, Floats, Floats]:
        """What is kept of each pair and each state, and the new variance of slopes and the rest."""
        kept = np.exp(-ageing[self.ages] / self.spans)
        renewed, slopes = self.variances * (1 - kept * kept), self.ages == SLOPE
        return np.append(kept, 1)[:, None] * kept, renewed * slopes, renewed * ~slopes

    def _upper(self) -> NDArray[np.bool_]:
        order = np.arange(len(self.spans))
        return order[:, None] <= order
