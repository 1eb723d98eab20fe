"""A 12-hour clock that writes no AM or PM."""

import datetime as dt

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal
from projects.reading.options import Question

_HOUR, _HALF, _DAY = 3600, 43_200, 86_400


class HalfDays:
    """`first` is the half of the day in which the first row lies, or None while nobody has said.

    From there the rows are taken to run on, so each new date begins in its morning.
    """

    def __init__(self, first: str | None) -> None:
        self._first, self._is_24 = first, first == "24"
        self._last = np.empty(0)
        self._afternoon, self._way = first == "pm", 0

    def shifts(self, wall: Floats) -> Floats | float:
        """The seconds to add to each wall-clock time, which is in seconds since 1970."""
        if self._is_24 or not len(wall):
            return 0.0
        clock = wall % _DAY
        self._is_24 = bool(clock.min() < _HOUR or clock.max() >= _HALF + _HOUR)
        if self._is_24:
            return 0.0
        carried = len(self._last)
        wall, self._last = np.r_[self._last, wall], wall[-1:]
        day, dial = np.divmod(wall, _DAY)
        self._way = self._way or (-1 if np.sign(np.diff(wall)).sum() < 0 else 1)
        if self._first is None:
            self._look_for_steps(wall, day)
            return 0.0
        dial %= _HALF
        opens = np.r_[True, np.diff(day) != 0]
        turns = np.r_[False, self._way * np.diff(dial) < -_HOUR] & ~opens
        rows = np.arange(len(wall))
        opened = np.maximum.accumulate(rows * opens)
        began = np.where(opened == 0, self._afternoon, self._way < 0)
        turned = turns.cumsum() - turns.cumsum()[opened]
        if (beyond := began + self._way * turned).min() < 0 or beyond.max() > 1:
            when = _written(wall[((beyond < 0) | (beyond > 1)).argmax()])
            raise Refusal(
                f"Read so, the clock would pass midnight at {when} with no change of date. "
                "Choose the other half of the day, or export the file with a 24-hour clock."
            )
        self._afternoon = bool(beyond[-1])
        return np.asarray(day * _DAY + beyond * _HALF + dial - wall)[carried:]

    def _look_for_steps(self, wall: Floats, day: Floats) -> None:
        steps, same_date = self._way * np.diff(wall), np.diff(day) == 0
        if np.count_nonzero(steps < 0) > 1 + len(steps) / 10:
            return
        usual = np.median(np.abs(steps)) if len(steps) else 0
        past_one = same_date & (steps < -6 * _HOUR)
        # 11:59 is followed by 12:00 of the next date.
        past_midnight = ~same_date & (steps > _DAY) & (steps <= _DAY + 5 * usual) & (usual < 600)
        past_midnight &= np.maximum(wall[1:], wall[:-1]) % _DAY >= _HALF
        if (found := past_one | past_midnight).any():
            before, after = map(_written, wall[found.argmax() :][:2])
            raise Question(
                f"The time steps from {before} to {after}, as on a 12-hour clock with no AM or "
                "PM. Say in which half of the day the first row lies.",
                "first_half",
                [
                    ("am", "The first row is before noon (AM)"),
                    ("pm", "The first row is after noon (PM)"),
                    ("24", "It is a 24-hour clock: take the times as they are"),
                ],
            )


def _written(wall: float) -> str:
    return f"{dt.datetime.fromtimestamp(wall, dt.UTC):%Y-%m-%d %H:%M:%S}"
