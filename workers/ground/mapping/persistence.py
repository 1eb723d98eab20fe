"""How long each class of ground lasts, and what it gives way to.

Ground lasts for a distance, however many samples were logged in it. Distances are counted in
spacings: a spacing is the drive's mean advance from one sample to the next.
"""

from dataclasses import dataclass

import numpy as np

from projects.columns import Floats
from workers.ground.arrays import Array, Ints
from workers.ml.packing import storable

_LAGS = (1, 2, 3, 4, 6, 8, 11, 16, 22, 30, 42, 60, 85, 120, 170, 256)
_USUAL_RUN = 30  # spacings, until a tunnel shows otherwise
_PRIOR_RUNS = 3


@storable("Persistence", spacing="pace")
@dataclass(frozen=True)
class Persistence:
    spacing: float  # m, or NaN where the log has no chainage
    run: float  # the mean length of a run of one class
    shares: Array
    table: Array  # (lags, from, to)

    @classmethod
    def fit(cls, labels: Ints, chainage: Floats, classes: int) -> Persistence:
        """Counts are eased towards runs of the mean length that end in a neighbouring class."""
        spacing, known = _spacing(chainage), labels[labels >= 0]
        places = along(chainage, spacing)[labels >= 0]
        span = np.diff(places).clip(max=_LAGS[-1]).sum()
        run = max(float((span + _USUAL_RUN) / (np.count_nonzero(np.diff(known)) + 2)), 1.0)
        counts = np.bincount(known, minlength=classes) + run / 2
        shares = counts / counts.sum()
        apart = np.abs(np.subtract.outer(range(classes), range(classes)))
        onward = _rows(np.where(apart, 0.3**apart * np.sqrt(shares), 1e-12))
        step = (1 - 1 / run) * np.eye(classes) + onward / run
        table = []
        for lag in _LAGS:
            later = np.minimum(places.searchsorted(places + lag - 0.5), len(known) - 1)
            pairs = (known * classes + known[later])[np.abs(places[later] - places - lag) < lag / 2]
            seen = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
            table.append(_rows(seen + _PRIOR_RUNS * run * np.linalg.matrix_power(step, lag)))
        return cls(spacing, run, shares, np.array(table))

    def after(self, labels: Ints, lags: Array) -> Array:
        """The chance of each class so many spacings after each label."""
        return self.table[_nearest(lags), labels]

    def lasting(self, lags: Array) -> Array:
        """How much of any class is left so many spacings on, beyond what chance would give."""
        same, chance = self.table.diagonal(axis1=1, axis2=2) @ self.shares, (self.shares**2).sum()
        return ((same - chance) / (1 - chance)).clip(0, 1)[_nearest(lags)]


def spacings(metres: Floats, spacing: float) -> Floats:
    """A step whose chainage is missing, or has not been updated, counts as one spacing."""
    steps = np.abs(metres) / spacing
    return np.where(steps > 0, steps, 1)


def along(chainage: Floats, spacing: float) -> Floats:
    """How many spacings the drive has come at each sample, whichever way its chainage runs."""
    return spacings(np.diff(chainage, prepend=np.nan), spacing).cumsum()


def _spacing(chainage: Floats) -> float:
    """The longest steps are cut short, since they are gaps in the log."""
    steps = np.abs(np.diff(chainage))
    steps = steps[~np.isnan(steps)]
    if not steps.any():
        return np.nan
    return float(steps.clip(max=np.quantile(steps[steps > 0], 0.99, method="lower")).mean())


def _nearest(lags: Array) -> Ints:
    return np.interp(lags, _LAGS, range(len(_LAGS))).round().astype(int)


def _rows(table: Array) -> Array:
    return table / table.sum(axis=1, keepdims=True)
