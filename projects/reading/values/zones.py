"""Wall-clock time in a tunnel's zone as UTC, across the changes of the clocks."""

import datetime as dt
import math
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from projects.errors import Refusal

# Every zone changes its clocks on a quarter of an hour.
_QUARTER, _HOUR = 900, 3600
# Rows can be this many seconds out of order without the clocks having gone back.
_JITTER = 60


def tzinfo(time_zone: str, daylight_saving: bool, year: int) -> dt.tzinfo:
    """What a logger's clock shows in that year."""
    zone = ZoneInfo(time_zone)
    if daylight_saving:
        return zone
    winter = min(zone.utcoffset(dt.datetime(year, month, 15)) or dt.timedelta() for month in (1, 7))
    return dt.timezone(winter)


class Zone:
    """Carries the latest time from block to block, which is what tells a repeated hour apart.

    `used` says whether any time was read. `shown` is what the times prove, if anything: whether
    the logger's clock follows daylight saving.
    """

    def __init__(self, name: str, daylight_saving: bool = True, latest: float = -math.inf) -> None:
        try:
            self._zone = ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise Refusal(f"“{name}” is no time zone. Give one such as Europe/Berlin.") from error
        self._daylight_saving, self._latest = daylight_saving, latest
        self._series = 0
        self._others: dict[int, float] = {}
        self.used = False
        self.shown: bool | None = None

    def offsets(self, wall: Floats, series: int = 0) -> Floats:
        """Seconds ahead of UTC at each wall-clock time, which is in seconds since 1970.

        In the hour that comes twice, rows are in its first pass until their times step back.
        Rows in the hour that the clocks skip are on the clock that was not put forward.
        Each `series` goes through the hour by itself, as a historian's tags do.
        """
        if series != self._series:
            self._others[self._series], self._series = self._latest, series
            self._latest = self._others.get(series, -math.inf)
        self.used |= len(wall) > 0
        if self._zone.key == "UTC" or not len(wall):
            return np.zeros(len(wall))
        quarters, position = np.unique(wall // _QUARTER, return_inverse=True)
        first, second = np.array([self._both(quarter) for quarter in quarters])[position].T
        self._look_for_proof(wall, first, second)
        repeated = np.flatnonzero(first > second)
        if not self._daylight_saving:
            first = np.array([self._standard(quarter) for quarter in quarters])[position]
        elif len(repeated):
            later = self._second_pass(wall, wall - first, wall - second, repeated)
            first[later] = second[later]
        self._latest = wall[-1] - first[-1]
        return np.asarray(first)

    def _look_for_proof(self, wall: Floats, first: Floats, second: Floats) -> None:
        if (skipped := first < second).any():
            row = np.where(skipped, wall, -np.inf).argmax()
            before, after = self._both((wall[row] - _JITTER) // _QUARTER)
            earlier = wall[wall < wall[row]].max(initial=self._latest + first[row])
            # A clock can be put forward a few seconds late. An hourly log has but one row there.
            if before < after or wall[row] - earlier > 3 * _QUARTER:
                self.shown = False
        steps = np.diff(wall[first > second]) * np.sign(np.sign(np.diff(wall)).sum())
        if self.shown is None and np.count_nonzero(steps < -_HOUR / 2) == 1:
            self.shown = True

    def _second_pass(
        self, wall: Floats, early: Floats, late: Floats, repeated: NDArray[np.intp]
    ) -> list[int]:
        steps = np.diff(wall)
        way = -1 if np.sign(steps).sum() < 0 and wall[0] - wall[-1] > _HOUR else 1
        # An hourly log repeats the hour without ever stepping back.
        hourly = len(steps) > 1 and np.median(np.abs(steps)) >= _HOUR / 2
        latest, later = self._latest if way == 1 else -math.inf, []
        follows_on = abs(latest - early[repeated[0]]) < 2 * _HOUR
        for row in repeated[::way].tolist():
            if latest > late[row] + _HOUR:
                latest = -math.inf
            if early[row] < latest - _JITTER or (hourly and early[row] == latest):
                later.append(row)
                latest = max(latest, late[row])
            latest = max(latest, early[row])
        # A log that opens in the hour and runs out of it with no step back opened in the second.
        opens = way == 1 and not follows_on and repeated[-1] == len(repeated) - 1 < len(steps)
        if opens and not later and 0 < steps[repeated[-1]] < _HOUR / 2:
            return list(repeated)
        return later

    def _both(self, quarter: float) -> list[float]:
        return [_offset(self._zone, _moment(quarter).replace(fold=fold)) for fold in (0, 1)]

    def _standard(self, quarter: float) -> float:
        moment = _moment(quarter)
        return _offset(tzinfo(self._zone.key, False, moment.year), moment)


def _moment(quarter: float) -> dt.datetime:
    return dt.datetime(1970, 1, 1) + dt.timedelta(seconds=quarter * _QUARTER)


def _offset(zone: dt.tzinfo, moment: dt.datetime) -> float:
    return (zone.utcoffset(moment) or dt.timedelta()).total_seconds()
