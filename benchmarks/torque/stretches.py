"""Each public drive cut in two: an earlier stretch stands in for another tunnel of its machine."""

from functools import cache

import numpy as np

from benchmarks.torque.series import SERIES, Series
from workers.torque.transfer.gain import KNOWN_ROWS, SCORED_ROWS

STARTS = 6
RINGS_BETWEEN = 20
_MOST_EARLIER_ROWS = 50_000
_DAY = 86_400


@cache
def halves(name: str) -> tuple[Series, Series]:
    """The earlier and the later stretch, with 20 rings or cycles, or else a day, between them."""
    series = SERIES[name]().boring()
    columns, middle = series.columns, min(len(series) // 2, _MOST_EARLIER_ROWS)
    if np.ptp(rings := columns.get("ring", np.zeros(1))) > RINGS_BETWEEN and rings.min() >= 0:
        near = np.flatnonzero(rings <= rings[:middle].max() + RINGS_BETWEEN)
        return series[:middle], series[near[-1] + 1 :]
    if "time" not in columns:
        return series[:middle], series[middle + RINGS_BETWEEN :]
    resumed = np.flatnonzero(np.diff(columns["time"]) > _DAY) + 1
    cut = resumed[np.abs(resumed - middle).argmin()]
    return series[:cut], series[cut:]


def starts(name: str, known: int = KNOWN_ROWS) -> list[Series]:
    """The known rows and the scored ones, from places spread evenly along the later stretch."""
    later = halves(name)[1]
    firsts = np.linspace(0, len(later) - KNOWN_ROWS - SCORED_ROWS, STARTS).astype(int)
    spans = [later[first : first + known + SCORED_ROWS] for first in firsts]
    return [rows for rows in spans if len(rows) == known + SCORED_ROWS]
