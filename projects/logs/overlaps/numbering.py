"""Positions for rows that have no time, chainage or ring."""

import numpy as np

from projects.columns import Columns, Floats, column, concatenate
from projects.logs.overlaps import copies, matching
from projects.logs.pieces import Pieces
from projects.logs.store import POSITION

# A live batch can only repeat rows that were sent lately.
_RECENT_ROWS = 10_000


class Numbering:
    """Numbers one table's rows as they come, unless an overlap shows where they belong.

    Stored rows keep their numbers, so rows that go before them get fractions or negative ones.
    """

    def __init__(self, pieces: Pieces, first_block: Columns, live: bool) -> None:
        self._pieces, self._live, self._may_insert = pieces, live, not live
        self._names: list[str] = []
        self._sensors = [] if live else copies.telling_sensors(first_block, pieces.tunnel.columns)
        prints, kept = [np.empty(0, np.uint64)], [{POSITION: np.empty(0)}]
        for piece in pieces.between(self._next() - _RECENT_ROWS if live else -np.inf, np.inf):
            rows = piece.load()
            self._names = self._names or [name for name in first_block if name in rows]
            prints.append(matching.fingerprints(rows, self._names))
            kept.append({name: column(rows, name) for name in (POSITION, *self._sensors)})
        self._earlier = matching.ByContent(np.concatenate(prints))
        self._stored = concatenate(kept)

    def positions(self, block: Columns) -> Floats:
        match = self._earlier.match(matching.fingerprints(block, self._names), not self._live)
        stored = self._stored[POSITION]
        if self._sensors and len(stored):
            # Before they are numbered, all rows are at one position.
            theirs = self._stored | {POSITION: np.zeros(len(stored))}
            ours = block | {POSITION: np.zeros(len(match))}
            match = copies.extend(match, theirs, ours, self._sensors)
        known = match >= 0
        # For each new row, the stored row that it goes before.
        gap = np.full(len(match), len(stored))
        if self._may_insert and known.any():
            above = np.maximum.accumulate(np.where(known, np.arange(len(match)), -1))
            gap = np.where(above >= 0, match[above] + 1, match[known][0])
        # Two blocks that were fitted into one gap would be shuffled together.
        self._may_insert = False
        positions = np.empty(len(match))
        positions[known] = stored[match[known]]
        for before in np.unique(gap[~known]):
            rows = np.flatnonzero(~known & (gap == before))
            if before == len(stored):
                positions[rows] = self._next() + np.arange(len(rows))
            else:
                low = stored[before - 1] if before else stored[0] - len(rows) - 1
                positions[rows] = np.linspace(low, stored[before], len(rows) + 2)[1:-1]
        return positions

    def _next(self) -> int:
        return int(self._pieces.all[-1].last) + 1 if self._pieces.all else 0
