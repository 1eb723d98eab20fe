"""A site's shifts, days and weeks. They follow its wall clock, so a shift can be an hour short."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal

DAY = 86_400
EARLIEST, LATEST = date(1950, 1, 1), date(2200, 12, 31)


def check_days(*days: date | None) -> None:
    if any(day and not EARLIEST <= day <= LATEST for day in days):
        raise Refusal(f"Dates must be between {EARLIEST.year} and {LATEST.year}.")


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

    @property
    def shift_names(self) -> list[str]:
        first = datetime.combine(date.min, self.day_starts)
        hours = 24 / self.shifts_a_day
        return [
            f"From {first + timedelta(hours=hours * n):%H:%M}" for n in range(self.shifts_a_day)
        ]

    def period_of(self, moment: float, kind: str) -> tuple[float, float]:
        """The start and the end of the shift, the working day or the week from Monday."""
        day = self.day_of(moment)
        if kind == "shift":
            borders = self.borders(day, day)
            after = int(borders.searchsorted(moment, "right"))
            return float(borders[after - 1]), float(borders[after])
        day -= timedelta(days=day.weekday() if kind == "week" else 0)
        return self.start_of(day), self.start_of(day + timedelta(days=7 if kind == "week" else 1))

    def whole_days(self, start: float, end: float) -> tuple[float, float]:
        """The start of the first whole working day between two times, and the end of the last."""
        return self.start_of(self.day_of(start) + timedelta(days=1)), self.start_of(
            self.day_of(end)
        )

    def borders(self, first: date, last: date) -> Floats:
        """The start of every shift from one working day to another, and the end of the last."""
        days = (first + timedelta(days=n) for n in range((last - first).days + 1))
        starts = [self.start_of(day, shift) for day in days for shift in range(self.shifts_a_day)]
        return np.array([*starts, self.start_of(last + timedelta(days=1))])


class Breaks(NamedTuple):
    """Spans of time that do not count, in order and apart."""

    starts: Floats
    ends: Floats

    def taken_out(self, moments: Floats) -> Floats:
        """The moments on a clock that stands still during the breaks."""
        if not len(self.starts):
            return moments
        lost = np.r_[0, (self.ends - self.starts).cumsum()].repeat(2)[1:-1]
        return moments - np.interp(moments, np.c_[self.starts, self.ends].ravel(), lost)

    def put_back(self, moments: Floats) -> Floats:
        """The first moments at which that clock shows these."""
        lost = np.r_[0, (self.ends - self.starts).cumsum()]
        return np.asarray(moments + lost[(self.starts - lost[:-1]).searchsorted(moments)])


@dataclass(frozen=True)
class Schedule:
    """The days on which a site works. Ranges of days include both ends."""

    calendar: Calendar
    weekdays: str = "1234567"
    holidays: tuple[tuple[date, date], ...] = ()
    # What happened on these days is not expected to happen again.
    one_offs: tuple[tuple[date, date], ...] = ()

    def rest(self, start: float, end: float) -> Breaks:
        """The days without work around two moments and between them."""
        return self._breaks(start, end, self.weekdays, self.holidays)

    def unrepeated(self, start: float, end: float) -> Breaks:
        return self._breaks(start, end, "1234567", self.one_offs)

    def _breaks(
        self, start: float, end: float, weekdays: str, ranges: tuple[tuple[date, date], ...]
    ) -> Breaks:
        first, last = (np.datetime64(self.calendar.day_of(moment)) for moment in (start, end))
        days = np.arange(first, last + np.timedelta64(2, "D"))
        off = ~np.is_busday(days, [str(day) in weekdays for day in range(1, 8)])
        for opens, closes in ranges:
            off |= (days >= np.datetime64(opens)) & (days <= np.datetime64(closes))
        off[-1] = False
        edges = days[np.diff(off, prepend=False)].tolist()
        return Breaks(*np.array([self.calendar.start_of(day) for day in edges]).reshape(-1, 2).T)
