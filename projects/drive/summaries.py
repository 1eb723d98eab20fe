"""A tunnel's `Account`, from the stretches that are kept with each of its chunks.

Keeping them only saves time. A reader makes any that are out of date for itself, and so never waits
for an import, and never gets an old figure.
"""

import json
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects import sql
from projects.columns import Columns, Floats, Mask, column, length, runs, take
from projects.drive import cycles, screening, site, stretches, usable
from projects.drive.account import Account
from projects.drive.screening import Reason
from projects.drive.stretches import FIGURES
from projects.logs import store
from projects.logs.store import POSITION, Span
from projects.models import Summary, Tunnel
from projects.reading.channels import LOADS

_CONTEXT = cycles.CONTEXT + screening.CONTEXT
_ROWS_AT_A_TIME = 50_000
_CHUNKS = """
    SELECT id, first, last, rows, summarised FROM projects_chunk WHERE tunnel_id = %s ORDER BY last
"""
# Most neighbours come out as they were, and are not written again, or not their large values.
_KEEP = """
    UPDATE projects_chunk SET summarised = true, set_aside = %(aside)s::jsonb,
    stretches = CASE WHEN stretches = %(stretches)b THEN stretches ELSE %(stretches)b END,
    scan_keys = '{}', scans = '{}' WHERE id = %(id)s
    AND (summarised, set_aside, stretches, scan_keys)
    IS DISTINCT FROM (true, %(aside)s::jsonb, %(stretches)b, '{}')
"""


class SetAside(NamedTuple):
    """A run of rows, by position. `reason` is a `Reason` in lower case, or a column's name."""

    first: float
    last: float
    rows: int
    reason: str
    # False where only this column's readings are left out, as no TBM can give them.
    whole_rows: bool


class Chunks(NamedTuple):
    """In drive order. One is `stale` if it has changed since `update`, or its neighbours have."""

    pks: NDArray[np.int64]
    first: Floats
    last: Floats
    rows: Floats
    stale: Mask

    def together(self, wanted: Mask, rows: int) -> Iterator[list[int]]:
        """Runs of wanted neighbours, to be read at one go, of about this many rows at most."""
        keys = list(zip(wanted.tolist(), (self.rows.cumsum() // rows).tolist(), strict=True))
        return (list(run) for key, run in groupby(range(len(keys)), keys.__getitem__) if key[0])


class _Made(NamedTuple):
    stretches: bytes
    set_aside: list[SetAside]


type _Derived = tuple[Account | None, list[SetAside]]


def account(tunnel: Tunnel) -> Account | None:
    """None if it has no usable rows. Many requests share it, so it must not be changed."""
    return _derived(tunnel)[0] if tunnel.row_count else None


def _derived(tunnel: Tunnel) -> _Derived:
    screen, typed = usable.Screen(tunnel), site.of(tunnel)
    version = (tunnel.pk, tunnel.created_at, tunnel.revision, _basis(tunnel), screen.rulings, typed)
    if not (kept := _kept(repr(version))):
        with store.snapshot(tunnel):
            made = dict(_remade(tunnel))
            listing = "SELECT id, stretches FROM projects_chunk WHERE tunnel_id = %s ORDER BY last"
            stored = sql.execute(listing, [tunnel.pk])
        blob = b"".join(made[pk].stretches if pk in made else own for pk, own in stored)
        figures = np.frombuffer(blob, "<f8").reshape(-1, len(FIGURES)).T.copy()
        parts = stretches.joined(dict(zip(FIGURES, figures, strict=True)))
        places = {name: parts[f"start_{name}"] for name in ("time", "chainage")}
        places |= {POSITION: parts["first_position"], "ring": parts["ring"]}
        wrong = (
            screen.ruled(places, screening.misdated(parts) * np.int8(Reason.TIME)) == Reason.TIME
        )
        aside = [
            SetAside(
                float(parts["first_position"][start]),
                float(parts["last_position"][end - 1]),
                int(parts["rows"][start:end].sum()),
                "time",
                whole_rows=True,
            )
            for start, end in runs(wrong).tolist()
        ]
        parts = take(parts, ~wrong) if aside else parts
        kept.append((Account(parts, typed) if length(parts) else None, aside))
    return kept[0]


@lru_cache(maxsize=8)
def _kept(version: str) -> list[_Derived]:
    return []


def set_aside(tunnel: Tunnel) -> list[SetAside]:
    with store.snapshot(tunnel):
        made = dict(_remade(tunnel))
        stored = list(tunnel.chunks.order_by("last").values_list("pk", "set_aside"))
    kept = (made[pk].set_aside if pk in made else own or [] for pk, own in stored)
    return sorted([SetAside(*run) for of_chunk in kept for run in of_chunk] + _derived(tunnel)[1])


def update(tunnel: Tunnel, emptied: Span | None = None) -> Summary:
    """Call with the tunnel locked. `emptied` is a span that rows were removed from."""
    rulings = usable.Screen(tunnel).rulings
    summary, _ = Summary.objects.get_or_create(tunnel=tunnel)
    for pk, made in _remade(tunnel, emptied):
        aside = json.dumps(made.set_aside) if made.set_aside else None
        sql.execute(_KEEP, {"id": pk, "stretches": made.stretches, "aside": aside})
    summary.basis, summary.rulings = _basis(tunnel), rulings
    summary.save(update_fields=["basis", "rulings"])
    tunnel.summary = summary
    return summary


def states(tunnel: Tunnel, rows: Columns) -> list[str]:
    """What the machine did in each of some consecutive stored rows."""
    around, inside = usable.with_context(tunnel, rows, _CONTEXT)
    screen = usable.Screen(tunnel)
    used = screen.judge(around, inside, _CONTEXT) == Reason.NONE
    words = np.array([*(state.name.lower() for state in cycles.State), "set_aside"])
    marks = np.full(len(used), len(cycles.State))
    marks[used] = cycles.mark(screen.blanked(take(around, used))).state
    return words[marks[inside]].tolist()


def _basis(tunnel: Tunnel) -> str:
    return repr((stretches.FORMAT, tunnel.state_column))


def chunks(tunnel: Tunnel, emptied: Span | None = None) -> Chunks:
    listed = np.array(sql.execute(_CHUNKS, [tunnel.pk]), dtype=float).reshape(-1, 5)
    pks, first, last, rows, summarised = listed.T
    changed = (summarised == 0) | _ruled_anew(tunnel, usable.Screen(tunnel), pks)
    if emptied:
        before, after = last.searchsorted(emptied[0]) - 1, first.searchsorted(emptied[1])
        changed[max(before, 0) : after + 1] = True
    end, stale = rows.cumsum(), np.zeros(len(listed), bool)
    for i in np.flatnonzero(changed):
        stale |= (end > end[i] - rows[i] - _CONTEXT) & (end - rows < end[i] + _CONTEXT)
    return Chunks(pks.astype(int), first, last, rows, stale)


def _remade(tunnel: Tunnel, emptied: Span | None = None) -> Iterator[tuple[int, _Made]]:
    screen, every = usable.Screen(tunnel), chunks(tunnel, emptied)
    for at in every.together(every.stale, _ROWS_AT_A_TIME):
        made = _summarise(tunnel, screen, float(every.first[at[0]]), every.last[at].tolist())
        yield from zip(every.pks[at].tolist(), made, strict=True)


def _ruled_anew(tunnel: Tunnel, screen: usable.Screen, pks: np.ndarray) -> Mask:
    """The chunks that a change of format or of the editors' corrections touches."""
    kept = Summary.objects.filter(tunnel=tunnel).values_list("basis", "rulings").first()
    if kept is None or kept[0] != _basis(tunnel):
        return np.ones(len(pks), bool)
    touched: list[int] = []
    for _, _, axis, start, end in set(map(tuple, kept[1])) ^ set(screen.rulings):
        touched += store.chunks_between(tunnel, POSITION if axis == "row" else axis, start, end)
    return np.isin(pks, touched)


def _summarise(
    tunnel: Tunnel, screen: usable.Screen, first: float, ends: list[float]
) -> Iterator[_Made]:
    names = [name for name in (*stretches.NEEDED, tunnel.state_column) if name in tunnel.columns]
    stored = store.read(tunnel, names, first, ends[-1])
    around, inside = usable.with_context(tunnel, stored, _CONTEXT)
    reasons = screen.judge(around, inside, _CONTEXT)
    blanked = screen.blanked(around)
    rows = take(blanked, reasons == Reason.NONE) if reasons.any() else blanked
    position = rows[POSITION]
    rows["state"] = column(rows, tunnel.state_column)
    within = slice(position.searchsorted(first), position.searchsorted(ends[-1], "right"))
    cut = {name: np.empty(0) for name in FIGURES}
    if within.start < within.stop:
        cut = stretches.cut(rows, position, within, np.searchsorted(ends, position))
    figures = np.column_stack([cut[name] for name in FIGURES]).astype("<f8")
    left_out = {(Reason(code).name.lower(), True): reasons == code for code in set(reasons) - {0}}
    for name in (name for name in LOADS if name in around and blanked[name] is not around[name]):
        left_out[name, False] = np.isnan(blanked[name]) & ~np.isnan(around[name]) & (reasons == 0)
    for end in ends:
        own = (cut["first_position"] >= first) & (cut["first_position"] <= end)
        mine = (around[POSITION] >= first) & (around[POSITION] <= end)
        aside = [run for why, mask in left_out.items() for run in _runs(around, mask & mine, *why)]
        yield _Made(figures[own].tobytes(), sorted(aside))
        first = math.nextafter(end, math.inf)


def _runs(rows: Columns, mask: Mask, reason: str, whole_rows: bool) -> Iterator[SetAside]:
    position = rows[POSITION]
    for start, end in runs(mask).tolist():
        yield SetAside(
            float(position[start]), float(position[end - 1]), end - start, reason, whole_rows
        )
