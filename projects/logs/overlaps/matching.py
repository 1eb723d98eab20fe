"""Telling which new rows are already stored, and joining the two.

A match is an array with, for each new row, the index of the same row among the stored, or -1.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, column, concatenate, length, take
from projects.logs.store import ARRIVAL, POSITION

type Indices = NDArray[np.intp]
type Fingerprints = NDArray[np.uint64]

_ROWS_THAT_PROVE_OVERLAP = 3


class Clash(NamedTuple):
    """The new rows that disagree with the stored ones in one column."""

    name: str
    rows: Indices
    stored: Floats


def fingerprints(columns: Columns, names: Iterable[str]) -> Fingerprints:
    prints = np.zeros(length(columns), dtype=np.uint64)
    for name in names:
        values = column(columns, name)
        # One bit pattern for every NaN, and one for both zeros.
        bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
        prints = (prints ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        prints ^= prints >> np.uint64(29)
    return prints


def by_position(stored: Floats, new: Floats) -> Indices:
    """For logs in which a position names one row. Where it names a few, it matches none."""
    at = stored.searchsorted(new)
    alone = new.searchsorted(new, "right") - new.searchsorted(new) == 1
    return np.where(alone & (stored.searchsorted(new, "right") - at == 1), at, -1)


def elsewhere(stored: Columns, new: Columns, match: Indices) -> NDArray[np.bool_]:
    """The rows that share only their time with their match, as when a clock has been set back."""

    def differs(name: str) -> NDArray[np.bool_]:
        return np.abs(column(stored, name)[match] - column(new, name)) > 0.01

    return (match >= 0) & (differs("ring") | differs("chainage")) & differs("torque")


class ByContent:
    """For logs with many rows to a position, or no position: rows match by their values.

    Equal values alone prove nothing, as a machine that stands still repeats itself. So matches grow
    outwards from rows that occur once on each side, and count only if they form a real overlap.
    """

    def __init__(self, stored: Fingerprints) -> None:
        self.stored = stored
        prints, at, counts = np.unique(stored, return_index=True, return_counts=True)
        self.single, self.at = prints[counts == 1], at[counts == 1]

    def match(self, new: Fingerprints, one_row_overlaps: bool, placed: bool = False) -> Indices:
        """Files often repeat the row at their border; batches from a live feed do not.

        `placed` rows hold a position that few others share, which is proof enough.
        """
        rows, stored = np.arange(len(new)), self.stored
        if len(new) > 1 and np.array_equal(new, stored):
            return rows
        prints, at, counts = np.unique(new, return_index=True, return_counts=True)
        _, mine, theirs = np.intersect1d(
            prints[counts == 1], self.single, assume_unique=True, return_indices=True
        )
        match = np.full(len(new), -1)
        match[at[counts == 1][mine]] = self.at[theirs]
        if not len(mine):
            return match
        anchors = match >= 0
        self._grow(match, new, rows, anchors)
        self._grow(match[::-1], new[::-1], rows[::-1], anchors[::-1])
        # Two runs can reach the same stored row across a plateau. It is still only one row.
        _, once = np.unique(match, return_index=True)
        match[np.setdiff1d(rows, once)] = -1

        found = np.count_nonzero(match >= 0)
        in_step = np.count_nonzero((np.diff(match) == 1) & (match[:-1] >= 0))
        at_border = found in (len(stored) - match[0], match[-1] + 1)
        proved = (
            placed
            or in_step + 1 >= _ROWS_THAT_PROVE_OVERLAP
            or found == len(new)
            or (at_border and found > 1)
            or (one_row_overlaps and (found == len(stored) or max(match[0], match[-1]) >= 0))
        )
        return match if proved else np.full(len(new), -1)

    def _grow(
        self, match: Indices, new: Fingerprints, rows: Indices, anchors: NDArray[np.bool_]
    ) -> None:
        """Carry each anchor's match on through the rows after it, while they stay equal."""
        here = np.arange(len(new))
        anchor = np.maximum.accumulate(np.where(anchors, here, -1))
        guess = match[anchor] + rows - rows[anchor]
        inside = (anchor >= 0) & (guess >= 0) & (guess < len(self.stored))
        equal = inside & (self.stored[np.where(inside, guess, 0)] == new)
        unbroken = np.maximum.accumulate(np.where(equal, -1, here)) < anchor
        grown = unbroken & (match < 0)
        match[grown] = guess[grown]


def join(
    stored: Columns, new: Columns, match: Indices, arrival: int | None = None
) -> tuple[Columns | None, list[Clash]]:
    """The stored rows with the new ones among them, or None if those add nothing.

    A stored value stands. A matching row fills only the cells that were empty.
    The rows that are added or filled are marked with `arrival`, if there is one.
    """
    same = np.flatnonzero(match >= 0)
    joined, clashes, filled = dict(stored), [], np.zeros(length(stored), bool)
    for name, values in new.items() if len(same) else ():
        kept, sent = column(stored, name)[match[same]], values[same]
        differ = np.abs(kept - sent) > 1e-9 * np.abs(kept)
        if differ.any():
            clashes.append(Clash(name, same[differ], kept[differ]))
        fills = np.isnan(kept) & ~np.isnan(sent)
        if fills.any():
            joined[name] = column(stored, name).copy()
            joined[name][match[same[fills]]] = sent[fills]
            filled[match[same[fills]]] = True
    added = match < 0
    if arrival is not None:
        joined[ARRIVAL] = np.where(filled, arrival, column(stored, ARRIVAL))
        new = new | {ARRIVAL: np.full(len(match), float(arrival))}
    if not added.any():
        return (joined if filled.any() else None), clashes
    joined = concatenate([joined, take(new, added)])
    rank = np.concatenate([np.arange(length(stored)), _ranks(new[POSITION], match)[added]])
    return take(joined, np.lexsort((rank, joined[POSITION]))), clashes


def _ranks(position: Floats, match: Indices) -> Floats:
    """Among stored rows at its position, a new row goes beside its matched neighbour, or last."""
    here = np.arange(len(match))
    above = np.maximum.accumulate(np.where(match >= 0, here, 0))
    below = np.minimum.accumulate(np.where(match >= 0, here, len(match) - 1)[::-1])[::-1]
    beside = [(match[row] >= 0) & (position[row] == position) for row in (above, below)]
    return np.select(beside, [match[above] + 0.5, match[below] - 0.5], np.inf)
