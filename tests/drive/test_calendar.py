from datetime import date, time
from zoneinfo import ZoneInfo

import numpy as np

from projects.drive.calendar import Calendar
from tests.reading.files import utc

BERLIN = Calendar(ZoneInfo("Europe/Berlin"), time(6), 3)


def test_a_night_shift_belongs_to_its_evening():
    moments = np.array([utc("2024-01-10 04:59"), utc("2024-01-10 05:00")])
    assert [BERLIN.day_of(moment) for moment in moments] == [date(2024, 1, 9), date(2024, 1, 10)]
    assert [BERLIN.period_of(at, "shift")[0] for at in moments] == [
        utc("2024-01-09 21:00"),
        moments[1],
    ]


def test_a_change_of_the_clocks_makes_the_night_shift_shorter_or_longer():
    for month, day, hours in ((3, 30, 7), (10, 26, 9)):
        night = BERLIN.start_of(date(2024, month, day), 2)
        assert BERLIN.start_of(date(2024, month, day + 1)) - night == hours * 3600
