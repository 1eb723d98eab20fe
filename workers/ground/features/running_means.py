"""Averages raw rows into samples as they arrive, without looking ahead."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from projects.columns import Columns, Mask, column, concatenate, length, take
from projects.drive.boring import boring
from projects.drive.cycles import mark
from workers.ground.arrays import Array, Ints
from workers.ground.features.readings import (
    HIGHEST,
    ROUGHNESS,
    Sampling,
    finite,
    for_marking,
    readings,
    with_indices,
)
from workers.ml.packing import storable

_STOPPED_ROWS_KEPT = 8  # enough to end a cycle in a log without times


@storable("OpenSample")
@dataclass(frozen=True)
class OpenSample:
    """The sample under way. With no `tail` there is none."""

    tail: Columns  # the last boring row, and a few after it
    rank: int  # of that row in its cycle
    sums: Array  # (2, names): of the readings so far, and of their number


class RunningMeans(NamedTuple):
    """Entry 0 is the sample as it stood before the new rows. Then comes one per boring row."""

    means: Columns  # of the sample so far
    sample: Ints  # 0 for the one that was under way
    starting: Mask  # the cycle is still starting up, so its means say little of the ground
    entry: Ints  # for each new row, the latest entry
    after: OpenSample


def running_means(
    rows: Columns, before: OpenSample, names: list[str], sampling: Sampling
) -> RunningMeans:
    """Every one of `names` is averaged, and no other column is kept."""
    old = length(before.tail)
    rows = finite({name: column(rows, name) for name in names})
    rows = concatenate([before.tail, rows])
    marked = for_marking(rows, sampling.has_loads)
    bored = old + np.flatnonzero(boring(marked)[old:])
    opens = mark(marked).opens_cycle[bored] if sampling.by_cycle else bored == (-1 if old else 0)
    opens = np.r_[False, opens]
    opens[1:2] |= not old
    entries = np.arange(len(opens))
    rank = entries - np.maximum.accumulate(np.where(opens, entries, -before.rank))
    steady = rank - sampling.start_up
    new = (entries > 0) & ((rank == 0) | ((steady > 0) & (steady % sampling.rows == 0)))

    read = readings(rows, sampling)
    if sampling.by_cycle:
        read[ROUGHNESS][bored[opens[1:]]] = np.nan  # a step from another cycle is no roughness
    table = np.transpose([read[name][bored] for name in names])
    added = np.stack([np.nan_to_num(table), ~np.isnan(table)], axis=1)
    # Start-up rows count for their cycle only until its steady part begins.
    sums = _running(
        np.concatenate([before.sums[None], added]), new | ((entries > 0) & (steady == 0))
    )
    values = sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan)
    means = dict(zip(names, values.T, strict=True))
    for name in set(HIGHEST) & set(names):
        means[name] = np.r_[rows[name][:1] if old else np.nan, rows[name][bored]]

    # Where each row is a whole cycle there is no start-up to wait for.
    alone = (rank == 0) & np.r_[opens[1:], len(rank) > 1 and rank[-2] == 0 and old + len(rank) > 2]
    last = bored[-1] if len(bored) else 0
    tail = take(rows, slice(last, last + _STOPPED_ROWS_KEPT)) if old or len(bored) else {}
    return RunningMeans(
        with_indices(means, sampling),
        new.cumsum(),
        (steady < 0) & ~alone,
        bored.searchsorted(np.arange(old, length(rows)), "right"),
        OpenSample(tail, int(rank[-1]), sums[-1]),
    )


def _running(terms: Array, restarts: Mask) -> Array:
    """Each stretch is summed on its own, so that one wild reading cannot spoil later ones."""
    parts = np.split(terms, np.flatnonzero(restarts))
    return np.concatenate([part.cumsum(axis=0) for part in parts])
