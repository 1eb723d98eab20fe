"""Joins tags' readings into rows, one for each scan of the PLC.

Readings wait on disk until their scan is over, so a restart neither splits a row nor repeats one.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from cutterhead_client.feed.queue import Queue, Row

type Value = float | str | None

# The tags of one scan are stamped up to this far apart, and may arrive this much out of order.
SCAN_SECONDS, LATE_SECONDS = 0.5, 2.0
# Readings are remembered for this long, so that one that is delivered twice is known.
_REMEMBERED_SECONDS = 120
_LONGEST_TEXT = 200


class Reading(NamedTuple):
    time: float
    tag: str
    value: Value


def as_value(sent: Any) -> Value:
    """None for what a cell cannot hold, such as an array or NaN."""
    if isinstance(sent, str):
        return sent[:_LONGEST_TEXT].encode(errors="replace").decode()
    return float(sent) if isinstance(sent, int | float) and abs(sent) < 1e300 else None


class Scans:
    """A tag that has no reading in a scan keeps its value from `held`.

    `until` is the time of the latest reading that is in a row.
    """

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.held: dict[str, Value] = queue.recall("held", {})
        self.until: float = queue.recall("until", 0.0)

    def add(self, readings: Iterable[Reading]) -> None:
        with self._queue.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, 0)", readings)

    def close(self, latest: float = math.inf) -> None:
        """Queues the scans that are over, now that readings from this time have come."""
        with self._queue.transaction() as db:
            rows = []
            for first, last, values in self._open():
                # Those far ahead are from before the clock was set back.
                if latest - LATE_SECONDS - SCAN_SECONDS < first < latest + _REMEMBERED_SECONDS:
                    continue
                if not self.until - _REMEMBERED_SECONDS < first <= self.until:
                    values = self.held = self.held | values
                    self.until = last
                rows.append(values | {"time": first})
                db.execute("UPDATE readings SET done = 1 WHERE time BETWEEN ? AND ?", (first, last))
            if rows:
                db.execute(
                    "DELETE FROM readings WHERE done AND time < ?",
                    (self.until - _REMEMBERED_SECONDS,),
                )
                self._save(rows)

    def send_early(self) -> None:
        """Queues what there is of the open scans. The server fills in the rest once they close."""
        self._queue.put_rows([values | {"time": first} for first, _, values in self._open()])

    def repeat(self, time: float) -> None:
        """Queues a row in which nothing has changed."""
        self.until = time
        self._save([self.held | {"time": time}])

    def _save(self, rows: list[Row]) -> None:
        with self._queue.transaction():
            self._queue.put_rows(rows)
            self._queue.remember("held", self.held)
            self._queue.remember("until", self.until)

    def _open(self) -> Iterator[tuple[float, float, dict[str, Value]]]:
        """The first and last time of each scan that is in no row yet, and its values."""
        with self._queue.transaction() as db:
            waiting = db.execute(
                "SELECT time, tag, value FROM readings WHERE NOT done ORDER BY time"
            ).fetchall()
        first = last = 0.0
        scan: dict[str, Value] = {}
        for time, readings in groupby(waiting, lambda reading: reading[0]):
            values = {tag: value for _, tag, value in readings}
            if scan and (time - first >= SCAN_SECONDS or not scan.keys().isdisjoint(values)):
                yield first, last, scan
                scan = {}
            first, last = first if scan else time, time
            scan |= values
        if scan:
            yield first, last, scan
