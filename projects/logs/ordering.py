"""Drive order: which column gives it, and each row's position in it."""

import numpy as np

from projects.columns import Columns, Floats, column, take
from projects.errors import Refusal
from projects.models import Order
from projects.reading.channels import LOADS

# Rows further apart than this are whole cycles or rings; closer ones are samples within a cycle.
CYCLE_METRES = 0.2
# It takes this many rings that come a second time to show that their counter was reset.
_RESET, _MOST_RESETS = 3, 20
# A re-base is a step of over these metres that lasts for half as many rows.
_REBASE_METRES, _AROUND = 5, 61

COLUMN = {
    Order.TIME: "time",
    Order.RISING_CHAINAGE: "chainage",
    Order.FALLING_CHAINAGE: "chainage",
    Order.RING: "ring",
}


def choose(columns: Columns) -> Order:
    """The best order that a tunnel's first rows allow."""
    time, chainage, ring = (_known(column(columns, name)) for name in ("time", "chainage", "ring"))
    if len(time):
        return Order.TIME
    steps = np.diff(chainage)
    forward, back = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if (forward or back) and not _is_rebased(columns, 1 if forward > back else -1):
        # Sorting samples by a chainage that jitters would shuffle them.
        steady = min(forward, back) <= 0.01 * len(steps)
        if steady or np.median(np.abs(steps)) > CYCLE_METRES:
            falling = _falls(chainage, column(columns, "ring"), columns["chainage"])
            return Order.FALLING_CHAINAGE if falling else Order.RISING_CHAINAGE
    return Order.RING if len(ring) and not _is_reset(columns) else Order.ROW


def _is_rebased(columns: Columns, way: int) -> bool:
    """Whether the chainage goes back for good from one ring to the next, or within one."""
    ring, chainage = column(columns, "ring"), way * columns["chainage"]
    both = ~np.isnan(ring + chainage)
    ring, chainage = ring[both], chainage[both]
    if not len(ring) or not np.ptp(ring):
        return False
    backs = (np.diff(chainage) < -_REBASE_METRES) & (np.abs(np.diff(ring)) <= 1)
    return any(
        np.median(chainage[at - _AROUND : at]) - np.median(chainage[at : at + _AROUND])
        > _REBASE_METRES
        for at in (np.flatnonzero(backs)[:_MOST_RESETS] + 1).tolist()
        if _AROUND <= at <= len(ring) - _AROUND
    )


def _is_reset(columns: Columns) -> bool:
    """Whether the counter goes back and counts through its numbers again, with other readings."""
    rows = take(columns, ~np.isnan(columns["ring"]))
    opens = np.flatnonzero(np.diff(rows["ring"], prepend=np.nan) != 0)
    ring = rows["ring"][opens]
    backs = np.flatnonzero(np.diff(ring) < 0) + 1
    # Rings that are shuffled, or listed newest first, step back all the time.
    if _RESET * len(backs) >= len(ring) / 2:
        return False
    readings = np.column_stack([rows[name][opens] for name in LOADS if name in rows] + [ring])
    for back in backs[:_MOST_RESETS].tolist():
        earlier = {row.tobytes() for row in readings[:back]}
        again = readings[back:][np.isin(ring[back:], ring[:back])]
        if len({row[-1] for row in again if row.tobytes() not in earlier}) >= _RESET:
            return True
    return False


def _falls(chainage: Floats, ring: Floats, beside_ring: Floats) -> bool:
    """Ring numbers rise with the drive, so they tell even when a file lists the newest first."""
    both = ~np.isnan(ring + beside_ring)
    if both.any() and np.ptp(ring[both]) > 0:
        return bool(np.cov(ring[both], beside_ring[both])[0, 1] < 0)
    return bool(np.sign(np.diff(chainage)).sum() < 0)


def positions(columns: Columns, order: Order) -> Floats:
    """A row that lacks its chainage or ring stays with the row above it."""
    name = COLUMN[order]
    values = column(columns, name)
    known = ~np.isnan(values)
    if not known.any():
        raise Refusal(
            f"This tunnel's rows are ordered by {name}, and these rows have none. "
            f"Map the column that holds the {name}, or send them to another tunnel."
        )
    if not known.all():
        source = np.where(known, np.arange(len(values)), known.argmax())
        values = values[np.maximum.accumulate(source)]
    return -values if order == Order.FALLING_CHAINAGE else values


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]
