"""The recent errors of several estimates, and the weights that these earn them in an average."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from projects.columns import Floats
from workers.ml.packing import storable

MEMORY_ROWS = 100
# A member with a tenth more error than another gets about half its weight.
WEIGHT_EXPONENT = 7
# One false reading or leap counts as at most this many of the first member's usual errors.
_ERROR_CAP = 15.0


@storable("Losses")
@dataclass(frozen=True)
class Losses:
    sums: Floats  # each member's absolute errors, summed with forgetting
    rows: float  # counted with the same forgetting

    @classmethod
    def of(cls, sizes: Floats) -> Self:
        """From the absolute errors of a backtest, shaped (members, rows)."""
        capped = np.minimum(sizes, _ERROR_CAP * np.quantile(sizes, 0.75))
        return cls(_discounted_sum(capped), _discounted_sum(np.ones(sizes.shape[1])))

    @property
    def usual(self) -> Floats:
        return self.sums / self.rows + 1e-12

    def weights(self, priors: Floats) -> Floats:
        weights = np.maximum(self.usual.min() / self.usual, 1e-9) ** WEIGHT_EXPONENT * priors
        return weights / weights.sum()

    def after(self, sizes: Floats, least_cap: float) -> Self:
        """`least_cap` lets the losses grow again after a stretch with no error."""
        capped = np.minimum(sizes, _ERROR_CAP * self.usual[0] + least_cap)
        kept = np.exp(-sizes.shape[1] / MEMORY_ROWS)
        rows = kept * self.rows + _discounted_sum(np.ones(sizes.shape[1]))
        return type(self)(kept * self.sums + _discounted_sum(capped), rows)


def _discounted_sum(values: Floats) -> Any:
    """The sum along the rows, in which older ones count for less."""
    return values @ np.exp(np.arange(1 - values.shape[-1], 1) / MEMORY_ROWS)
