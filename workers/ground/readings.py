"""What is read from each raw row, alike in a study and at the face."""

from dataclasses import asdict, dataclass, replace
from math import isnan

import numpy as np

from projects.columns import Columns, column, length
from workers.drive.indices import Specification, indices, penetration
from workers.packing import storable

PLACES = ("time", "ring", "chainage", "_position", "ground_class")
LOADS = ("thrust", "torque", "advance_speed", "penetration")
ROUGHNESS = "torque_roughness"
_ROUGHNESS_FLOOR = 1e-9


@storable
@dataclass(frozen=True)
class Grain:
    """How a log's rows make up samples."""

    by_cycle: bool  # False where a row is itself a cycle or ring
    rows: int  # a sample ends after this many, even within a cycle
    has_loads: bool  # False where nothing tells whether the machine is boring
    machine: dict[str, float]


def describe(machine: Specification) -> dict[str, float]:
    return {name: float(value) for name, value in asdict(machine).items()}


def for_marking(rows: Columns, has_loads: bool) -> Columns:
    """A log with none of thrust, torque and advance is taken to be boring throughout."""
    return rows if has_loads else rows | {"thrust": np.ones(length(rows))}


def finite(rows: Columns) -> Columns:
    return {name: np.where(np.abs(values) < 1e30, values, np.nan) for name, values in rows.items()}


def readings(rows: Columns, grain: Grain) -> Columns:
    """The rows with the indices added, and with the direction of rotation taken out."""
    machine = Specification(**grain.machine)
    # Scaling removes a constant factor, so the thrust of the whole head serves as well.
    machine = replace(machine, cutters=1) if isnan(machine.cutters) else machine
    derived = indices(rows, machine) | {"penetration": penetration(rows)}
    if grain.by_cycle:
        torque = np.abs(column(rows, "torque"))
        # From one row to the next, so that half a cycle gives the same figure as a whole one.
        step = np.abs(np.diff(torque, prepend=np.nan))
        derived[ROUGHNESS] = np.minimum(step / np.maximum(torque, _ROUGHNESS_FLOOR), 1)
    unsigned = {name: np.abs(rows[name]) for name in ("torque", "rpm") if name in rows}
    # A site's own index stands, since it may be defined otherwise.
    return derived | rows | unsigned | {"penetration": derived["penetration"]}
