"""The one way rows enter a tunnel: each once, in drive order, whatever order they come in."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from projects import sql
from projects.columns import Columns, Floats, concatenate, length, take
from projects.errors import Refusal
from projects.logs import ordering, store
from projects.logs.overlaps import copies, matching, open_ends
from projects.logs.overlaps.numbering import Numbering
from projects.logs.pieces import Piece, Pieces, check_crowding
from projects.logs.report import LINE, Tally
from projects.logs.store import ARRIVAL, POSITION
from projects.models import Order, Tunnel
from projects.reading.batches import OpenEnd
from projects.reading.limits import MAX_COLUMNS

# With this share of distinct positions, a position names one row.
_NEARLY_ALL = 0.9
_ROWS_TO_JUDGE_BY = 20
# Every batch costs time for each piece, so those of a feed that is read again are joined in time.
_MOST_WAITING_PIECES = 50
_MOST_OPEN_LOGS = 200


class Writer:
    """Use inside a transaction that holds `store.lock`, and finish with `close`."""

    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel = tunnel
        self.live = False
        self.pieces = Pieces(tunnel)
        self.changed = False
        self.arrival = tunnel.revision + 1

    @cached_property
    def open_ends(self) -> list[OpenEnd]:
        cut = self.tunnel.logs.exclude(open_ends=[]).values_list("open_ends", flat=True)
        return [end for ends in cut[:_MOST_OPEN_LOGS] for end in ends]

    def add(self, blocks: Iterable[Columns], tally: Tally, live: bool) -> None:
        """Add one table, or one `live` batch. Blocks are in file order, with a `LINE` column."""
        self.live, first, last = live, np.inf, -np.inf
        for block in self._positioned(self._registered(blocks)):
            position = block[POSITION]
            if (position[1:] < position[:-1]).any():
                block = take(block, self._sorted(position))
            tally.see(block, Order(self.tunnel.order))
            start, end = block[POSITION][[0, -1]]
            # A file that is out of order meets its own earlier rows, and is no copy of those.
            self._merge(block, tally, may_be_copy=not live and (start > last or end < first))
            first, last = min(first, start), max(last, end)
            waiting = self.pieces.waiting_rows()
            if sum(waiting) > self.pieces.full or len(waiting) > _MOST_WAITING_PIECES:
                self.pieces.save(compact=True, more_to_come=True)

    def remove(self, first: float, last: float) -> None:
        for piece in self.pieces.between(first, last):
            if first <= piece.first and piece.last <= last:
                self.pieces.drop(piece)
            else:
                rows = piece.load()
                outside = (rows[POSITION] < first) | (rows[POSITION] > last)
                self.pieces.put(take(rows, outside), instead_of=piece)
            self.changed = True

    def close(self, compact: bool = True) -> None:
        self.pieces.save(compact)
        self.tunnel.row_count = sum(piece.rows for piece in self.pieces.all)
        self.tunnel.revision += self.changed
        self.tunnel.rows_clock = self.tunnel.rows_clock or self.tunnel.clock
        kept = ["order", "row_count", "columns", "ground_spellings", "revision", "edition"]
        sql.save(self.tunnel, [*kept, "mapping", "answers", "rows_clock", "fed_at"])

    def _registered(self, blocks: Iterable[Columns]) -> Iterator[Columns]:
        for block in filter(length, blocks):
            known = {LINE, *self.tunnel.columns}
            self.tunnel.columns += [name for name in block if name not in known]
            if len(self.tunnel.columns) > MAX_COLUMNS:
                raise Refusal(f"A tunnel may have {MAX_COLUMNS:,} columns; these would add more.")
            self.tunnel.order = self.tunnel.order or ordering.choose(block)
            for end in () if self.live else self.open_ends:
                self.changed |= open_ends.finish(self.pieces, end, block)
            yield block

    def _positioned(self, blocks: Iterable[Columns]) -> Iterator[Columns]:
        """Give rows their positions, and keep rows at one position in one block."""
        numbering: Numbering | None = None
        held: Columns | None = None
        for block in blocks:
            if self.tunnel.order == Order.ROW:
                numbering = numbering or Numbering(self.pieces, block, self.live)
                yield block | {POSITION: numbering.positions(block)}
                continue
            if held is not None:
                at = held[POSITION]
                other = np.flatnonzero(at != at[-1])
                end = int(other[-1]) + 1 if len(other) else 0
                if end:
                    yield take(held, slice(end))
                check_crowding(len(at) - end)
                block = concatenate([take(held, slice(end, None)), block])
            held = block | {POSITION: ordering.positions(block, Order(self.tunnel.order))}
        if held is not None:
            yield held

    @staticmethod
    def _sorted(position: Floats) -> matching.Indices:
        """Rows at one position keep their order, counted from the end if the newest is first."""
        steps = np.diff(position)
        rows = np.arange(len(position))
        newest_first = not (steps > 0).any()
        return rows[::-1] if newest_first else position.argsort(kind="stable")

    def _merge(self, block: Columns, tally: Tally, may_be_copy: bool) -> None:
        block, exact = self._without_repeats(block, tally)
        position, start, contested = block[POSITION], 0, []
        for piece in self.pieces.between(position[0], position[-1]):
            first, end = (
                position.searchsorted(piece.first),
                position.searchsorted(piece.last, "right"),
            )
            self._insert(take(block, slice(start, first)), tally)
            if first < end:
                rows = take(block, slice(first, end))
                contested.append(self._join(piece, rows, exact, may_be_copy, tally))
            start = int(end)
        if may_be_copy and contested and self.tunnel.order == Order.RING:
            copies.check_rings(np.concatenate(contested), len(position))
        self._insert(take(block, slice(start, None)), tally)

    def _without_repeats(self, block: Columns, tally: Tally) -> tuple[Columns, bool]:
        """The block with each row once, and whether a position names one row in it."""
        position = block[POSITION]
        if store.distinct(position) == len(position):
            return block, self._exact(len(position), len(position))
        if self._samples_by_chainage(position):
            return block, self._exact(store.distinct(position), len(position))
        prints = matching.fingerprints(block, (name for name in block if name != LINE))
        once = np.sort(np.unique(prints, return_index=True)[1])
        if not self._exact(store.distinct(position), len(once)):
            return block, False
        tally.repeated += len(position) - len(once)
        block = take(block, once)
        if self.tunnel.order == Order.TIME:
            # Two cycles can share a chainage, but one moment has one reading.
            first = np.diff(block[POSITION], prepend=-np.inf) > 0
            block, rivals = take(block, first), take(block, ~first)
            lines = rivals.pop(LINE)
            match = block[POSITION].searchsorted(rivals[POSITION])
            joined, clashes = matching.join(block, rivals, match)
            tally.repeat(len(lines), clashes, rivals | {LINE: lines})
            block = joined or block
        return block, True

    def _exact(self, positions: int, rows: int) -> bool:
        stored = sum(piece.rows for piece in self.pieces.all)
        stored_positions = sum(piece.positions for piece in self.pieces.all)
        if stored_positions < _NEARLY_ALL * stored:
            return False
        if positions < _NEARLY_ALL * rows and (rows >= _ROWS_TO_JUDGE_BY or not stored):
            return False
        # A time or a row number names one row until shown otherwise; a ring has to show it.
        return self.tunnel.order in (Order.TIME, Order.ROW) or max(stored, positions) >= 5

    def _samples_by_chainage(self, position: Floats) -> bool:
        """Such rows pile up at one chainage, and can be all alike, whenever the machine stands."""
        if ordering.COLUMN.get(Order(self.tunnel.order)) != "chainage":
            return False
        steps, pieces = np.diff(np.unique(position)), self.pieces.all
        if len(steps) >= 5 or not pieces:
            return not len(steps) or bool(np.median(steps) <= ordering.CYCLE_METRES)
        metres = pieces[-1].last - pieces[0].first
        return metres <= ordering.CYCLE_METRES * sum(piece.positions for piece in pieces)

    def _insert(self, rows: Columns, tally: Tally) -> None:
        if added := len(rows.pop(LINE)):
            self.pieces.put(rows | {ARRIVAL: np.full(added, float(self.arrival))})
            tally.added += added
            self.changed = True

    def _match(self, stored: Columns, new: Columns, exact: bool) -> matching.Indices:
        match, samples = np.full(length(new), -1), self._samples_by_chainage(new[POSITION])
        if exact:
            match = matching.by_position(stored[POSITION], new[POSITION])
        if self.live and self.tunnel.order == Order.TIME:
            match[matching.elsewhere(stored, new, match)] = -1
        # Rows that only touch the stored ones go on from a stop; they do not contradict them.
        if touching := np.count_nonzero(match >= 0) == 1 and samples:
            match[:] = -1
        shared_places = any(store.distinct(rows[POSITION]) < length(rows) for rows in (stored, new))
        if touching or shared_places or not exact:
            shared = [name for name in new if name in stored]
            earlier = matching.ByContent(matching.fingerprints(stored, shared))
            found = earlier.match(matching.fingerprints(new, shared), not self.live, exact)
            match = np.where(match < 0, found, match)
        return match

    def _join(
        self, piece: Piece, new: Columns, exact: bool, may_be_copy: bool, tally: Tally
    ) -> Floats:
        """Returns the positions that `copies.contested` finds."""
        stored, lines, contested = piece.load(), new.pop(LINE), np.empty(0)
        match = self._match(stored, new, exact)
        if may_be_copy and (names := copies.telling_sensors(new, stored)):
            match = copies.extend(match, stored, new, names)
            contested = copies.contested(match, stored[POSITION], new[POSITION])
        joined, clashes = matching.join(stored, new, match, self.arrival)
        if clashes and not self.live:
            tally.unrelated += copies.unrelated(match, stored, new)
        tally.added += int(np.count_nonzero(match < 0))
        tally.repeat(int(np.count_nonzero(match >= 0)), clashes, new | {LINE: lines})
        if joined is not None:
            self.pieces.put(joined, instead_of=piece)
            self.changed = True
        return contested
