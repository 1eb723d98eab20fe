"""Where the ground's resistance changes for good: Page's cumulative-sum test, up and down."""

from typing import NamedTuple

import numpy as np

from projects.columns import Floats

# In natural logarithms of the resistance. A departure counts by what it has over the allowance.
_ALLOWANCE, _THRESHOLD = 0.06, 1.2
# So that one or two odd rings neither make a zone nor move its level.
_MOST_DEPARTURE = 0.45


class Change(NamedTuple):
    began: int
    seen: int  # where the test passed its threshold


def changes(levels: Floats) -> list[Change]:
    found: list[Change] = []
    values: list[float] = levels.tolist()
    start, total, sums, since = 0, 0.0, [0.0, 0.0], [0, 0]
    for at, level in enumerate(values):
        usual = total / (at - start) if at > start else level
        departure = min(max(level - usual, -_MOST_DEPARTURE), _MOST_DEPARTURE)
        total += usual + departure
        for side, sign in enumerate((1, -1)):
            since[side] = since[side] if sums[side] else at
            sums[side] = max(sums[side] + sign * departure - _ALLOWANCE, 0)
            if sums[side] > _THRESHOLD:
                start, sums = at - _length(levels[since[side] : at + 1] - usual), [0.0, 0.0]
                total = sum(values[start : at + 1])
                found.append(Change(start, at))
                break
    return found


def _length(departures: Floats) -> int:
    """How many values before the last the change is likeliest to have begun."""
    sums = departures[::-1].cumsum()
    return int((sums**2 / np.arange(1, len(sums) + 1)).argmax())
