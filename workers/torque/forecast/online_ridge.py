"""Online weights for a few corrections to an estimate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from projects.columns import Floats
from workers.ml.packing import storable

MEMORY_ROWS = 250
RIDGE = 100.0


@storable("Blend", gram="products", moment="matches")
@dataclass(frozen=True)
class OnlineRidge:
    """A robust ridge regression with forgetting. With no evidence, every weight is zero.

    Corrections and errors are given in units of the usual error.
    """

    gram: Floats
    moment: Floats

    @classmethod
    def start(cls, corrections: int) -> Self:
        return cls(np.zeros((corrections, corrections)), np.zeros(corrections))

    @property
    def weights(self) -> Floats:
        ridge = RIDGE * np.eye(len(self.moment))
        return np.asarray(np.linalg.solve(self.gram + ridge, self.moment), float)

    def after(self, corrections: Floats, errors: Floats) -> Self:
        """`errors` are those of the estimate without any correction."""
        # Reweighting by the error left over makes this a fit of absolute error.
        left = np.maximum(np.abs(errors - corrections @ self.weights), 1)
        weighted = corrections.T / (left * (1 + np.mean(corrections**2, axis=1) / 30))
        kept = np.exp(-len(errors) / MEMORY_ROWS)
        return type(self)(
            kept * self.gram + weighted @ corrections, kept * self.moment + weighted @ errors
        )
