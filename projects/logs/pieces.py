"""A tunnel's chunks while they are being changed: some in PostgreSQL, some in memory."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from projects import sql
from projects.columns import Columns, concatenate, length, take
from projects.errors import Refusal
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Chunk, Order, Tunnel

CELLS_A_CHUNK = 2_000_000
MAX_ROWS_A_CHUNK = 65_536
# Rows that lie over a minute apart are hardly summed up, so their chunks are kept short.
_SPARSE_SECONDS, _SPARSE_ROWS = 60, 1_000
MAX_ROWS_AT_ONE_POSITION = 500_000
# A chunk is not written again for rows that are this many times fewer.
_TIER = 8
_LISTING = """
    SELECT first, last, rows, positions, id FROM projects_chunk WHERE tunnel_id = %s ORDER BY last
"""


@dataclass(eq=False)
class Piece:
    """Either a stored chunk (`pk`) or rows that wait to be stored (`columns`)."""

    first: float
    last: float
    rows: int
    positions: int
    pk: int | None = None
    columns: Columns | None = None

    @classmethod
    def of(cls, columns: Columns, pk: int | None = None) -> Piece:
        position = columns[POSITION]
        figures = float(position[0]), float(position[-1]), len(position), store.distinct(position)
        return cls(*figures, pk, None if pk else columns)

    def load(self) -> Columns:
        return self.columns or store.load_chunk(self.pk or 0)


class Pieces:
    """In drive order, and never split between rows at one position."""

    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel = tunnel
        self.all = [Piece(*fields) for fields in sql.execute(_LISTING, [tunnel.pk])]
        self.dropped: list[int] = []

    @property
    def full(self) -> int:
        """The rows in a full chunk."""
        return min(CELLS_A_CHUNK // (len(self.tunnel.columns) + 1), MAX_ROWS_A_CHUNK)

    def between(self, first: float, last: float) -> list[Piece]:
        start = bisect_left(self.all, first, key=lambda piece: piece.last)
        return self.all[start : bisect_right(self.all, last, key=lambda piece: piece.first)]

    def put(self, columns: Columns, instead_of: Piece | None = None) -> None:
        if instead_of:
            self.drop(instead_of)
        if length(columns):
            self._insert(Piece.of(columns))

    def drop(self, piece: Piece) -> None:
        self.all.remove(piece)
        if piece.pk:
            self.dropped.append(piece.pk)

    def waiting_rows(self) -> list[int]:
        """The size of each piece that is not stored yet."""
        return [piece.rows for piece in self.all if piece.columns]

    def loose_ends(self) -> int:
        """How many chunks compaction would save."""
        pairs = (pair for pair in pairwise(self.all) if pair[0].rows <= _TIER * pair[1].rows)
        return sum(self.small(one) and self.small(two) for one, two in pairs)

    def save(self, compact: bool, more_to_come: bool = False) -> None:
        """Store the waiting rows. `compact` joins them, and each other, with small neighbours."""

        def open_to_change(piece: Piece) -> bool:
            return piece.columns is not None or (compact and self.small(piece))

        runs = [list(run) for changing, run in groupby(self.all, open_to_change) if changing]
        for run in runs:
            while len(run) > 1 and run[0].pk and run[0].rows > _TIER * _rows(run[1:]):
                del run[0]
            if len(run) == 1 and run[0].pk:
                continue
            columns = concatenate([piece.load() for piece in run])
            for piece in run:
                self.drop(piece)
            *chunks, rest = self._split(columns)
            if more_to_come and run is runs[-1]:
                self.put({name: values.copy() for name, values in rest.items()})
            else:
                chunks.append(rest)
            for chunk in chunks:
                self._insert(Piece.of(chunk, store.save_chunk(self.tunnel, chunk)))
        if self.dropped:
            Chunk.objects.filter(pk__in=self.dropped).delete()
            self.dropped = []

    def small(self, piece: Piece) -> bool:
        return piece.rows < self._full_at((piece.last - piece.first) / piece.rows) // 2

    def _full_at(self, step: float) -> int:
        sparse = self.tunnel.order == Order.TIME and step > _SPARSE_SECONDS
        return min(self.full, _SPARSE_ROWS) if sparse else self.full

    def _insert(self, piece: Piece) -> None:
        self.all.insert(bisect_left(self.all, piece.first, key=lambda other: other.first), piece)

    def _split(self, columns: Columns) -> Iterator[Columns]:
        position, start = columns[POSITION], 0
        while start < len(position):
            steps = np.diff(position[start : start + _SPARSE_ROWS])
            full = self._full_at(float(np.median(steps)) if len(steps) else 0)
            last = position[min(start + full, len(position)) - 1]
            end = int(position.searchsorted(last, "right"))
            check_crowding(end - int(position.searchsorted(last)))
            yield take(columns, slice(start, end))
            start = end


def _rows(pieces: list[Piece]) -> int:
    return sum(piece.rows for piece in pieces)


def check_crowding(rows_at_one_position: int) -> None:
    if rows_at_one_position > MAX_ROWS_AT_ONE_POSITION:
        raise Refusal(
            f"Over {MAX_ROWS_AT_ONE_POSITION:,} rows have the same time, chainage or ring, so that "
            "column cannot order them. Check its mapping."
        )
