"""Keeping a tunnel's rings, shifts and whole-drive figures level with its rows.

Only the chunks that changed are read again, with the rows next to them.
"""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from django.db import models, transaction

from projects import sql
from projects.columns import Columns, Floats, concatenate, length, take
from projects.drive import site, stretches
from projects.drive.cycles import CONTEXT
from projects.drive.stretches import FIGURES
from projects.errors import Busy
from projects.logs import store
from projects.logs.pieces import MAX_ROWS_A_CHUNK
from projects.logs.store import EVERYTHING, POSITION, Span
from projects.models import Order, Ring, Shift, Stretch, Summary, Tunnel

# Compaction rewrites the last chunk, and the rows before it are context to that.
UNSETTLED_ROWS = 2 * MAX_ROWS_A_CHUNK


def current(tunnel: Tunnel) -> Summary:
    """The summary, brought up to date first unless a job is changing the rows right now."""
    summary = getattr(tunnel, "summary", None)
    if summary and (summary.revision, summary.basis) == (tunnel.revision, _basis(tunnel)):
        return summary
    try:
        with transaction.atomic():
            store.lock_briefly(tunnel, wait_seconds=1)
            return update(tunnel)
    except Busy:
        return summary or Summary(tunnel=tunnel)


def update(tunnel: Tunnel, emptied: Span | None = None) -> Summary:
    """Call with the tunnel locked. `emptied` is a span that rows were removed from."""
    summary, _ = Summary.objects.get_or_create(tunnel=tunnel)
    if summary.basis != _basis(tunnel) or emptied == EVERYTHING:
        for derived in (tunnel.stretches, tunnel.rings, tunnel.shifts):
            derived.all().delete()
        emptied = EVERYTHING
    settled = None if emptied else summary.drive.get("settled")
    for first, last, chunks in _stale(tunnel, emptied):
        if settled and first <= settled["until"]:
            settled = None
        before = read(tunnel, first, last)
        tunnel.stretches.filter(position__range=(first, last)).delete()
        for chunk in chunks:
            _save_stretches(tunnel, *chunk)
        touched = concatenate([before, read(tunnel, first, last)])
        _roll_up_rings(tunnel, touched["ring"])
        if tunnel.order == Order.TIME and length(touched):
            _roll_up_shifts(tunnel, touched["first_position"])
    tunnel.chunks.filter(summarised=False).update(summarised=True)
    summary.revision, summary.basis = tunnel.revision, _basis(tunnel)
    summary.drive = _drive(tunnel, settled)
    summary.save(update_fields=["revision", "basis", "drive"])
    tunnel.summary = summary
    return summary


def read(tunnel: Tunnel, first: float = -math.inf, last: float = math.inf) -> Columns:
    """The stretches that begin between two positions, in drive order."""
    return _select(tunnel, "position BETWEEN %s AND %s", first, last)


def cycles(tunnel: Tunnel) -> Columns:
    """A row per cycle, each with the stop that follows it."""
    every = read(tunnel)
    number = every["cycles"].cumsum()
    totals = stretches.add_up(take(every, number > 0), number[number > 0])
    described = stretches.describe(totals, site.specification(tunnel))
    return described | {"cycle": np.arange(1, length(totals) + 1, dtype=np.float64)}


def _basis(tunnel: Tunnel) -> str:
    return repr((stretches.FORMAT, site.specification(tunnel), site.calendar(tunnel)))


def _select(tunnel: Tunnel, condition: str, *values: Any) -> Columns:
    [(blob,)] = sql.execute(
        "SELECT string_agg(figures, '' ORDER BY position, id) FROM projects_stretch"
        f" WHERE tunnel_id = %s AND {condition}",
        [tunnel.pk, *values],
    )
    figures = np.frombuffer(blob or b"", "<f8").reshape(-1, len(FIGURES))
    return dict(zip(FIGURES, figures.T, strict=True))


def _stale(tunnel: Tunnel, emptied: Span | None) -> Iterator[tuple[float, float, list[Span]]]:
    """Spans to summarise again, each with the spans of rows to read for it."""
    chunks = list(tunnel.chunks.order_by("last").values_list("first", "last", "rows", "summarised"))
    first, last, rows, summarised = np.array(chunks, dtype=float).reshape(-1, 4).T
    changed = summarised == 0
    if emptied:
        changed[max(last.searchsorted(emptied[0]) - 1, 0) : first.searchsorted(emptied[1]) + 1] = (
            True
        )
    end = rows.cumsum()
    stale = np.zeros(len(chunks), dtype=bool)
    for i in np.flatnonzero(changed):
        stale |= (end > end[i] - rows[i] - CONTEXT) & (end - rows < end[i] + CONTEXT)
    if emptied and not chunks:
        yield *EVERYTHING, []
    for is_stale, indices in groupby(range(len(chunks)), stale.__getitem__):
        if is_stale:
            run = list(indices)
            # Small chunks are read together, and the span reaches to the chunks either side.
            groups = [list(g) for _, g in groupby(run, lambda i: end[i] // 50_000)]
            yield (
                math.nextafter(last[run[0] - 1], math.inf) if run[0] else -math.inf,
                math.nextafter(first[run[-1] + 1], -math.inf)
                if run[-1] + 1 < len(chunks)
                else math.inf,
                [(float(first[g[0]]), float(last[g[-1]])) for g in groups],
            )


def with_context(tunnel: Tunnel, rows: Columns) -> tuple[Columns, slice]:
    """Consecutive rows with those that their states depend on, and where they now lie."""
    first, last = rows[POSITION][[0, -1]].tolist()
    before = store.tail(tunnel, rows, CONTEXT, last=math.nextafter(first, -math.inf))
    after = store.head(tunnel, rows, CONTEXT, first=math.nextafter(last, math.inf))
    return concatenate([before, rows, after]), slice(length(before), length(before) + length(rows))


def _save_stretches(tunnel: Tunnel, first: float, last: float) -> None:
    names = [name for name in stretches.NEEDED if name in tunnel.columns]
    rows, inside = with_context(tunnel, store.read(tunnel, names, first, last))
    ends = tunnel.chunks.filter(last__range=(first, last)).values_list("last", flat=True)
    chunk = np.searchsorted(sorted(ends), rows[POSITION]).astype(float)
    cut = stretches.cut(rows, rows[POSITION], inside, chunk)
    figures = np.column_stack([cut[name] for name in FIGURES]).astype("<f8")
    sql.copy(
        Stretch,
        ["tunnel_id", "position", "ring", "figures"],
        (
            (tunnel.pk, position, ring, row.tobytes())
            for position, ring, row in zip(
                cut["first_position"].tolist(), _plain(cut["ring"]), figures, strict=True
            )
        ),
    )


def _roll_up_rings(tunnel: Tunnel, rings: Floats) -> None:
    if len(rings := rings[~np.isnan(rings)]):
        touched = np.unique(rings).tolist()
        parts = _select(tunnel, "ring = ANY (%s)", touched)
        parts = take(parts, parts["ring"].argsort(kind="stable"))
        tunnel.rings.filter(ring__in=touched).delete()
        _save(tunnel, Ring, stretches.add_up(parts, parts["ring"]))


def _roll_up_shifts(tunnel: Tunnel, moments: Floats) -> None:
    calendar = site.calendar(tunnel)
    first, last = calendar.shift_starts(np.array([moments.min(), moments.max()])).tolist()
    parts = read(tunnel, first, last + 26 * 3600)
    starts = calendar.shift_starts(parts["first_position"])
    parts, starts = take(parts, starts <= last), starts[starts <= last]
    tunnel.shifts.filter(start__range=(first, last)).delete()
    _save(tunnel, Shift, stretches.add_up(parts, starts) | {"start": np.unique(starts)})


def _save(tunnel: Tunnel, model: type[Ring | Shift], totals: Columns) -> None:
    described = stretches.describe(totals, site.specification(tunnel))
    values = {
        field.name: _plain(
            described[field.name], int if isinstance(field, models.IntegerField) else float
        )
        for field in model._meta.fields
        if field.name in described
    }
    rows = zip(*values.values(), strict=True)
    sql.copy(model, ["tunnel_id", *values], ((tunnel.pk, *row) for row in rows))


def _plain(values: Floats, kind: type = float) -> list[Any]:
    return [kind(value) if math.isfinite(value) else None for value in values.tolist()]


def _drive(tunnel: Tunnel, settled: dict[str, Any] | None) -> dict[str, Any]:
    """Totals of the whole drive, with the latest rows in which the machine bored as `latest`.

    `settled` stands in for the stretches up to a position, so that they are not read again.
    """
    if settled:
        earlier = {name: np.array(settled["figures"][name], dtype=float) for name in FIGURES}
        every = concatenate([earlier, read(tunnel, math.nextafter(settled["until"], math.inf))])
    else:
        every = read(tunnel)
    if not length(every):
        return {}
    machine = site.specification(tunnel)

    def total(parts: Columns) -> dict[str, Any]:
        described = stretches.describe(stretches.add_up(parts, np.zeros(length(parts))), machine)
        return {name: _plain(values)[0] for name, values in described.items()}

    boring = np.flatnonzero(every["boring_rows"] > 0)
    latest = total(take(every, boring[-2:])) if len(boring) else None
    extras = {"latest": latest, "ring_count": tunnel.rings.count(), "settled": _settle(every)}
    return total(every) | extras


def _settle(every: Columns) -> dict[str, Any] | None:
    """Adds up the stretches that new rows will leave alone, but for the last two with boring."""
    position = every["first_position"]
    old = every["rows"][::-1].cumsum()[::-1] - every["rows"] >= UNSETTLED_ROWS
    if not old.any():
        return None
    until = float(every["last_position"][old][-1])
    parts = take(every, position <= until)
    apart = np.flatnonzero(parts["boring_rows"] > 0)[-2:]
    group = np.sort(np.r_[apart, apart + 1]).searchsorted(np.arange(length(parts)), "right")
    figures = {name: _plain(values) for name, values in stretches.add_up(parts, group).items()}
    return {"until": until, "figures": figures}
