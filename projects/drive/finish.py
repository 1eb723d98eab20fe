"""When a drive will finish, simulated from its own rings and stops.

The last 90 working days are cut into spells: a day of advance, with any days of standstill before
it, so that a long stop stays whole. A simulated drive draws such spells until it is through, by
weights that are themselves drawn (a Bayesian bootstrap), since so few leave the true rate in doubt.
The draws are independent and real days are not, so their spread is then widened.
"""

from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from projects.drive.calendar import DAY, Schedule

FEWEST_DAYS, MOST_DAYS = 5, 90
DRIVES = 1_000
# A day with under this share of the mean day's metres is one of standstill.
_STANDSTILL = 0.1
_MOST_CORRELATED = 0.8
LONGEST_DAYS = 50 * 365


class Simulated(NamedTuple):
    finishes: Floats  # the moment at which each simulated drive is through
    days_seen: int


class Spells(NamedTuple):
    metres: Floats
    days: Floats


def simulate(times: Floats, metres: Floats, left: float, schedule: Schedule) -> Simulated | None:
    """From the drive's curve so far. None if it is too short, or would never get there."""
    seen = _spells(*recurring(times, metres, schedule)[1:])
    days = int(seen.days.sum())
    if days < FEWEST_DAYS or not seen.metres.sum() / days * LONGEST_DAYS > left > 0:
        return None
    taken = days_taken(seen, left, np.random.default_rng(0))
    taken = np.median(taken) * (taken / np.median(taken)) ** _widening(seen)
    return Simulated(moments_after(float(times[-1]), taken, schedule), days)


def recurring(times: Floats, metres: Floats, schedule: Schedule) -> tuple[Floats, Floats, Floats]:
    """Each leg's middle, working seconds and metres. What will not recur counts for nothing."""
    rest, once = schedule.rest(*times[[0, -1]]), schedule.unrepeated(*times[[0, -1]])
    edges = np.sort(np.r_[rest.starts, rest.ends, once.starts, once.ends]).clip(*times[[0, -1]])
    at = times.searchsorted(edges)
    times, metres = (
        np.insert(times, at, edges),
        np.insert(metres, at, np.interp(edges, times, metres)),
    )
    middles = (times[:-1] + times[1:]) / 2
    recurs = once.starts.searchsorted(middles) == once.ends.searchsorted(middles)
    return middles, np.diff(rest.taken_out(times)).clip(0) * recurs, np.diff(metres) * recurs


def _spells(seconds: Floats, metres: Floats) -> Spells:
    """Of the latest whole days in these legs. There are none if they show no advance."""
    seconds, bored = np.r_[0, seconds.cumsum()], np.r_[0, metres.cumsum()]
    days = int(min(seconds[-1] // DAY, MOST_DAYS))
    daily = np.diff(np.interp(seconds[-1] + DAY * np.arange(-days, 1), seconds, bored))
    if not daily.sum() > 0:
        return Spells(np.empty(0), np.empty(0))
    advances = daily > _STANDSTILL * daily.mean()
    spell = (advances.cumsum() - advances).clip(max=advances.sum() - 1)
    return Spells(np.bincount(spell, daily) * 1.0, np.bincount(spell) * 1.0)


def _widening(seen: Spells) -> float:
    """Good days follow good ones, so the spells count for fewer; and few call for Student's t."""
    count, ahead = len(seen.days), seen.metres - seen.days * seen.metres.sum() / seen.days.sum()
    # A short series shows about 1/n less correlation than it has.
    correlation = ahead[1:] @ ahead[:-1] / max(ahead @ ahead, 1e-12) + 1 / count
    correlation = min(max(correlation, 0), _MOST_CORRELATED)
    inflation = (1 + correlation) / (1 - correlation)
    freedom = max(count / inflation - 1, 2)
    # Student's 90 % quantile over the normal one, by Fisher's expansion.
    student = 1 + 0.66 / freedom + 0.45 / freedom**2
    return float(student * np.sqrt(inflation * (count + 1) / max(count - 1, 1)))


def days_taken(seen: Spells, left: float, random: np.random.Generator) -> Floats:
    """The working days in which each simulated drive bores these metres."""
    weights = random.dirichlet(np.ones(len(seen.days)), DRIVES)
    drawn = random.multinomial(int(np.ceil(left / seen.metres.mean())), weights)
    return np.asarray(left * (drawn @ seen.days) / (drawn @ seen.metres))


def moments_after(start: float, days: Floats, schedule: Schedule) -> Floats:
    """When each of these numbers of working days is over."""
    taken = days.clip(max=LONGEST_DAYS) * DAY
    holidays = sum((last - first).days + 1 for first, last in schedule.holidays)
    horizon = (taken.max() + (holidays + 7) * DAY) * 7 / len(schedule.weekdays)
    rest = schedule.rest(start, start + min(horizon, 7 * LONGEST_DAYS * DAY))
    return rest.put_back(rest.taken_out(np.array([start])) + taken)
