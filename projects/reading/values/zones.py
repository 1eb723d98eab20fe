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


class Zone:
    """Carries the latest time from block to block, which is what tells a repeated hour apart."""

    def __init__(self, name: str, latest: float = -math.inf) -> None:
        try:
            self._zone = ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise Refusal(f"“{name}” is no time zone. Give one such as Europe/Berlin.") from error
        self._latest = latest

    def offsets(self, wall: Floats) -> Floats:
        """Seconds ahead of UTC at each wall-clock time, which is in seconds since 1970.

        In the hour that comes twice, rows are in its first pass until their times step back.
        The hour that the clocks skip gives NaN, as its rows would fall on those of the next.
        """
        if self._zone.key == "UTC" or not len(wall):
            return np.zeros(len(wall))
        quarters, position = np.unique(wall // _QUARTER, return_inverse=True)
        first, second = np.array([self._both(quarter) for quarter in quarters])[position].T
        first[first < second] = np.nan
        repeated = np.flatnonzero(first > second)
        if len(repeated):
            later = self._second_pass(wall, wall - first, wall - second, repeated)
            first[later] = second[later]
        self._latest = wall[-1] - first[-1] if np.isfinite(first[-1]) else self._latest
        return np.asarray(first)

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
        moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=quarter * _QUARTER)
        offsets = (self._zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
        return [offset.total_seconds() if offset else 0.0 for offset in offsets]
