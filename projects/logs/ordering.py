"""Drive order: which column gives it, and each row's position in it."""

import numpy as np

from projects.columns import Columns, Floats, column
from projects.errors import Refusal
from projects.models import Order

# Rows further apart than this are whole cycles or rings; closer ones are samples within a cycle.
CYCLE_METRES = 0.2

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
    if forward or back:
        # Sorting samples by a chainage that jitters would shuffle them.
        steady = min(forward, back) <= 0.01 * len(steps)
        if steady or np.median(np.abs(steps)) > CYCLE_METRES:
            falling = _falls(chainage, column(columns, "ring"), columns["chainage"])
            return Order.FALLING_CHAINAGE if falling else Order.RISING_CHAINAGE
    return Order.RING if len(ring) else Order.ROW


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
