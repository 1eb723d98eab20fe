"""The shift, working day, week or month that a report covers."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from projects.drive.calendar import Calendar, check_days
from projects.errors import Refusal

# `Covered.date` hides the type of that name.
Day = date
_TITLES = {"shift": "Shift", "day": "Daily", "week": "Weekly", "month": "Monthly"}


class Covered(NamedTuple):
    """`date` is the first working day, and `shift` counts from 1."""

    period: str
    date: date
    shift: int
    start: float
    end: float
    calendar: Calendar

    @classmethod
    def of(cls, calendar: Calendar, period: str, day: Day, shift: int = 1) -> Covered:
        """The one that holds this working day."""
        check_days(day)
        if period == "shift":
            if not 1 <= shift <= calendar.shifts_a_day:
                raise Refusal(f"Give a shift from 1 to {calendar.shifts_a_day}.")
            start, end = calendar.borders(day, day)[shift - 1 : shift + 1].tolist()
            return cls(period, day, shift, start, end, calendar)
        day -= timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[period])
        after = day + timedelta(days={"day": 1, "week": 7, "month": 31}[period])
        after = after.replace(day=1) if period == "month" else after
        return cls(period, day, 1, calendar.start_of(day), calendar.start_of(after), calendar)

    @classmethod
    def at(cls, calendar: Calendar, period: str, moment: float) -> Covered:
        day = calendar.day_of(moment)
        shift = int(calendar.borders(day, day).searchsorted(moment, "right"))
        return cls.of(calendar, period, day, shift)

    @property
    def key(self) -> dict[str, object]:
        return {"period": self.period, "date": self.date, "shift": self.shift}

    @property
    def last(self) -> Day:
        return self.calendar.day_of(self.end - 1)

    @property
    def before(self) -> Covered:
        return self.at(self.calendar, self.period, self.start - 1)

    @property
    def after(self) -> Covered:
        return self.at(self.calendar, self.period, self.end)

    @property
    def title(self) -> str:
        start, end = (datetime.fromtimestamp(t, self.calendar.zone) for t in (self.start, self.end))
        when = {
            "shift": f"{start:%-d %b %Y, %H:%M} to {end:%H:%M}",
            "day": f"{self.date:%-d %b %Y}",
            "week": f"{self.date:%-d %b %Y} to {self.last:%-d %b %Y}",
            "month": f"{self.date:%B %Y}",
        }
        return f"{_TITLES[self.period]} report, {when[self.period]}"
