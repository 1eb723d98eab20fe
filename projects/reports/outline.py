"""Each column's least and greatest reading in some thousand pieces of the drive.

With it, a chart of any length of the drive reads about the same amount, and loses no peak. The
latest rows, which are still being compacted, are left to be read raw.
"""

import math
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects import sql
from projects.columns import Columns, Floats, concatenate, length, take
from projects.drive import usable
from projects.logs import codec
from projects.logs.pieces import Pieces
from projects.logs.store import POSITION
from projects.models import Outline, Summary, Tunnel

_MOST_PIECES, _MOST_CELLS, _FEWEST_ROWS = 6_000, 1_000_000, 32
_ROWS = "_rows"


class Envelope(NamedTuple):
    """Consecutive pieces of the drive. Raw rows are pieces of one row."""

    low: Columns
    high: Columns
    rows: Floats

    @classmethod
    def of(cls, rows: Columns) -> Envelope:
        return cls(rows, rows, np.ones(length(rows)))

    @classmethod
    def joined(cls, parts: list[Envelope]) -> Envelope:
        lows, highs, rows = zip(*parts, strict=True)
        return cls(concatenate(lows), concatenate(highs), np.concatenate(rows))

    def only(self, pieces: slice | NDArray[Any]) -> Envelope:
        return Envelope(take(self.low, pieces), take(self.high, pieces), self.rows[pieces])

    def merged(self, starts: NDArray[np.intp]) -> Envelope:
        return Envelope(
            {name: np.fmin.reduceat(values, starts) for name, values in self.low.items()},
            {name: np.fmax.reduceat(values, starts) for name, values in self.high.items()},
            np.add.reduceat(self.rows, starts),
        )

    def coarser(self, rows_a_piece: float) -> Envelope:
        before = self.rows.cumsum() - self.rows
        starts = before.searchsorted(np.arange(0, before[-1] + 1, rows_a_piece))
        return self.merged(starts[np.diff(starts, append=len(before)) > 0])


def load(tunnel: Tunnel, summary: Summary, names: Iterable[str]) -> Envelope:
    """As much of the stored outline, from the start of the drive, as is still true of the rows."""
    names = list(dict.fromkeys([POSITION, *names]))
    made = summary.outlined
    if made.get("edition") != tunnel.edition:
        return Envelope.of({name: np.empty(0) for name in names})
    listing = "SELECT name, data FROM projects_outline WHERE tunnel_id = %s AND name = ANY (%s)"
    found = dict(sql.execute(listing, [tunnel.pk, [_ROWS, *names]]))
    rows = codec.decode(found.pop(_ROWS))
    halves = {
        name: codec.decode(found[name]) if name in found else np.full(2 * len(rows), np.nan)
        for name in names
    }
    outline = Envelope(take(halves, slice(len(rows))), take(halves, slice(len(rows), None)), rows)
    later = "SELECT min(first) FROM projects_chunk WHERE tunnel_id = %s AND id > %s"
    [(changed,)] = sql.execute(later, [tunnel.pk, made["chunk"]])
    low, high = outline.low[POSITION], outline.high[POSITION]
    # Reading goes on from a position, so it cannot end among rows that share one.
    ends = (high < (math.inf if changed is None else changed)) & (high < np.r_[low[1:], math.inf])
    return outline.only(slice(np.flatnonzero(ends)[-1] + 1 if ends.any() else 0))


def after(outline: Envelope) -> float:
    """The first position that the outline does not cover."""
    covered = outline.high[POSITION]
    return math.nextafter(covered[-1], math.inf) if len(covered) else -math.inf


def update(tunnel: Tunnel, summary: Summary, deadline: float) -> bool:
    """Call with the tunnel locked. Returns False if it stopped at the deadline, with more to do."""
    pieces = Pieces(tunnel)
    last = max((piece.last for piece in pieces.all if piece.rows >= pieces.full // 2), default=None)
    if last is None or after(load(tunnel, summary, [])) > last:
        return True
    parts = [load(tunnel, summary, tunnel.columns)]
    most = min(_MOST_PIECES, _MOST_CELLS // len(tunnel.columns))
    size = max(_FEWEST_ROWS, 1.5 * tunnel.row_count / most)
    reached = True
    for block in usable.scan(tunnel, tunnel.columns, after(parts[0]), last):
        parts.append(Envelope.of(block).coarser(size))
        if time.monotonic() > deadline:
            reached = False
            break
    if not len((outline := Envelope.joined(parts)).rows):
        return True
    if len(outline.rows) > most:
        outline = outline.coarser(size)
    columns = {name: np.r_[low, outline.high[name]] for name, low in outline.low.items()}
    tunnel.outlines.all().delete()
    sql.copy(
        Outline,
        ["tunnel_id", "name", "data"],
        ((tunnel.pk, n, codec.encode(v)) for n, v in (columns | {_ROWS: outline.rows}).items()),
    )
    summary.outlined = {"edition": tunnel.edition, "chunk": max(p.pk or 0 for p in pieces.all)}
    summary.save(update_fields=["outlined"])
    return reached or after(outline) > last
