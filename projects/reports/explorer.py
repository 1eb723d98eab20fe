"""Any channels along any stretch of the drive, thinned to what a chart can show."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from projects.columns import Columns, Floats, take
from projects.drive import cycles, usable
from projects.drive.boring import boring
from projects.errors import Refusal
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Order, Summary, Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports import outline
from projects.reports.outline import Envelope

AXES = ("time", "chainage", "ring", "row")
MOST_CHANNELS = 6
BINS = 600
# A view that the outline cuts into fewer pieces than this is read raw.
_FEWEST_PIECES = 150


class View(NamedTuple):
    """Each entry stands for `rows` rows at `x`. With one row, `low` and `high` are equal."""

    axis: str
    x: Floats
    rows: Floats
    low: Columns
    high: Columns
    places: Columns


def axes(tunnel: Tunnel) -> list[str]:
    """What the drive can be drawn along, best first."""
    return [
        axis
        for axis in AXES
        if axis in tunnel.columns or (axis == "row" and tunnel.order in (Order.ROW, ""))
    ]


def channels(tunnel: Tunnel) -> list[str]:
    return [name for name in tunnel.every_column if name not in ("time", "ground_class")]


def view(
    tunnel: Tunnel,
    names: list[str],
    axis: str | None = None,
    start: float = -math.inf,
    end: float = math.inf,
    places: Sequence[str] = (),
) -> View:
    """`places` are further columns, which say where each entry lies."""
    axis = axis or axes(tunnel)[0]
    if axis not in axes(tunnel):
        raise Refusal(f"This tunnel's logs have no {axis}. Use {' or '.join(axes(tunnel))}.")
    if unknown := [name for name in names if name not in tunnel.every_column]:
        raise Refusal(f"This tunnel has no column called {unknown[0]}.")
    if len(names) > MOST_CHANNELS:
        raise Refusal(f"Choose at most {MOST_CHANNELS} channels.")
    along = POSITION if axis == "row" else axis
    # A ring is drawn from its number up to the next.
    first = float(np.floor(start)) if axis == "ring" else start
    with store.snapshot(tunnel):
        read = list(dict.fromkeys([along, *names, *places]))
        pieces = _pieces(tunnel, read, along, first, end)
    x = (pieces.low[along] + pieces.high[along]) / 2
    if axis == "ring":
        x = _spread(x, pieces.rows)
        inside = (x >= start) & (x <= end)
        pieces, x = pieces.only(inside), x[inside]
    if len(x) > 2 * BINS or pieces.rows.sum() > len(x):
        starts = _bins(x)
        pieces, x = pieces.merged(starts), x[starts]
    low, high = ({name: side[name] for name in names} for side in (pieces.low, pieces.high))
    return View(axis, x, pieces.rows, low, high, {name: pieces.high[name] for name in places})


def _pieces(tunnel: Tunnel, names: list[str], along: str, start: float, end: float) -> Envelope:
    def inside(pieces: Envelope) -> Envelope:
        at = np.flatnonzero((pieces.high[along] >= start) & (pieces.low[along] <= end))
        # Nearly always one unbroken run, which a slice takes without copying.
        unbroken = len(at) and at[-1] - at[0] < len(at)
        return pieces.only(slice(at[0], at[-1] + 1) if unbroken else at)

    def raw(first: float, last: float) -> list[Envelope]:
        blocks = (inside(Envelope.of(rows)) for rows in usable.scan(tunnel, names, first, last))
        return [b.coarser(len(b.rows) // 3_000) if len(b.rows) > 12_000 else b for b in blocks]

    whole = outline.load(tunnel, getattr(tunnel, "summary", None) or Summary(), names)
    seen = inside(whole)
    parts = [seen]
    if 0 < len(seen.rows) < _FEWEST_PIECES:
        parts = [whole.only(slice(0)), *raw(seen.low[POSITION][0], seen.high[POSITION][-1])]
    by_position = along == POSITION or (along == "time" and tunnel.order == Order.TIME)
    first, last = (start, end) if by_position else (-math.inf, math.inf)
    return Envelope.joined([*parts, *raw(max(outline.after(whole), first), last)])


def _spread(ring: Floats, rows: Floats) -> Floats:
    """Rows of one ring, evenly between its number and the next."""
    ring, before = np.floor(ring), rows.cumsum() - rows
    starts = np.flatnonzero(np.diff(ring, prepend=np.nan) != 0)
    sizes = np.diff(starts, append=len(ring))
    whole = np.diff(before[starts], append=rows.sum()).repeat(sizes)
    return ring + (before - before[starts].repeat(sizes)) / whole


def _bins(x: Floats) -> np.ndarray:
    """Where each bin starts: at equal steps of x, or of rows if x runs back and forth."""
    step = np.ptp(x) / BINS or 1
    starts = np.flatnonzero(np.diff((x - x[0]) // step, prepend=np.nan) != 0)
    if len(starts) > BINS + 2 or len(starts) < BINS / 10:
        return np.unique(np.linspace(0, len(x), BINS, endpoint=False).astype(np.intp))
    return starts


def of_ring(tunnel: Tunnel, names: list[str], ring: Mapping[str, Any]) -> View:
    """A ring's boring rows along its stroke, in millimetres, or by row if that is not known."""
    places = [name for name in LABELLED_BY if name in tunnel.columns]
    read = dict.fromkeys([*names, *places, *cycles.NEEDED])
    with store.snapshot(tunnel):
        rows = usable.read(tunnel, read, ring["first_position"], ring["last_position"])
    seconds = cycles.durations(rows["time"], cycles.steps(rows))
    gained = np.nan_to_num(rows["advance_speed"] * np.nan_to_num(seconds, nan=1))
    own = rows["ring"] == ring["ring"]
    own &= boring(rows) | ~(own & boring(rows)).any()
    rows, gained = take(rows, own), gained[own].clip(0)
    x = np.arange(1.0, len(gained) + 1)
    if measured := gained.any() and (ring["metres"] or 0) > 0:
        x = 1000 * ring["metres"] * gained.cumsum() / gained.sum()
    pieces = Envelope.of(rows)
    if len(x) > 2 * BINS:
        starts = _bins(x)
        pieces, x = pieces.merged(starts), x[starts]
    low, high = ({name: side[name] for name in names} for side in (pieces.low, pieces.high))
    there = {name: pieces.high[name] for name in places}
    return View("stroke" if measured else "row", x, pieces.rows, low, high, there)
