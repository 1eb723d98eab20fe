"""From a log's raw columns to the clean boring rows that models see."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, column, length
from projects.drive.boring import boring

# The channels that govern torque on any machine.
MAIN_KINDS = ("thrust", "advance_speed", "rpm", "penetration", "contact_force")
GAUGES = ("thrust", "advance_speed", "penetration")
# PLCs write the largest float they have for a failed sensor. No real reading comes near this.
LARGEST_READING = 1e15
# Torque is false at this many times that of its neighbours, or of what is high for the drive.
_SPIKE, _CEILING = 3, 50.0


@dataclass(frozen=True)
class Rows:
    """Boring rows in drive order: inputs (rows, inputs) with no NaN, torque, and time or NaN."""

    X: Floats
    y: Floats
    time: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        return cls(X, y, stamps(time, len(y)))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice) -> Rows:
        return Rows(self.X[rows], self.y[rows], self.time[rows])

    def only(self, inputs: NDArray[np.intp]) -> Rows:
        return Rows(self.X[:, inputs], self.y, self.time)

    def without_false_readings(self) -> Rows:
        """A lone one takes its neighbours' value, and several in a row are cut to the ceiling."""
        if not len(self):
            return self
        around = np.median(sliding_window_view(np.pad(self.y, 2, "reflect"), 5), axis=1)
        y = np.where(self.y > _SPIKE * np.maximum(around, np.median(self.y)), around, self.y)
        return Rows(self.X, np.minimum(y, torque_ceiling(y)), self.time)


def torque_ceiling(torque: Floats) -> float:
    return _CEILING * float(np.quantile(torque, 0.9))


def stamps(time: Floats | None, rows: int) -> Floats:
    return np.full(rows, np.nan) if time is None else time


def readings(columns: Columns, name: str) -> Floats:
    """The named column, with NaN for what cannot be a reading.

    Torque and rpm count by their size, since some logs sign them by the direction of rotation.
    """
    values = column(columns, name)
    size = np.abs(values)
    return np.where(size < LARGEST_READING, size if name in ("torque", "rpm") else values, np.nan)


def working_gauges(columns: Columns) -> list[str]:
    """The channels that can tell boring from a stop. One stuck at zero would stop every row."""
    return [name for name in GAUGES if np.any(readings(columns, name) > 0)]


def advancing(columns: Columns, gauges: list[str]) -> Mask:
    """Boring, as far as can be told without torque."""
    values = {name: readings(columns, name) for name in gauges}
    return boring(values | {"torque": np.ones(length(columns))})


def usable(columns: Columns, gauges: list[str]) -> Mask:
    """Boring, with a measured torque."""
    return advancing(columns, gauges) & (readings(columns, "torque") > 0)


def prepare(columns: Columns, chosen: Mask, inputs: list[str], before: Floats) -> Rows:
    """The chosen rows. A missing input repeats its last reading, or that in `before`."""
    X = np.empty((int(chosen.sum()), len(inputs)))
    for place, name in enumerate(inputs):
        values = readings(columns, name)[chosen]
        if (missing := np.isnan(values)).any():
            latest = np.maximum.accumulate(np.where(missing, 0, np.arange(1, len(values) + 1)))
            values = np.append(before[place], values)[latest]
        X[:, place] = values
    return Rows(X, readings(columns, "torque")[chosen], readings(columns, "time")[chosen])
