"""A site's shifts, days and weeks. They follow its wall clock, so a shift can be an hour short."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from projects.columns import Floats


@dataclass(frozen=True)
class Calendar:
    """A working day runs from its first shift's start, so a night shift belongs to its evening."""

    zone: ZoneInfo
    day_starts: time
    shifts_a_day: int

    def day_of(self, moment: float) -> date:
        day = datetime.fromtimestamp(moment, self.zone).date()
        return day if moment >= self.start_of(day) else day - timedelta(days=1)

    def start_of(self, day: date, shift: int = 0) -> float:
        # Arithmetic on a zoned datetime moves the wall clock, which is what a shift pattern does.
        start = datetime.combine(day, self.day_starts, self.zone)
        return (start + timedelta(hours=24 / self.shifts_a_day * shift)).timestamp()

    def shift_starts(self, moments: Floats) -> Floats:
        """The start of the shift that each moment falls in."""
        # The day in UTC is within two days of the working day.
        near = np.unique(np.unique(moments // 86_400)[:, None] + np.arange(-2, 3))
        days = [date(1970, 1, 1) + timedelta(days=number) for number in near.tolist()]
        starts = np.array([self.start_of(d, s) for d in days for s in range(self.shifts_a_day)])
        return starts[starts.searchsorted(moments, "right") - 1]
