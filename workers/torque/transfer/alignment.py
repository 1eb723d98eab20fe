"""Making a tunnel's columns look like a source's, where sensors are missing or recalibrated."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows

_TAIL = 0.005
# A level that is this share beyond all of the source's is taken for a change of scale.
_BEYOND = 0.25
# Keeps a stand-in from leaning on small differences between sensors that nearly agree.
_RIDGE = 0.1


@storable("Summary")
@dataclass(frozen=True)
class Summary:
    """Of each input and then of torque, to three digits. It is all that is kept of their levels."""

    low: Floats
    median: Floats
    high: Floats
    spread: Floats
    correlations: Floats  # among the inputs

    @classmethod
    def of(cls, rows: Rows) -> Self:
        table = np.column_stack([rows.X, rows.y])
        low, median, high = np.quantile(table, [_TAIL, 0.5, 1 - _TAIL], axis=0)
        table = np.clip(table, low, high)
        spread = table.std(axis=0) + 1e-3 * np.abs(median) + 1e-9
        scores = ((table - table.mean(axis=0)) / spread)[:, :-1]
        low, median, high, spread = (significant(each, 3) for each in (low, median, high, spread))
        return cls(low, median, high, spread, (scores.T @ scores / len(scores)).round(3))

    def factors(self, levels: Floats, places: NDArray[np.intp]) -> Floats:
        """What brings these levels into the source's range: 1 where they are there already."""
        low, median, high = self.low[places], self.median[places], self.high[places]
        within = (low - _BEYOND * np.abs(low) <= levels) & (levels <= high + _BEYOND * np.abs(high))
        # A signed reading, such as the roll, leaves its range with no change of scale.
        scalable = ~within & (levels * median > 0) & (low * high >= 0)
        return np.divide(median, levels, out=np.ones(len(levels)), where=scalable)


@storable("Alignment")
@dataclass(frozen=True)
class Alignment:
    """An affine map from the tunnel's columns to the source's inputs, and a factor on torque."""

    shared: list[str]  # the columns that it reads
    missing: list[str]
    rescaled: list[str]
    matrix: Floats  # (shared, the source's inputs)
    offset: Floats
    torque_factor: float

    @classmethod
    def of(cls, inputs: list[str], summary: Summary, shared: list[str], known: Rows) -> Self:
        """`known` are the latest rows of the shared columns. There may be none.

        A missing input is stood in for by its regression on the others in the source.
        """
        places = np.array([inputs.index(name) for name in shared], np.intp)
        factors = np.ones(len(places) + 1)
        if len(known):
            levels = np.median(np.column_stack([known.X, known.y]), axis=0)
            factors = summary.factors(levels, np.append(places, len(inputs)))
        median, spread, correlations = (
            summary.median[:-1],
            summary.spread[:-1],
            summary.correlations,
        )
        among = correlations[np.ix_(places, places)] + _RIDGE * np.eye(len(places))
        slopes = np.linalg.lstsq(among, correlations[places])[0] * spread / spread[places, None]
        slopes[:, places] = np.eye(len(places))
        return cls(
            shared,
            [name for name in inputs if name not in shared],
            [name for name, f in zip([*shared, "torque"], factors, strict=True) if f != 1],
            factors[:-1, None] * slopes,
            median - median[places] @ slopes,
            float(factors[-1]),
        )

    def inputs(self, X: Floats) -> Floats:
        return X @ self.matrix + self.offset

    def rows(self, rows: Rows) -> Rows:
        return Rows(self.inputs(rows.X), rows.y * self.torque_factor, rows.time)


def significant(values: Floats, digits: int) -> Floats:
    rounded = [float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()]
    return np.reshape(rounded, np.shape(values))
