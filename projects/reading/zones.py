"""Wall-clock time in a tunnel's zone as UTC, across the changes of the clocks."""

import datetime as dt
import math
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal

# Every zone changes its clocks on a quarter of an hour.
_QUARTER = 900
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
        """
        if self._zone.key == "UTC" or not len(wall):
            return np.zeros(len(wall))
        quarters, position = np.unique(wall // _QUARTER, return_inverse=True)
        first, second = np.array([self._both(quarter) for quarter in quarters])[position].T
        newest_first = np.sign(np.diff(wall)).sum() < 0 and wall[0] - wall[-1] > 3600
        latest = -math.inf if newest_first else self._latest
        previous = -1
        for row in np.flatnonzero(first > second)[:: -1 if newest_first else 1]:
            early = wall[row] - first[row]
            if latest > wall[row] - second[row] + 3600:
                latest = -math.inf
            # An hourly log repeats the hour without ever stepping back.
            again = (
                early == latest and abs(row - previous) == 1 and len(quarters) + 2 > len(wall) > 2
            )
            if early < latest - _JITTER or again:
                first[row] = second[row]
            latest, previous = max(latest, wall[row] - first[row]), row
        self._latest = wall[-1] - first[-1]
        return np.asarray(first)

    def _both(self, quarter: float) -> list[float]:
        moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=quarter * _QUARTER)
        offsets = (self._zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
        return [offset.total_seconds() if offset else 0.0 for offset in offsets]
