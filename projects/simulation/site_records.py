"""What a site adds to a simulated drive: stops, their shift sheet, and the shield's other channels.

It supports no claim about accuracy.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from projects.columns import Columns, Floats, length
from projects.drive.boring import boring
from projects.simulation.drive import RING_METRES, wander

Random = np.random.Generator
BEARING_TAG = "DB40_112"
LINING_GAP = 0.3  # m less in diameter than the cutterhead
_HOUR = 3600
_RING_BUILD = 1800


class Trouble(NamedTuple):
    chance: float  # after each ring
    hours: float  # the median
    remark: str = ""


_TROUBLES = {
    "Pipe extension": Trouble(0.2, 0.9),
    "Waiting for segments": Trouble(0.12, 0.8),
    "Maintenance": Trouble(0.07, 3),
    "Survey": Trouble(0.03, 1.5, "Total station moved"),
    "Separation plant": Trouble(0.05, 2, "Screens blocked"),
    "Erector fault": Trouble(0.03, 3, "Vacuum lost"),
    "Cutter change": Trouble(0.02, 14, "Gauge discs"),
}


class Stop(NamedTuple):
    start: float
    end: float
    cause: str
    remark: str


def with_stops(rows: Columns, end: float, random: Random) -> tuple[Columns, list[Stop]]:
    """The rows up to the time `end`, with stops between rings in which the logger is off."""
    last_rows, waits = np.flatnonzero(np.diff(rows["ring"])), np.zeros(length(rows))
    troubles = list(_TROUBLES.items())
    chances = [trouble.chance for _, trouble in troubles]
    drawn = random.choice(len(troubles) + 1, len(last_rows), p=[*chances, 1 - sum(chances)])
    met = {row: troubles[n] for row, n in zip(last_rows, drawn, strict=True) if n < len(troubles)}
    for row, (_, trouble) in met.items():
        waits[row] = 60 * round(60 * trouble.hours * random.lognormal(0, 0.5))
    time = rows["time"] + waits.cumsum()
    time += end - time[-1]
    # The sheet has the whole stop but for the ring's building.
    pushes = np.flatnonzero(boring(rows))
    stops = []
    for row, (cause, trouble) in met.items():
        built = time[pushes[np.searchsorted(pushes, row) - 1]] + _RING_BUILD
        stops.append(Stop(min(built, time[row - 1]), time[row], cause, trouble.remark))
    return rows | {"time": time}, stops


def shift_sheet(stops: list[Stop]) -> pl.DataFrame:
    stamps = pl.from_epoch(pl.col("From", "To").cast(pl.Int64)).dt.to_string("%Y-%m-%d %H:%M")
    table = pl.DataFrame(stops, schema=["From", "To", "Cause", "Remark"], orient="row")
    return table.with_columns(stamps)


def annulus(diameter: float) -> float:
    """The m³ to be grouted behind a ring."""
    return math.pi / 4 * (diameter**2 - (diameter - LINING_GAP) ** 2) * RING_METRES


def other_channels(rows: Columns, diameter: float, random: Random) -> Columns:
    """Steering, slurry and grout, and a PLC tag that no header names."""
    count, ring = length(rows), rows["ring"].astype(int)

    def along_the_drive(memory: float, spread: float) -> Floats:
        drift = wander(ring.max() + 1, memory, spread, random)
        return np.interp(ring - 1 + rows["stroke"] / 1000 / RING_METRES, range(len(drift)), drift)

    flow_in = 20 * diameter**2 * (1 + wander(count, 0.95, 0.03, random)) * (rows["rpm"] > 0)
    dug = math.pi / 4 * diameter**2 * rows["advance_speed"] * 0.06
    filled = annulus(diameter) * random.normal(1.2, 0.08, ring.max() + 1)
    channels = {
        "deviation_horizontal": along_the_drive(0.93, 18),
        "deviation_vertical": along_the_drive(0.93, 12),
        "flow_in": flow_in,
        "flow_out": flow_in + dug * (1 + wander(count, 0.9, 0.15, random)),
        "grout_volume": filled[ring] * rows["stroke"] / 1000 / RING_METRES,
        BEARING_TAG: 46 + along_the_drive(0.7, 3),
    }
    return {name: values.round(2) for name, values in channels.items()}
