"""The ordinal linear model: one score for how weak the ground is, cut halfway between classes.

Trees are flat beyond the readings that they were trained on. A linear score goes on rising, and so
reaches classes that lie further along the scale than any that was mapped.
"""

import numpy as np

from workers.ground.arrays import Array, Ints
from workers.ground.classifiers.fitted import LinearScores

SPREAD = 0.7  # of the score about the true class, in classes, before calibration
# On standardised features, with weights that add up to 1. Tuning it on a drive makes it worse.
_PENALTY = 1.5


def fit(x: Array, ranks: Ints, weights: Array, classes: int) -> LinearScores:
    """`ranks` is each row's place on a scale of so many classes, not all of which need occur."""
    from sklearn.linear_model import Ridge

    x, shares = x.astype(float), weights / weights.sum()
    spreads = np.sqrt(shares @ (x - shares @ x) ** 2) + 1e-3
    slopes = Ridge(_PENALTY).fit(x / spreads, ranks, shares).coef_ / spreads
    # A regression shrinks towards the mean, and would never name the classes at either end.
    slopes *= ranks.std() / max((x @ slopes).std(), 1e-9)
    intercept, scale = ranks.mean() - (x @ slopes).mean(), np.arange(classes)
    # The logits are -(score - rank)² / 2σ², less the term that all classes share.
    return LinearScores(
        np.outer(slopes, scale) / SPREAD**2, (intercept * scale - scale**2 / 2) / SPREAD**2
    )
