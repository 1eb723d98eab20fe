"""Evens out the classes of a training fold (the paper, section 2.4)."""

from typing import Literal

import numpy as np

from workers.ground.arrays import Array, Ints

Balance = Literal["smote", "weights", "none"]
_NEIGHBOURS = 5


def balanced(
    x: Array, y: Ints, how: Balance, rows_per_class: int, seed: int
) -> tuple[Array, Ints, Array]:
    """Rows, their classes and their weights. Every class from 0 up must occur in `y`.

    A class with more than `rows_per_class` is thinned evenly along the drive, which loses little
    since neighbours are alike. Weights make up what is still uneven, as for a class of one row.
    """
    counts = np.bincount(y)
    size = min(counts.max(), rows_per_class)
    kept = np.concatenate(
        [
            np.flatnonzero(y == k)[np.linspace(0, count - 1, min(count, size)).astype(int)]
            for k, count in enumerate(counts)
        ]
    )
    x, y = x[kept], y[kept]
    if how == "smote":
        from imblearn.over_sampling import SMOTE

        for k in np.flatnonzero((counts > 1) & (counts < size)):
            neighbours = min(_NEIGHBOURS, int(counts[k]) - 1)
            smote = SMOTE(sampling_strategy={k: size}, k_neighbors=neighbours, random_state=seed)
            x, y = smote.fit_resample(x, y)
    weights = ((counts if how == "none" else 1) / np.bincount(y))[y]
    return x, y, weights / weights.mean()
