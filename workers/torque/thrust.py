"""How thrust follows a change of penetration in the same ground: F'/F = (p'/p)^c, 0 < c ≤ 1."""

from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from projects.columns import Mask
from workers.torque.data.segments import Segments
from workers.torque.scores import mae

# A disc's normal force grows about as this power of penetration. A short log stays near it.
_USUAL_EXPONENT = 0.3
_EXPONENTS = np.arange(1, 51) / 50
_FEWEST_SCORED = 20


class Score(TypedDict):
    """Over `rows` changes of setting, each predicted from what was logged before it."""

    mae: float
    naive_mae: float  # thrust stays as it is
    rows: int


class Response(NamedTuple):
    exponent: float
    score: Score | None


def response(
    segments: Segments,
    before: NDArray[np.intp],
    after: NDArray[np.intp],
    training: Mask,
    tested: NDArray[np.intp],
) -> Response:
    """From pairs of segments, in order of the later."""
    penetration = segments.speed / segments.rpm
    ratio, start = penetration[after] / penetration[before], segments.thrust[before]
    measured = segments.thrust[after]
    read = (start > 0) & (measured > 0)
    training, tested = training & read, tested[read[tested]]
    moves = np.log(measured[training] / start[training])
    losses = np.abs(np.log(ratio[training, None]) * _EXPONENTS - moves[:, None])
    prior = (_EXPONENTS - _USUAL_EXPONENT) ** 2
    fits = _EXPONENTS[np.vstack([prior, losses]).cumsum(axis=0).argmin(axis=1)]
    if len(tested) < _FEWEST_SCORED:
        return Response(float(fits[-1]), None)
    known = fits[after[training].searchsorted(before[tested], "right")]
    predicted, measured = start[tested] * ratio[tested] ** known, measured[tested]
    score = Score(
        mae=mae(measured, predicted), naive_mae=mae(measured, start[tested]), rows=len(tested)
    )
    return Response(float(fits[-1]), score)
