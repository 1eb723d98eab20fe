"""A drive against its plan, and when it will finish at its own rates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from projects.columns import Floats

DAY = 86_400
FEWEST_DAYS, MOST_DAYS = 5, 90
_LONGEST_DAYS = 50 * 365


@dataclass(frozen=True)
class Plan:
    """An even rate from `start` to `finish`, which are seconds since 1970."""

    length: float
    start: float
    finish: float

    def metres_by(self, moment: float) -> float:
        return float(np.interp(moment, [self.start, self.finish], [0, self.length]))

    def days_ahead(self, metres: float, moment: float) -> float:
        """How much later the plan would reach this point. Negative is behind."""
        return float(np.interp(metres, [0, self.length], [self.start, self.finish]) - moment) / DAY


class DaysLeft(NamedTuple):
    soonest: float
    likely: float
    latest: float | None  # None if the drive has stood still for whole spells
    spell: int  # days


def days_left(daily_metres: Floats, remaining: float) -> DaysLeft | None:
    """At the mean rate of recent days, and at that of a fast and a slow spell among them.

    The ground ahead is unknown, so the range does not narrow with the length left to bore.
    """
    recent = daily_metres[-MOST_DAYS:]
    if len(recent) < FEWEST_DAYS or not recent.mean() * _LONGEST_DAYS > remaining > 0:
        return None
    spell = min(max(len(recent) // 4, 2), 21)
    slow, fast = np.quantile(np.convolve(recent, np.ones(spell) / spell, "valid"), [0.1, 0.9])
    mean = float(recent.mean())
    latest = remaining / min(slow, mean) if slow * _LONGEST_DAYS > remaining else None
    return DaysLeft(remaining / max(fast, mean), remaining / mean, latest, spell)
