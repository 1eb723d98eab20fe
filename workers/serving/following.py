"""Showing a live model the rows that have arrived since its state was saved, a batch at a time."""

from typing import Any, NamedTuple

import numpy as np

from projects.columns import Columns, Mask, concatenate, length, take
from projects.drive import cycles, screening, usable
from projects.drive.boring import boring
from projects.logs import store
from projects.logs.store import ARRIVAL, POSITION
from projects.models import Tunnel
from projects.reading.channels import PLACES

_MOST_ROWS = 100_000
# Any before these are shown as one batch.
_MOST_BATCHES = 100


class Place(NamedTuple):
    """How far a model has come. `LiveModel` explains the first four."""

    revision: int
    position: float
    rows_at_position: int
    follows_after: int
    batches: int = 0  # since it was saved
    rows: int = 0


def advance(
    tunnel: Tunnel, model: Any, place: Place, saved: Place, most_boring: int
) -> Place | None:
    """Show it each batch's rows past the last one it saw. Rows that came late are left to a refit.

    None, with the model untouched, if rows between `saved` and `place` have changed. A process that
    starts from `saved` would see those otherwise, and so this one must start from there too.
    """
    rows = _read(tunnel, model.columns, place)
    position, arrival = rows[POSITION], np.fmax(rows.pop(ARRIVAL), 1)
    passed = (position >= saved.position) & ~_ahead(position, place)
    if place.batches and (arrival[passed] > place.revision).any():
        return None
    screen = usable.Screen(tunnel)
    new = (arrival > place.revision) & (position >= place.position)
    for revision in np.unique(arrival[new])[-_MOST_BATCHES:]:
        there = np.flatnonzero(arrival <= revision)
        places = {name: rows[name][there] for name in (POSITION, *PLACES) if name in rows}
        reasons = screen.ruled(places, screening.misplaced(places, opens=False, closes=True))
        batch = screen.blanked(take(rows, there[_ahead(position[there], place) & (reasons == 0)]))
        place = _show(model, batch, place._replace(batches=place.batches + 1), most_boring)
    return place._replace(revision=tunnel.revision)


def has_new_rows(tunnel: Tunnel, first: float, count: int = _MOST_ROWS) -> bool:
    """Whether any of the last `count` rows from this position on came in the latest revision."""
    return bool((store.tail(tunnel, [ARRIVAL], count, first)[ARRIVAL] >= tunnel.revision).any())


def _read(tunnel: Tunnel, columns: list[str], place: Place) -> Columns:
    """The rows from its position on, and the places of enough earlier ones to judge them by."""

    def latest(names: list[str], count: int, first: float, last: float) -> Columns:
        rows = store.tail(tunnel, [*names, ARRIVAL], count, first, last, place.follows_after)
        arrival = np.nan_to_num(rows[ARRIVAL])
        return take(rows, (arrival > place.follows_after) & (arrival <= tunnel.revision))

    names = [name for name in {*columns, *cycles.NEEDED} if name in tunnel.columns]
    places, before = (
        [name for name in names if name in PLACES],
        np.nextafter(place.position, -np.inf),
    )
    earlier = latest(places, screening.CONTEXT + place.rows, -np.inf, before)
    later = latest(names, min(_MOST_ROWS, 10_000_000 // (len(names) + 1)), place.position, np.inf)
    return concatenate([earlier, later])


def _ahead(position: Any, place: Place) -> Mask:
    seen = position.searchsorted(place.position) + place.rows_at_position
    return np.asarray((position > place.position) | (np.arange(len(position)) >= seen))


def _show(model: Any, batch: Columns, place: Place, most_boring: int) -> Place:
    if not length(batch):
        return place
    position, skipped = batch[POSITION], np.flatnonzero(boring(batch))[:-most_boring]
    model.observe(take(batch, slice(skipped[-1] + 1 if len(skipped) else 0, None)))
    before = place.rows_at_position if position[-1] == place.position else 0
    return place._replace(
        position=float(position[-1]),
        rows_at_position=before + int(np.count_nonzero(position == position[-1])),
        rows=place.rows + length(batch),
    )
