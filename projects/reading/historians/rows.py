"""Lays the tags' readings side by side, as the rows of an ordinary table.

There is a row for each scan. A tag that has no reading in a row keeps its last one there.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from projects.columns import Floats
from projects.errors import Refusal
from projects.reading.files.grid import HEAD_ROWS, Block, Cell, Cells, Layout, Row
from projects.reading.headers.layout import distinct
from projects.reading.historians.readings import Readings
from projects.reading.limits import BATCH_CELLS, MAX_TAG_CELLS

type Indices = NDArray[np.intp]

# A PLC's tags are read one after another, so those of one scan are stamped up to this far apart.
SCAN_SECONDS = 0.5
# A tag with a steady beat has failed once it misses this many readings.
_MISSED_BEATS = 10


@dataclass
class _Series:
    """One tag's readings in order of time, the row of each, and the seconds of its beat."""

    readings: NDArray[np.void]
    rows: Indices = field(init=False)
    beat: float = np.inf
    is_text: bool = False


class TagGrid:
    separator = ","

    def __init__(self, name: str, time_header: str, readings: Readings, hold: bool) -> None:
        self.name, self._hold, self._rejected = name, hold, sorted(readings.rejected)
        self._words = pl.Series(list(readings.words), dtype=pl.String)
        tags = {name: tag for name, tag in readings.tags.items() if any(map(len, tag.pieces))}
        if not tags:
            why = " Line {}: {}".format(*self._rejected[0]) if self._rejected else ""
            raise Refusal(f"No reading of the file could be read.{why} Check the export.")
        self._series = [_in_order(tag.pieces) for tag in tags.values()]
        self._time = _place(self._series)
        if len(self._time) * len(tags) > MAX_TAG_CELLS:
            raise Refusal(
                f"The {len(tags):,} tags and their {len(self._time):,} different times make over "
                f"{MAX_TAG_CELLS:,} cells. Export fewer tags, or at a fixed interval."
            )
        self._lines = np.zeros(len(self._time), np.int64)
        for series in reversed(self._series):
            self._lines[series.rows] = series.readings["line"]
            series.beat = _beat(series.readings, len(self._time))
            worded = np.count_nonzero(series.readings["word"])
            series.is_text = bool(worded) and not np.isfinite(series.readings["value"]).any()
        self._open_end = None
        if readings.open_end and (last := readings.open_end[0]) in tags:
            series = self._series[index := list(tags).index(last)]
            for row in series.rows[series.readings["line"] == readings.open_end[1]].tolist():
                self._open_end = row, index + 1
        self.head = self._sample()
        width, units = len(tags) + 1, (None, *(tag.unit for tag in tags.values()))
        self.layout = Layout(distinct([time_header, *tags]), units, [], self.head, width, width)

    def _sample(self) -> list[Row]:
        """Each tag's own first readings, since a tag may begin late."""
        columns: list[list[Cell]] = [self._time[:HEAD_ROWS].tolist()]
        for series in self._series:
            first = series.readings[:HEAD_ROWS]
            if series.is_text:
                columns.append(self._words.gather(first["word"]).to_list())
            else:
                columns.append([v if np.isfinite(v) else None for v in first["value"].tolist()])
        lines = self._lines[:HEAD_ROWS].tolist()
        return [
            Row(line, [c[n] if n < len(c) else None for c in columns])
            for n, line in enumerate(lines)
        ]

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        size, count = BATCH_CELLS // len(layout.headers), len(self._time)
        for first in range(0, count, size):
            rows = np.arange(first, min(first + size, count))
            cells: list[Cells] = [pl.Series(self._time[rows])]
            cells += (self._cells(series, rows) for series in self._series)
            block = Block(cells, self._lines[rows], done=(rows[-1] + 1) / count)
            block.rejected = [] if first else self._rejected
            if self._open_end and first <= self._open_end[0] <= rows[-1]:
                block.open_end = self._open_end[0] - first, self._open_end[1]
            yield block

    def _cells(self, series: _Series, rows: Indices) -> pl.Series:
        at = series.rows.searchsorted(rows, "right") - 1
        latest, fresh = series.readings[at], series.rows[at] == rows
        shown = fresh
        if self._hold and not fresh.all():
            following = series.readings["time"][np.minimum(at + 1, len(series.rows) - 1)]
            silence = np.where(at + 1 < len(series.rows), following - latest["time"], np.inf)
            alive = silence <= _MISSED_BEATS * series.beat
            alive |= self._time[rows] - latest["time"] < 0.9 * series.beat
            # A failed reading is counted once, and leaves the rows after it empty.
            shown = fresh | ((at >= 0) & alive & (series.is_text | np.isfinite(latest["value"])))
        if series.is_text:
            return self._words.gather(np.where(shown, latest["word"], 0))
        return pl.Series(np.where(shown, latest["value"], np.nan))


def _in_order(pieces: list[NDArray[np.void]]) -> _Series:
    readings = np.concatenate(pieces)
    pieces.clear()
    steps = np.diff(readings["time"])
    if (steps < 0).any():
        newest_first = not (steps > 0).any()
        readings = (
            readings[::-1] if newest_first else readings[readings["time"].argsort(kind="stable")]
        )
    return _Series(readings)


def _place(tags: list[_Series]) -> Floats:
    """Gives each reading its row, and returns the rows' times. No tag is twice in a row."""
    moments = np.unique(np.concatenate([series.readings["time"] for series in tags]))
    # A clock that shows only minutes gives a tag several readings at one moment.
    depths = np.ones(len(moments), np.intp)
    for series in tags:
        series.rows = moments.searchsorted(series.readings["time"])
        np.maximum.at(depths, series.rows, _repeats(series.rows) + 1)
    if depths.max() > 1:
        starts = depths.cumsum() - depths
        for series in tags:
            series.rows = starts[series.rows] + _repeats(series.rows)
        moments = moments.repeat(depths)
    if not (np.diff(moments) < SCAN_SECONDS).any():
        return moments
    ends = moments.searchsorted(moments + SCAN_SECONDS)
    for series in tags:
        np.minimum.at(ends, series.rows[:-1], series.rows[1:])
    ends = np.minimum.accumulate(ends[::-1])[::-1]
    opens, at = np.zeros(len(moments), bool), 0
    while at < len(moments):
        opens[at], at = True, ends.item(at)
    rows = opens.cumsum() - 1
    for series in tags:
        series.rows = rows[series.rows]
    return moments[opens]


def _repeats(ordered: Indices) -> Indices:
    """How many equal numbers come before each."""
    places = np.arange(len(ordered))
    return places - np.maximum.accumulate(places * (np.diff(ordered, prepend=-1) != 0))


def _beat(readings: NDArray[np.void], rows: int) -> float:
    """The seconds between a tag's readings if a timer takes them, and infinity if a change does."""
    steps = np.diff(readings["time"])
    if not len(steps := steps[steps > 0]):
        return np.inf
    usual = float(np.median(steps))
    steady = np.mean(np.abs(steps - usual) <= usual / 4)
    repeats = (readings["value"][1:] == readings["value"][:-1]).any()
    timed = (steady >= 0.9 and repeats and len(steps) > 1) or (steady == 1 and len(steps) >= 9)
    return usual if timed or (steady >= 0.9 and len(readings) >= max(rows - 1, 3)) else np.inf
