"""A fitted model at work on a tunnel's incoming rows."""

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from projects.columns import Columns, Floats, column, concatenate, length, take
from workers.packing import Unloadable, pack, storable, unpack
from workers.torque import transfer  # noqa: F401  (declares the models that a blob may hold)
from workers.torque.estimator import Estimator, Tick, quiet
from workers.torque.intervals import Calibration
from workers.torque.replay import batches
from workers.torque.report import RunningError
from workers.torque.rows import Rows, advancing, prepare, usable
from workers.torque.scores import coverage, mae

__all__ = ["LiveModel", "Unloadable"]

RECENT_ROWS = 500
SERIES = ("measured", "predicted", "low", "high", "last_value")


@storable
@dataclass(frozen=True)
class Fitted:
    """What never changes after a run."""

    inputs: list[str]
    gauges: list[str]
    batch_rows: int
    estimator: Estimator
    growth: Floats  # of error, by rows since the last known one
    stopped: Floats  # torque, low and high of a row that is not boring


@storable
@dataclass(frozen=True)
class State:
    """What observed rows change."""

    estimator: Any
    calibration: Calibration
    last_inputs: Floats
    last_torque: float
    recent: Columns


class LiveModel:
    def __init__(self, fitted: Fitted, state: State) -> None:
        self.fitted = fitted
        self.state = state

    @property
    def columns(self) -> list[str]:
        """The columns that `observe` reads. `predict` reads the same, but for torque."""
        return list(dict.fromkeys(["time", "torque", *self.fitted.gauges, *self.fitted.inputs]))

    def observe(self, columns: Columns) -> None:
        """Learn from the next raw rows. Stops, and rows without torque, teach nothing."""
        chosen = usable(columns, self.fitted.gauges)
        if chosen.any():
            self.follow(prepare(columns, chosen, self.fitted.inputs, self.state.last_inputs))

    def follow(self, rows: Rows, tick: Tick = quiet) -> Columns:
        """Replay boring rows, and return what was said of each before its torque was known."""
        estimator, said = self._estimator(), []
        for batch, predicted in batches(estimator, rows, self.fitted.batch_rows, tick):
            low, high = self._interval(predicted)
            last_value = np.full(len(batch), self.state.last_torque)
            said.append(dict(zip(SERIES, (batch.y, predicted, low, high, last_value), strict=True)))
            self.state = State(
                estimator.state_,
                self.state.calibration.after(batch.y - predicted, self._growth(len(batch))),
                batch.X[-1],
                float(batch.y[-1]),
                take(concatenate([self.state.recent, said[-1]]), slice(-RECENT_ROWS, None)),
            )
        return concatenate(said)

    def predict(self, columns: Columns) -> Columns:
        """Expected `torque` of the next raw rows, and its 90 % interval `low` to `high`."""
        answer = np.tile(self.fitted.stopped, (length(columns), 1))
        chosen = advancing(columns, self.fitted.gauges)
        if chosen.any():
            rows = prepare(columns, chosen, self.fitted.inputs, self.state.last_inputs)
            predicted = np.maximum(self._estimator().predict(rows.X, rows.time), 0)
            answer[chosen] = np.column_stack([predicted, *self._interval(predicted)])
        return dict(zip(("torque", "low", "high"), answer.T, strict=True))

    def running_error(self) -> RunningError:
        measured, predicted, low, high, last = (column(self.state.recent, name) for name in SERIES)
        if not len(measured):
            return RunningError(rows=0, mae=None, last_value_mae=None, coverage=None)
        return RunningError(
            rows=len(measured),
            mae=mae(measured, predicted),
            last_value_mae=mae(measured, last),
            coverage=coverage(measured, low, high),
        )

    def fitted_bytes(self) -> bytes:
        return pack(self.fitted)

    def state_bytes(self) -> bytes:
        return pack(self.state)

    @classmethod
    def load(cls, fitted: bytes, state: bytes) -> Self:
        parts = _parse_fitted(bytes(fitted)), unpack(bytes(state))
        if not (isinstance(parts[0], Fitted) and isinstance(parts[1], State)):
            raise Unloadable("These are not the two parts of a torque model.")
        return cls(*parts)

    def _estimator(self) -> Estimator:
        # The fitted part is shared between requests, so each works on its own shallow copy.
        estimator = copy.copy(self.fitted.estimator)
        estimator.state_ = self.state.estimator
        return estimator

    def _growth(self, rows: int) -> Floats:
        return self.fitted.growth.take(np.arange(rows), mode="clip")

    def _interval(self, predicted: Floats) -> tuple[Floats, Floats]:
        half = self.state.calibration.half_width(self._growth(len(predicted)))
        return np.maximum(predicted - half, 0), predicted + half


_parse_fitted = lru_cache(maxsize=16)(unpack)
