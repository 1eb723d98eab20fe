"""90 % intervals that stay calibrated while the ground changes.

A half-width is the product of three things: how error grows with the rows since the last known
one, the size of the latest errors, and a quantile of recent errors measured in those two. The
quantile's level moves after every hit and miss (adaptive conformal inference, Gibbs and Candès
2021), which pulls the long-run coverage to 90 % whatever the drift.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from projects.columns import Floats
from workers.ml.packing import storable

COVERAGE = 0.9
KEPT_SCORES = 500
LEVEL_STEP = 0.004
# One false reading counts as at most this many usual errors.
_ERROR_CAP = 30.0
FURTHEST_GROWTH = 300  # rows


@storable("Calibration")
@dataclass(frozen=True)
class Calibration:
    """`quick` and `slow` are running means of error over growth; `scores` are past errors."""

    quick: float
    slow: float
    level: float
    scores: Floats

    @classmethod
    def of(cls, errors: Floats, growth: Floats, batch_rows: int) -> Self:
        """Start from the errors of a backtest on the history."""
        sizes = np.abs(errors) / growth
        typical = float(np.mean(np.minimum(sizes, _ERROR_CAP * np.quantile(sizes, 0.75))))
        # Two scores of a normal error, so that the very first batch has an interval.
        calibration = cls(typical, typical, COVERAGE, np.array([1.0, 2.2]))
        for start in range(0, len(errors), batch_rows):
            batch = slice(start, start + batch_rows)
            calibration = calibration.after(errors[batch], growth[batch])
        return cls(calibration.quick, calibration.slow, COVERAGE, calibration.scores)

    @classmethod
    def by_batch(cls, errors: Floats, exponent: float, batch_rows: int) -> Self:
        """From a backtest in batches, whose errors grow by this exponent."""
        ahead = np.arange(len(errors)) % batch_rows + 1.0
        return cls.of(errors, ahead**exponent, batch_rows)

    @property
    def scale(self) -> float:
        return max(0.6 * self.quick + 0.4 * self.slow, 1e-9)

    def half_width(self, growth: Floats) -> Floats:
        ranked = np.sort(self.scores)
        rank = int(np.clip(np.ceil(self.level * (len(ranked) + 1)), 1, len(ranked)))
        return ranked[rank - 1] * self.scale * growth

    def after(self, errors: Floats, growth: Floats) -> Self:
        misses = np.abs(errors) > self.half_width(growth)
        level = self.level + LEVEL_STEP * np.sum(misses - (1 - COVERAGE))
        sizes = np.minimum(np.abs(errors) / growth, _ERROR_CAP * self.scale)
        quick, slow = (
            mean + (1 - np.exp(-len(sizes) / memory)) * (sizes.mean() - mean)
            for mean, memory in ((self.quick, 20), (self.slow, 300))
        )
        scores = np.append(self.scores, sizes / self.scale)[-KEPT_SCORES:]
        return type(self)(float(quick), float(slow), float(np.clip(level, 0.5, 1.0)), scores)


def growth_exponent(errors: Floats, batch_rows: int) -> float:
    """Error grows as this power of the rows since the last known one, going by a backtest."""
    ahead = np.log(np.arange(len(errors)) % batch_rows + 1)
    sizes = np.log(np.abs(errors) + 0.1 * np.median(np.abs(errors)) + 1e-9)
    ahead -= ahead.mean()
    # Shrunk towards a usual exponent, which is all there is to go on with batches of one row.
    return float(np.clip((ahead @ sizes + 20 * 0.25) / (ahead @ ahead + 20), 0.05, 1))


def error_growth(exponent: float, batch_rows: int) -> Floats:
    return np.arange(1.0, max(batch_rows, FURTHEST_GROWTH) + 1) ** exponent
