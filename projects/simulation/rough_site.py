"""A simulated drive as a rough site would log and send it. It supports no claim about accuracy."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from projects.columns import Columns, length, take
from projects.drive.boring import boring

Random = np.random.Generator
Fault = Callable[[Columns, Random], Columns]
_DAY = 86_400


def _span(rows: Columns, random: Random, rings: float) -> slice:
    """About this many rings' worth of rows, away from both ends."""
    count = length(rows)
    size = int(random.uniform(0.5, 1.5) * rings * count / len(np.unique(rows["ring"])))
    start = int(random.integers(count // 10, count * 9 // 10 - size))
    return slice(start, start + size)


def _changed(rows: Columns, name: str, where: slice | int, values: Any) -> Columns:
    changed = rows[name].copy()
    changed[where] = values
    return rows | {name: changed}


def outage(rows: Columns, random: Random) -> Columns:
    return take(rows, np.delete(np.arange(length(rows)), _span(rows, random, 3)))


def stops_dropped(rows: Columns, random: Random) -> Columns:
    return take(rows, boring(rows))


def frozen_chainage(rows: Columns, random: Random) -> Columns:
    span = _span(rows, random, 2)
    return _changed(rows, "chainage", span, rows["chainage"][span.start])


def leaping_chainage(rows: Columns, random: Random) -> Columns:
    span = _span(rows, random, 1)
    wrong = [0, rows["chainage"][span] + 300, rows["chainage"][span] - 40]
    return _changed(rows, "chainage", span, wrong[random.integers(3)])


def rebase(rows: Columns, random: Random) -> Columns:
    later = slice(_span(rows, random, 1).start, None)
    return _changed(rows, "chainage", later, rows["chainage"][later] + random.choice([500, -700]))


def ring_reset(rows: Columns, random: Random) -> Columns:
    ring = rows["ring"]
    third = int(ring.max()) // 3
    last = int(random.integers(third, 2 * third))
    return rows | {"ring": np.where(ring > last, ring - last, ring)}


def bad_row(rows: Columns, random: Random) -> Columns:
    """One row, often the first or the last, with a wrong place, a bad clock or a sentinel."""
    row = int(random.choice([0, length(rows) - 1, *random.integers(length(rows), size=2)]))
    wrong = [
        *(("chainage", value) for value in (0, 99_999)),
        *(("ring", value) for value in (9999, 0 if rows["ring"][row] > 2 else 500)),
        *(("time", value) for value in (946_684_800, rows["time"][row] + 3 * _DAY + 1)),
        *(("torque", 1e12), ("advance_speed", 65_535), ("stroke", 32_767)),
    ]
    name, value = wrong[random.integers(len(wrong))]
    return _changed(rows, name, row, value) if name in rows else rows


# In the order in which they are applied: what a sensor gets wrong, and then what a logger drops.
FAULTS: dict[str, Fault] = {
    fault.__name__: fault
    for fault in (
        frozen_chainage,
        leaping_chainage,
        rebase,
        ring_reset,
        outage,
        stops_dropped,
        bad_row,
    )
}


def roughen(rows: Columns, seed: int, faults: Iterable[str] = FAULTS) -> Columns:
    random = np.random.default_rng(seed)
    for name in (name for name in FAULTS if name in faults):
        rows = FAULTS[name](rows, random)
    return rows


def batches(rows: Columns, seed: int, count: int) -> list[Columns]:
    """The rows in batches that overlap and come in any order, some of them twice."""
    random = np.random.default_rng(seed)
    cuts = np.r_[0, np.sort(random.integers(1, length(rows), count - 1)), length(rows)]
    parts = [take(rows, slice(cuts[n], cuts[n + 1] + 3)) for n in range(count)]
    return [parts[n % count] for n in random.permutation(count + count // 5)]
