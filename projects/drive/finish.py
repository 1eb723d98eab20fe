"""When a drive will finish, simulated from its own rings and stops.

The last 90 working days are cut into spells: a day of advance, with any days of standstill before
it, so that a long stop stays whole. A simulated drive draws such spells until it is through, by
weights that are themselves drawn (a Bayesian bootstrap), since so few leave the true rate in doubt.
"""

from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from projects.drive.calendar import DAY, Schedule

FEWEST_DAYS, MOST_DAYS = 5, 90
DRIVES = 1_000
# A day with under this share of the mean day's metres is one of standstill.
_STANDSTILL = 0.1
_LONGEST = 50 * 365 * DAY


class Simulated(NamedTuple):
    finishes: Floats  # the moment at which each simulated drive is through
    days_seen: int


def simulate(times: Floats, metres: Floats, left: float, schedule: Schedule) -> Simulated | None:
    """From the drive's curve so far. None if it is too short, or would never get there."""
    now = float(times[-1])
    seconds, bored = _recurring(times, metres, schedule)
    days = int(min(seconds[-1] // DAY, MOST_DAYS))
    daily = np.diff(np.interp(seconds[-1] + DAY * np.arange(-days, 1), seconds, bored))
    if days < FEWEST_DAYS or not daily.mean() / DAY * _LONGEST > left > 0:
        return None
    advances = daily > _STANDSTILL * daily.mean()
    spell = (advances.cumsum() - advances).clip(max=advances.sum() - 1)
    spell_metres, spell_days = np.bincount(spell, daily), np.bincount(spell)
    random = np.random.default_rng(0)
    weights = random.dirichlet(np.ones(len(spell_days)), DRIVES)
    drawn = random.multinomial(int(np.ceil(left / spell_metres.mean())), weights)
    taken = (left * DAY * (drawn @ spell_days) / (drawn @ spell_metres)).clip(max=_LONGEST)
    holidays = sum((last - first).days + 1 for first, last in schedule.holidays)
    horizon = min((taken.max() + (holidays + 7) * DAY) * 7 / len(schedule.weekdays), 7 * _LONGEST)
    rest = schedule.rest(now, now + horizon)
    return Simulated(rest.put_back(rest.taken_out(np.array([now])) + taken), days)


def _recurring(times: Floats, metres: Floats, schedule: Schedule) -> tuple[Floats, Floats]:
    """The curve in working seconds, without the time or the metres of what will not recur."""
    rest, once = schedule.rest(*times[[0, -1]]), schedule.unrepeated(*times[[0, -1]])
    edges = np.sort(np.r_[rest.starts, rest.ends, once.starts, once.ends]).clip(*times[[0, -1]])
    at = times.searchsorted(edges)
    times, metres = (
        np.insert(times, at, edges),
        np.insert(metres, at, np.interp(edges, times, metres)),
    )
    middles = (times[:-1] + times[1:]) / 2
    recurs = once.starts.searchsorted(middles) == once.ends.searchsorted(middles)
    worked = np.diff(rest.taken_out(times)).clip(0)
    return np.r_[0, (worked * recurs).cumsum()], np.r_[0, (np.diff(metres) * recurs).cumsum()]
