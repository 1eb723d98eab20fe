"""Lasting jumps of a chainage or a ring counter, and what an editor has said of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats, Mask


class Jump(NamedTuple):
    """Between two positions, `column` went from `before` to `after`, and not by boring."""

    column: str
    start: float
    end: float
    before: float
    after: float
    counted: bool  # as bored
    confirmed: bool


class Verdict(NamedTuple):
    """An editor's word on the jumps that end between two positions."""

    start: float
    end: float
    bored: bool


def ruled(
    jumps: Mask, notable: Mask, ends: Floats, verdicts: Sequence[Verdict]
) -> tuple[Mask, Mask]:
    """Which steps are not bored, and which of them all an editor has spoken of.

    Only a `notable` step can be ruled on, since a word may cover a range.
    """
    jumps, confirmed = jumps.copy(), np.zeros(len(jumps), bool)
    for verdict in verdicts:
        meant = notable & (ends >= verdict.start) & (ends <= verdict.end)
        jumps[meant], confirmed[meant] = not verdict.bored, True
    return jumps, confirmed


def excursions(values: Floats, leaps: NDArray[np.intp], reach: Floats, slack: float) -> Mask:
    """The values between a leap and the next, where that one leads back.

    `leaps` index the steps between values, and `reach` is how far each step may go forward.
    """
    found, reached = np.zeros(len(values), bool), np.r_[0, reach.cumsum()]
    taken = -1
    for out, back in zip(leaps.tolist(), leaps[1:].tolist(), strict=False):
        net = values[back + 1] - values[out]
        least = min(abs(values[at + 1] - values[at]) for at in (out, back))
        # A leap forward across a gap may be the real advance, with a re-base after it.
        since = out + 1 if values[out + 1] > values[out] else out
        most = min(slack + reached[back + 1] - reached[since], least / 2)
        if out != taken and -slack <= net <= most:
            found[out + 1 : back + 1], taken = True, back
    return found
