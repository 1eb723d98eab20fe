"""A drive against its programme. Times are seconds since 1970, and metres are from the launch."""

from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from projects.drive.calendar import DAY, Schedule


class Plan(NamedTuple):
    times: Floats
    metres: Floats

    @classmethod
    def through(cls, times: Floats, metres: Floats, schedule: Schedule) -> Plan:
        """An even rate from each milestone to the next, on the days of work."""
        rest = schedule.rest(times[0], times[-1])
        every = np.unique(np.r_[times, rest.starts, rest.ends].clip(times[0], times[-1]))
        planned = np.interp(rest.taken_out(every), rest.taken_out(times), metres)
        planned[every.searchsorted(times)] = metres
        return cls(every, planned)

    def metres_by(self, moment: float) -> float:
        return float(np.interp(moment, self.times, self.metres))

    def days_ahead(self, metres: float, moment: float) -> float:
        """How much later the plan would reach this point. Negative is behind."""
        metres = min(max(metres, self.metres[0]), self.metres[-1])
        # Over a weekend the plan stays at one point, and a drive that is there is on time.
        level = self.times[self.metres == metres]
        if len(level):
            return float(np.clip(moment, level[0], level[-1]) - moment) / DAY
        return float(np.interp(metres, self.metres, self.times) - moment) / DAY
