"""A feed's original as batches again. It has one line of JSON for each batch that was posted.

A gateway may post a row a second for years. So batches are read many at a time, and stay joined
wherever that cannot change what is stored.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

import numpy as np

from projects.columns import Floats, take
from projects.logs import originals
from projects.models import Log
from projects.reading.batches import Batch
from projects.reading.options import Options
from projects.reading.records import Records, read_records

_CELLS_AT_A_TIME = 50_000
_DAY = 86_400


def batches(log: Log, options: Options, latest: Callable[[], float | None]) -> Iterator[Batch]:
    """`latest` gives the latest time among the batches that have been taken so far."""

    def read(records: Records) -> Batch:
        mapping, batch = read_records(records, log.mapping, options, latest())
        log.mapping |= mapping
        return batch

    for posted in _alike(log):
        joined = read([record for records in posted for record in records])
        times = joined.columns.get("time")
        if times is not None and _clocks_change(times, options.time_zone):
            yield from map(read, posted)
        else:
            yield from _split(joined, [len(records) for records in posted])


def _alike(log: Log) -> Iterator[list[Records]]:
    """Runs of batches that have the same keys."""
    posted = (json.loads(line) for part in originals.parts(log) for line in part.splitlines())
    for keys, alike in groupby(posted, lambda records: set().union(*records)):
        some: list[Records] = []
        cells = 0
        for records in alike:
            size = len(records) * len(keys)
            if some and cells + size > _CELLS_AT_A_TIME:
                yield some
                some, cells = [], 0
            some.append(records)
            cells += size
        yield some


def _clocks_change(times: Floats, time_zone: str) -> bool:
    """Around a change, a time is read by what was stored before its batch came."""
    days = np.unique(times // _DAY)[:, None] + [-1, 2]
    zone = ZoneInfo(time_zone)
    return len({datetime.fromtimestamp(day * _DAY, zone).utcoffset() for day in days.flat}) > 1


def _split(joined: Batch, sizes: list[int]) -> Iterator[Batch]:
    """A batch that repeats a time or steps back is taken alone, as is any that has no times."""
    starts = np.r_[0, np.cumsum(sizes)]
    joined.lines = joined.lines - np.repeat(starts[:-1], sizes)
    alone = np.ones(len(sizes), bool)
    if (times := joined.columns.get("time")) is not None:
        behind = np.r_[False, times[1:] <= np.maximum.accumulate(times)[:-1]]
        alone = np.logical_or.reduceat(behind, starts[:-1])
    cuts = starts[np.r_[True, alone[:-1] | alone[1:], True]]
    for first, end in pairwise(cuts):
        yield replace(
            joined,
            columns=take(joined.columns, slice(first, end)),
            lines=joined.lines[first:end],
            ground=joined.ground and joined.ground[first:end],
            unreadable={} if first else joined.unreadable,
        )
