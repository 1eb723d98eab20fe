"""A tunnel's rows as everything derived takes them.

Rows that are set aside are left out, and a reading that no TBM can give is blank. The store and its
exports keep both as they were sent.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from projects import sql
from projects.columns import Columns, column, concatenate, length, take
from projects.drive import screening
from projects.drive.screening import Reason
from projects.formulas.columns import Formulas
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Correction, Tunnel
from projects.reading.channels import PLACES, possible

_RULINGS = """
    SELECT id, kind, axis, start, "end" FROM projects_correction
    WHERE tunnel_id = %s AND deleted_at IS NULL AND kind IN ('set_aside', 'keep') ORDER BY id
"""


class Screen:
    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel = tunnel
        self.places = [name for name in PLACES if name in tunnel.columns]
        self.rulings = sql.execute(_RULINGS, [tunnel.pk])
        self._confirmed = {e.get("name") for e in tunnel.mapping.values() if e.get("confirmed")}

    def reasons(self, rows: Columns) -> NDArray[np.int8]:
        """The `Reason` for each of some consecutive rows, which have all of `places`."""
        if not length(rows):
            return np.zeros(0, np.int8)
        places = {name: rows[name] for name in (POSITION, *self.places)}
        around, inside = with_context(self.tunnel, places, screening.CONTEXT)
        return self.judge(around, inside, screening.CONTEXT)[inside]

    def judge(self, around: Columns, inside: slice, context: int) -> NDArray[np.int8]:
        """The same for what `with_context` gave. Where it has less context, the drive ends."""
        opens, closes = inside.start < context, length(around) - inside.stop < context
        return self.ruled(around, screening.misplaced(around, opens, closes))

    def ruled(self, rows: Columns, reasons: NDArray[np.int8]) -> NDArray[np.int8]:
        """An editor's word comes first, and a later one before an earlier."""
        for _, kind, axis, start, end in self.rulings:
            place = column(rows, POSITION if axis == "row" else axis)
            ruling = Reason.EDITOR if kind == Correction.Kind.SET_ASIDE else Reason.NONE
            reasons[(place >= start) & (place <= end)] = ruling
        return reasons

    def blanked(self, rows: Columns) -> Columns:
        kept = dict(rows)
        for name, values in rows.items():
            low, high = possible(name)
            judged = low > -math.inf and name not in self._confirmed
            if judged and (impossible := (values < low) | (values > high)).any():
                kept[name] = np.where(impossible, np.nan, values)
        return kept

    def usable(self, rows: Columns) -> Columns:
        aside = self.reasons(rows) > 0
        return self.blanked(take(rows, ~aside) if aside.any() else rows)


def with_context(tunnel: Tunnel, rows: Columns, context: int) -> tuple[Columns, slice]:
    """Consecutive stored rows with up to `context` more on each side, and where they now lie."""
    first, last = rows[POSITION][[0, -1]].tolist()
    before = store.tail(tunnel, rows, context, last=math.nextafter(first, -math.inf))
    after = store.head(tunnel, rows, context, first=math.nextafter(last, math.inf))
    return concatenate([before, rows, after]), slice(length(before), length(before) + length(rows))


def scan(
    tunnel: Tunnel,
    names: Iterable[str],
    first: float = -math.inf,
    last: float = math.inf,
    backwards: bool = False,
    rows: int | None = None,
) -> Iterator[Columns]:
    """As `store.scan`, and formulas too."""
    screen, formulas, names = Screen(tunnel), Formulas(tunnel), [POSITION, *names]
    read = dict.fromkeys([*formulas.stored(names), *screen.places])
    for block in store.scan(
        tunnel, read, first, last, backwards, formulas.rows_at_most(names, rows)
    ):
        if length(kept := screen.usable(block)):
            kept = formulas.computed(kept, names)
            yield {name: column(kept, name) for name in names}


def read(
    tunnel: Tunnel, names: Iterable[str], first: float = -math.inf, last: float = math.inf
) -> Columns:
    names = list(names)
    return concatenate(list(scan(tunnel, names, first, last)) or [store.no_rows(names)])
