"""What is read from each raw row, alike in a study and at the face."""

from dataclasses import dataclass, replace
from math import isnan

import numpy as np

from projects.columns import Columns, column, length
from projects.drive.indices import Specification, indices, penetration
from workers.ml.packing import storable

HIGHEST = ("ring", "ground_class")  # a mean of these would be no ring and no class
LOADS = ("thrust", "torque", "advance_speed", "penetration")
ROUGHNESS = "torque_roughness"
_ROUGHNESS_FLOOR = 1e-9


@storable("Grain")
@dataclass(frozen=True)
class Sampling:
    """How a log's rows make up samples."""

    by_cycle: bool  # False where a row is itself a cycle or ring
    rows: int  # a sample ends after this many, even within a cycle
    has_loads: bool  # False where nothing tells whether the machine is boring
    machine: Specification
    logged: list[str]  # the indices that the log has columns for
    start_up: int = 0  # rows that a cycle's start-up takes


def for_marking(rows: Columns, has_loads: bool) -> Columns:
    """A log with none of thrust, torque and advance is taken to be boring throughout."""
    return rows if has_loads else rows | {"thrust": np.ones(length(rows))}


def finite(rows: Columns) -> Columns:
    return {name: np.where(np.abs(values) < 1e30, values, np.nan) for name, values in rows.items()}


def readings(rows: Columns, sampling: Sampling) -> Columns:
    """The rows with the penetration filled in, and the direction of rotation taken out."""
    derived: Columns = {name: np.abs(rows[name]) for name in ("torque", "rpm") if name in rows}
    derived["penetration"] = penetration(rows)
    if sampling.by_cycle:
        torque = column(rows | derived, "torque")
        # From one row to the next, so that half a cycle gives the same figure as a whole one.
        step = np.abs(np.diff(torque, prepend=np.nan))
        derived[ROUGHNESS] = np.minimum(step / np.maximum(torque, _ROUGHNESS_FLOOR), 1)
    return rows | derived


def with_indices(means: Columns, sampling: Sampling) -> Columns:
    """Of a sample's means, since a single row's indices soar as the penetration nears zero."""
    # Scaling removes a constant factor, so the thrust of the whole head serves as well.
    machine = (
        replace(sampling.machine, cutters=1)
        if isnan(sampling.machine.cutters)
        else sampling.machine
    )
    # A site's own index stands, since it may be defined otherwise.
    return means | {
        name: values
        for name, values in indices(means, machine).items()
        if name not in sampling.logged
    }
