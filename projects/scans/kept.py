"""Scans of a tunnel's rows, each of which finds a few pieces in every chunk.

What they find is kept with the chunk, which only saves time: a reader makes whatever is missing.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from projects import sql
from projects.columns import Columns, Mask
from projects.drive import cycles, summaries, usable
from projects.drive.summaries import Chunks
from projects.errors import Busy
from projects.formulas.columns import Formulas
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Tunnel
from projects.scans.block import CONTEXT, Block

# Raise this when a scan's figures or their meaning change.
_FORMAT = 1
_CELLS_AT_A_TIME, _CELLS_IN_A_REQUEST = 3_000_000, 100_000_000
_LACKING = (
    "SELECT id, scan_keys FROM projects_chunk WHERE tunnel_id = %s AND NOT scan_keys @> %s::int8[]"
)
_FOUND = """
    SELECT id, key, found FROM projects_chunk, unnest(scan_keys, scans) AS each (key, found)
    WHERE tunnel_id = %s AND last >= %s AND key = ANY (%s::int8[]) AND length(found) > 0
"""
_KEEP = """
    UPDATE projects_chunk SET (scan_keys, scans) = (
        SELECT array_agg(key), array_agg(found) FROM (
            SELECT * FROM unnest(scan_keys, scans) AS old (key, found) WHERE key = ANY (%s::int8[])
            UNION ALL SELECT * FROM unnest(%s::int8[], %b::bytea[])
        ) AS every
    ) WHERE id = %s
"""


class Scan(NamedTuple):
    """`cut` gives the `figures` of pieces in drive order. One is `first`, a piece's position."""

    key: int
    names: tuple[str, ...]
    figures: tuple[str, ...]
    cut: Callable[[Block], Columns]


def key_of(*basis: object) -> int:
    digest = hashlib.sha256(repr((_FORMAT, basis)).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def read(
    tunnel: Tunnel, scans: Sequence[Scan], first: float = -math.inf, patient: bool = False
) -> list[Columns]:
    """Each scan's pieces, in the chunks from a position on. Call inside `store.snapshot`."""
    if not scans:
        return []
    chunks = summaries.chunks(tunnel)
    due, keys = _due(tunnel, chunks, scans, first)
    if not patient and chunks.rows[due].sum() * len(keys) > _CELLS_IN_A_REQUEST:
        raise Busy("The limits are being checked against the rows. Try again shortly.")
    found = sql.execute(_FOUND, [tunnel.pk, first, [scan.key for scan in scans]])
    blobs = {(pk, key): blob for pk, key, blob in found}
    for at, made in _made(tunnel, chunks, due, [scan for scan in scans if scan.key in keys]):
        blobs |= {(int(chunks.pks[at]), key): blob for key, blob in made.items()}
    pks = chunks.pks[chunks.last >= first].tolist()

    def pieces(scan: Scan) -> Columns:
        joined = b"".join(blobs.get((pk, scan.key), b"") for pk in pks)
        figures = np.frombuffer(joined, "<f8").reshape(-1, len(scan.figures)).T
        return dict(zip(scan.figures, figures.copy(), strict=True))

    return [pieces(scan) for scan in scans]


def update(tunnel: Tunnel, scans: Sequence[Scan], deadline: float) -> tuple[bool, float]:
    """Call with the tunnel locked, after `summaries.update`.

    Returns whether it finished before the deadline, and the first position that it scanned.
    """
    if not scans:
        return True, math.inf
    chunks = summaries.chunks(tunnel)
    due, keys = _due(tunnel, chunks, scans, -math.inf)
    others, left = list({scan.key for scan in scans} - keys), int(due.sum())
    for at, made in _made(tunnel, chunks, due, [s for s in scans if s.key in keys], deadline):
        sql.execute(_KEEP, [others, list(made), list(made.values()), int(chunks.pks[at])])
        left -= 1
    return not left, float(chunks.first[due].min(initial=math.inf))


def _due(
    tunnel: Tunnel, chunks: Chunks, scans: Sequence[Scan], first: float
) -> tuple[Mask, set[int]]:
    """The chunks to scan, and the keys that any of them lacks."""
    wanted = {scan.key for scan in scans}
    lacking = dict(sql.execute(_LACKING, [tunnel.pk, list(wanted)]))
    due = (chunks.stale | np.isin(chunks.pks, list(lacking))) & (chunks.last >= first)
    if chunks.stale[due].any():
        return due, wanted
    return due, set().union(*(wanted.difference(lacking[pk]) for pk in chunks.pks[due].tolist()))


def _made(
    tunnel: Tunnel,
    chunks: Chunks,
    due: Mask,
    scans: Sequence[Scan],
    deadline: float = math.inf,
) -> Iterator[tuple[int, dict[int, bytes]]]:
    """For each due chunk, by its place in `chunks`, what each scan finds."""
    if not due.any():
        return
    screen, formulas = usable.Screen(tunnel), Formulas(tunnel)
    names = [name for scan in scans for name in scan.names]
    stored = formulas.stored([*names, *cycles.NEEDED])
    width = len(stored) + len(formulas.trees(names)) + 5
    for at in chunks.together(due, _CELLS_AT_A_TIME // width):
        ends = chunks.last[at]
        own = store.read(tunnel, stored, float(chunks.first[at[0]]), float(ends[-1]))
        around, inside = usable.with_context(tunnel, own, CONTEXT)
        rows = formulas.computed(screen.blanked(around), names)
        reasons = screen.judge(around, inside, CONTEXT)
        block = Block(rows, reasons, inside, ends.searchsorted(rows[POSITION]))
        made: list[dict[int, bytes]] = [{} for _ in at]
        for scan in {scan.key: scan for scan in scans}.values():
            pieces = scan.cut(block)
            table = np.column_stack([pieces[name] for name in scan.figures]).astype("<f8")
            edges = [0, *pieces["first"].searchsorted(ends, "right").tolist()]
            for n, of_chunk in enumerate(made):
                of_chunk[scan.key] = table[edges[n] : edges[n + 1]].tobytes()
        yield from zip(at, made, strict=True)
        if time.monotonic() > deadline:
            return
