"""Whether the machine is boring: the operative condition of the ground paper, equations 1-3."""

import numpy as np

from projects.columns import Columns, Mask, column, length


def boring(columns: Columns) -> Mask:
    """True where thrust, torque and advance are all above zero.

    A row is judged on the readings it has, so a missing channel or a dead sensor stops nothing,
    but a row with none of the three is not boring. Torque counts by its size.
    """
    speed = column(columns, "advance_speed")
    advance = np.where(np.isnan(speed), column(columns, "penetration"), speed)
    known = np.zeros(length(columns), dtype=bool)
    idle = known.copy()
    for values in (column(columns, "thrust"), np.abs(column(columns, "torque")), advance):
        known |= ~np.isnan(values)
        idle |= values <= 0
    return known & ~idle
