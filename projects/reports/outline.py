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
from projects.formulas.columns import Formulas
from projects.logs import codec
from projects.logs.pieces import Pieces
from projects.logs.store import POSITION
from projects.models import Outline, Summary, Tunnel
from projects.scans.kept import key_of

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
    count = min([len(rows), *_covered(tunnel, summary, names).values()])
    lacking = np.full((2, count), np.nan)
    halves = {n: codec.decode(found[n]).reshape(2, -1) if n in found else lacking for n in names}
    low_half, high_half = ({n: both[k, :count] for n, both in halves.items()} for k in (0, 1))
    outline = Envelope(low_half, high_half, rows[:count])
    later = "SELECT min(first) FROM projects_chunk WHERE tunnel_id = %s AND id > %s"
    [(changed,)] = sql.execute(later, [tunnel.pk, made["chunk"]])
    low, high = outline.low[POSITION], outline.high[POSITION]
    # Reading goes on from a position, so it cannot end among rows that share one.
    ends = (high < (math.inf if changed is None else changed)) & (high < np.r_[low[1:], math.inf])
    return outline.only(slice(np.flatnonzero(ends)[-1] + 1 if ends.any() else 0))


def _keys(tunnel: Tunnel, names: Iterable[str]) -> dict[str, str]:
    formulas = Formulas(tunnel)
    return {n: str(key_of(formulas.basis(n))) for n in names if n in tunnel.formula_units}


def _covered(tunnel: Tunnel, summary: Summary, names: Iterable[str]) -> dict[str, int]:
    """For how many pieces each formula among these is outlined, as it now stands."""
    made = summary.outlined.get("formulas", {})
    return {name: made.get(name, {}).get(key, 0) for name, key in _keys(tunnel, names).items()}


def after(outline: Envelope) -> float:
    """The first position that the outline does not cover."""
    covered = outline.high[POSITION]
    return math.nextafter(covered[-1], math.inf) if len(covered) else -math.inf


def update(tunnel: Tunnel, summary: Summary, deadline: float) -> bool:
    """Call with the tunnel locked. Returns False if it stopped at the deadline, with more to do."""
    if tunnel.formula_units and not _add_formulas(tunnel, summary, deadline):
        return False
    pieces = Pieces(tunnel)
    last = max((piece.last for piece in pieces.all if not pieces.small(piece)), default=None)
    if last is None or after(load(tunnel, summary, [])) > last:
        return True
    parts = [load(tunnel, summary, names := tunnel.every_column)]
    most = min(_MOST_PIECES, _MOST_CELLS // len(names))
    size = max(_FEWEST_ROWS, 1.5 * tunnel.row_count / most)
    reached = True
    for block in usable.scan(tunnel, names, after(parts[0]), last):
        parts.append(Envelope.of(block).coarser(size))
        if time.monotonic() > deadline:
            reached = False
            break
    if not len((outline := Envelope.joined(parts)).rows):
        return True
    if len(outline.rows) > most:
        outline = outline.coarser(size)
    tunnel.outlines.all().delete()
    summary.outlined = {"edition": tunnel.edition, "chunk": max(p.pk or 0 for p in pieces.all)}
    _save(tunnel, summary, outline, {_ROWS: outline.rows})
    return reached or after(outline) > last


def _add_formulas(tunnel: Tunnel, summary: Summary, deadline: float) -> bool:
    """A new or changed formula is outlined in the pieces that stand, without the other columns."""
    whole = load(tunnel, summary, [])
    count, ends = len(whole.rows), whole.high[POSITION]
    covered = _covered(tunnel, summary, tunnel.formula_units)
    if not (names := [name for name in covered if covered[name] < count]):
        return True
    done, reached = load(tunnel, summary, names), count
    rest = np.full(count - len(done.rows), np.nan)
    low, high = ({n: np.r_[side[n], rest] for n in names} for side in (done.low, done.high))
    for block in usable.scan(tunnel, names, after(done), ends[-1]):
        piece = ends.searchsorted(block[POSITION])
        starts = np.flatnonzero(np.diff(piece, prepend=-1))
        part, at = Envelope.of(block).merged(starts), piece[starts]
        for name in names:
            low[name][at] = np.fmin(low[name][at], part.low[name])
            high[name][at] = np.fmax(high[name][at], part.high[name])
        if time.monotonic() > deadline and len(done.rows) + 1 < piece[-1] < count - 1:
            reached = int(piece[-1])
            break
    tunnel.outlines.filter(name__in=names).delete()
    _save(tunnel, summary, Envelope(low, high, whole.rows).only(slice(reached)), {})
    return reached == count


def _save(tunnel: Tunnel, summary: Summary, outline: Envelope, more: Columns) -> None:
    columns = {name: np.r_[low, outline.high[name]] for name, low in outline.low.items()} | more
    rows = ((tunnel.pk, name, codec.encode(values)) for name, values in columns.items())
    sql.copy(Outline, ["tunnel_id", "name", "data"], rows)
    covered = {name: {key: len(outline.rows)} for name, key in _keys(tunnel, columns).items()}
    summary.outlined["formulas"] = summary.outlined.get("formulas", {}) | covered
    summary.save(update_fields=["outlined"])
