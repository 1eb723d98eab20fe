"""Evens out the classes of a training fold (the paper, section 2.4)."""

from typing import Literal

import numpy as np

from workers.ground.arrays import Array, Ints

Balance = Literal["smote", "weights", "none"]
_NEIGHBOURS, _WEIGHT_SCALE = 5, 1e-9


def by_run(y: Ints) -> Array:
    """A long run of one class is less evidence than as many samples from separate runs."""
    run = np.cumsum(np.diff(y, prepend=y[:1]) != 0)
    return np.bincount(run)[run] ** -0.9


def balanced(
    x: Array, y: Ints, weights: Array, how: Balance, rows_per_class: int, seed: int
) -> tuple[Array, Ints, Array]:
    """Rows, their classes and their weights. Every class from 0 up must occur in `y`.

    A class with more than `rows_per_class` is thinned along the drive, which loses little since
    neighbours are alike. Weights make up what is still uneven, as for a class of one row.
    """
    counts = np.bincount(y)
    size = min(int(counts.max()), rows_per_class)
    weights = weights * (counts / np.bincount(y, weights))[y]
    for k in np.flatnonzero(counts > size):
        passed = np.floor(weights[y == k].cumsum() * size / counts[k] + 0.5)
        weights[y == k] = np.diff(passed, prepend=0)
    x, y, weights = x[weights > 0], y[weights > 0], weights[weights > 0]
    if how == "smote":
        from imblearn.over_sampling import SMOTE

        # The weight is interpolated as one more column, too small to decide who is a neighbour.
        table = np.c_[x, _WEIGHT_SCALE * weights]
        for k in np.flatnonzero((counts > 1) & (counts < size)):
            neighbours = min(_NEIGHBOURS, int(counts[k]) - 1)
            smote = SMOTE(sampling_strategy={k: size}, k_neighbors=neighbours, random_state=seed)
            table, y = smote.fit_resample(table, y)
        x, weights = table[:, :-1].astype(x.dtype), table[:, -1] / _WEIGHT_SCALE
    weights = weights * ((counts if how == "none" else 1) / np.bincount(y, weights))[y]
    return x, y, weights / weights.mean()
