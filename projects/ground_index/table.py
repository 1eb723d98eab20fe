"""A tunnel's ground index: a row for each finished ring, or cycle where no rings are logged."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from projects.columns import Columns, column, length, take
from projects.drive import cycles, summaries, usable
from projects.drive.account import Account
from projects.drive.boring import boring
from projects.drive.indices import penetration
from projects.ground_index.cusum import changes
from projects.ground_index.resistance import against_the_past, resistance
from projects.logs.store import POSITION
from projects.models import Tunnel
from projects.reading.channels import PLACES

_LOADS = ("torque", "thrust")  # the first that the log has is used
_MEANS = (*_LOADS, "penetration", "rpm", "advance_speed", "chamber_pressure")
_KEPT = (
    *("ring", "start_chainage", "end_chainage", "start_time", "end_time"),
    *("first_position", "last_position", "until", "rows"),
    *("series", "ground_class", "by_speed", "energy_per_metre"),
    *(f"{name}_mean" for name in _MEANS),
)
_MOST_UNPLACED_ROWS = 20_000
_LATEST = 20
# No zone spans so much ground that the logs lack.
_GAP_METRES, _GAP_RINGS = 50, 30


@dataclass(frozen=True)
class GroundIndex:
    """`rows` have their places, `resistance`, `change`, `zone` and those of `against_the_past`.

    `change` is 1 where a change is first seen. Its zone begins a few rows earlier, so only the
    latest rows' `zone` can be altered by later ones.
    """

    unit: str  # "ring", "cycle" or "row"
    load: str
    rows: Columns

    def __len__(self) -> int:
        return length(self.rows)

    @property
    def zones(self) -> list[slice]:
        edges = np.flatnonzero(np.diff(self.rows["zone"], prepend=0, append=0)).tolist()
        return [slice(*ends) for ends in pairwise(edges)]


def of(tunnel: Tunnel) -> GroundIndex:
    """It has no rows until the tunnel has finished a ring with a torque or a thrust."""
    load = next((name for name in _LOADS if name in tunnel.columns), _LOADS[0])
    if not set(PLACES) & set(tunnel.columns):
        return _indexed(_unplaced_rows(tunnel), "row", load)
    if account := summaries.account(tunnel):
        return _of_account(account, load)
    return _indexed({}, "ring", load)


@lru_cache(maxsize=8)
def _of_account(account: Account, load: str) -> GroundIndex:
    table = account.units
    # The last is still under way, unless the log gives each in a single row.
    if not length(table) > 2 or table["rows"][-_LATEST:].max() > 1:
        table = take(table, slice(-1))
    return _indexed(table, account.unit, load)


def _unplaced_rows(tunnel: Tunnel) -> Columns:
    """With no time, ring or chainage, cycles cannot be told apart, so each row is taken as one."""
    names = [name for name in (*cycles.NEEDED, "rpm") if name in tunnel.columns]
    rows = usable.read(tunnel, names, last=_MOST_UNPLACED_ROWS)
    rows = take(rows | {"penetration": penetration(rows)}, boring(rows))
    means = {f"{name}_mean": np.abs(column(rows, name)) for name in _MEANS}
    places = dict.fromkeys(("first_position", "last_position"), rows[POSITION])
    return means | places | {"rows": np.ones(length(rows))}


def _indexed(table: Columns, unit: str, load: str) -> GroundIndex:
    found = resistance(column(table, f"{load}_mean"), column(table, "penetration_mean"))
    rows = {name: column(table, name) for name in _KEPT} | {"resistance": found}
    rows = take(rows, np.isfinite(found))
    rows |= against_the_past(rows["resistance"])
    began, seen = np.array(changes(np.log(rows["resistance"])), int).reshape(-1, 2).T
    at = np.arange(length(rows))
    gaps = np.abs(rows["start_chainage"] - np.roll(rows["end_chainage"], 1)) > _GAP_METRES
    gaps |= rows["ring"] - np.roll(rows["ring"], 1) > _GAP_RINGS
    opens = np.isin(at, began) | gaps | (at == 0)
    rows |= {"change": np.isin(at, seen) * 1.0, "zone": opens.cumsum() * 1.0}
    return GroundIndex(unit, load, rows)
