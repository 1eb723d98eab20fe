"""How long each class of ground lasts, and what it gives way to."""

from dataclasses import dataclass

import numpy as np

from workers.ground.arrays import Array, Ints
from workers.packing import storable

_LAGS = (1, 2, 3, 4, 6, 8, 11, 16, 22, 30, 42, 60, 85, 120, 170, 256)
_USUAL_RUN = 30  # samples, until a tunnel shows otherwise
_PRIOR_RUNS = 3


@storable
@dataclass(frozen=True)
class Persistence:
    shares: Array
    table: Array  # (lags, from, to)

    @classmethod
    def fit(cls, labels: Ints, classes: int) -> "Persistence":
        """Counts are eased towards runs of the mean length that end in a neighbouring class."""
        known = labels[labels >= 0]
        run = (len(known) + _USUAL_RUN) / (np.count_nonzero(np.diff(known)) + 2)
        counts = np.bincount(known, minlength=classes) + run / 2
        shares = counts / counts.sum()
        apart = np.abs(np.subtract.outer(range(classes), range(classes)))
        onward = _rows(np.where(apart, 0.3**apart * np.sqrt(shares), 1e-12))
        step = (1 - 1 / run) * np.eye(classes) + onward / run
        table = []
        for lag in _LAGS:
            earlier, later = labels[:-lag], labels[lag:]
            pairs = (earlier * classes + later)[(earlier >= 0) & (later >= 0)]
            seen = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
            table.append(_rows(seen + _PRIOR_RUNS * run * np.linalg.matrix_power(step, lag)))
        return cls(shares, np.array(table))

    def after(self, labels: Ints, lags: Ints) -> Array:
        """The chance of each class so many samples after each label."""
        return self.table[_nearest(lags), labels]

    def lasting(self, lags: Ints) -> Array:
        """How much of any class is left so many samples on, beyond what chance would give."""
        same, chance = self.table.diagonal(axis1=1, axis2=2) @ self.shares, (self.shares**2).sum()
        return ((same - chance) / (1 - chance)).clip(0, 1)[_nearest(lags)]


def _nearest(lags: Ints) -> Ints:
    return np.interp(lags, _LAGS, range(len(_LAGS))).round().astype(int)


def _rows(table: Array) -> Array:
    return table / table.sum(axis=1, keepdims=True)
