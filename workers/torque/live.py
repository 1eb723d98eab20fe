"""A fitted model at work on a tunnel's incoming rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from projects.columns import Columns, Floats, column, concatenate, length, take
from workers.ml.intervals import Calibration
from workers.ml.packing import pack, storable, unpack_fitted, unpack_model
from workers.torque.data.rows import Rows, advancing, prepare, usable
from workers.torque.departures import DepartureDetector, DetectorState
from workers.torque.estimator import Estimator, Tick, batch_starts, quiet
from workers.torque.forecast.model import Forecaster, ForecastState
from workers.torque.replay import replay, stretches
from workers.torque.report import Departure, RunningError
from workers.torque.scores import coverage, mae
from workers.torque.transfer import blend, carried  # noqa: F401  (they declare what a blob holds)
from workers.torque.whatif import Response

RECENT_ROWS = 500
SERIES = ("measured", "predicted", "low", "high", "last_value")
_FORECAST = ("rows", "seconds", "torque", "low", "high", "over_limit")


@storable("Opening")
@dataclass(frozen=True)
class Opening:
    """What a model that has seen no row of its tunnel needs for the first ones."""

    margin: float  # half the interval, before any torque is known
    forecast_error_size: float


@storable("Fitted", detector="watcher")
@dataclass(frozen=True)
class Fitted:
    """What never changes after a run."""

    inputs: list[str]
    gauges: list[str]
    batch_rows: int
    estimator: Estimator
    forecaster: Forecaster
    detector: DepartureDetector | None  # None without a history, which sets what is normal
    growth: Floats  # of error, by rows since the last known one
    stopped: Floats  # torque, low and high of a row that is not boring
    response: list[float] | None = None  # the what-if exponents of a source
    opening: Opening | None = None
    what_if: Response | None = None


@storable("State", forecast_state="outlook", detector_state="watch")
@dataclass(frozen=True)
class State:
    """What observed rows change. The models' own states are None until there has been a row."""

    estimator: Any
    calibration: Calibration
    forecast_state: ForecastState | None
    detector_state: DetectorState | None
    last_inputs: Floats
    last_torque: float
    recent: Columns


class Replayed(NamedTuple):
    """What a model said of some rows before their torque was known."""

    series: Columns
    forecasts: Columns  # those that fell due
    departures: list[Departure]  # their rows count from the first of these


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
            self.replay(prepare(columns, chosen, self.fitted.inputs, self.state.last_inputs))

    def replay(self, rows: Rows, tick: Tick = quiet) -> Replayed:
        """Replay boring rows."""
        fitted, old, estimator = self.fitted, self.state, self._estimator()
        calibration, forecast_state = old.calibration, old.forecast_state
        size, parts, verified = fitted.batch_rows, [], []
        for stretch in stretches(rows, size, tick):
            estimates = replay(estimator, stretch, size)
            unseen = stretch
            for start in range(0, len(stretch), size):
                batch, predicted = stretch[start : start + size], estimates[start : start + size]
                low, high = self._interval(calibration, predicted, opening=forecast_state is None)
                parts.append({"predicted": predicted, "low": low, "high": high})
                if forecast_state is None:
                    assert fitted.opening is not None
                    error_size, unseen = fitted.opening.forecast_error_size, stretch[size:]
                    forecast_state = fitted.forecaster.start(batch, error_size)
                else:
                    calibration = calibration.after(batch.y - predicted, self._spread(predicted))
            if forecast_state and len(unseen):
                forecast_state, due = fitted.forecaster.advance(forecast_state, unseen, size)
                verified.append(due)
        last_value = np.append(old.last_torque, rows.y)[batch_starts(len(rows), size)]
        series = {"measured": rows.y, **concatenate(parts), "last_value": last_value}
        detector_state, departures = old.detector_state, []
        if fitted.detector and detector_state:
            detector_state, ended = fitted.detector.advance(detector_state, rows)
            departures = ended + fitted.detector.ongoing(detector_state, len(rows) - 1)
        # These are only shown, so single precision will do, and the state is written often.
        shown: dict[str, Any] = {name: values.astype(np.float32) for name, values in series.items()}
        recent = concatenate([part for part in (old.recent, shown | {"time": rows.time}) if part])
        self.state = State(
            estimator.state_,
            calibration,
            forecast_state,
            detector_state,
            rows.X[-1],
            float(rows.y[-1]),
            take(recent, slice(-RECENT_ROWS, None)),
        )
        return Replayed(series, concatenate(verified), departures)

    def predict(self, columns: Columns) -> Columns:
        """Expected `torque` of the next raw rows, and its 90 % interval `low` to `high`."""
        answer = np.tile(self.fitted.stopped, (length(columns), 1))
        chosen = advancing(columns, self.fitted.gauges)
        if chosen.any():
            rows = prepare(columns, chosen, self.fitted.inputs, self.state.last_inputs)
            predicted = np.maximum(self._estimator().predict(rows.X, rows.time), 0)
            opening = self.state.forecast_state is None
            interval = self._interval(self.state.calibration, predicted, opening)
            answer[chosen] = np.column_stack([predicted, *interval])
        return dict(zip(("torque", "low", "high"), answer.T, strict=True))

    def forecast(self, limit: float | None) -> Columns:
        """By horizon, if boring goes on: `rows`, `seconds`, `torque`, `low`, `high`, `over_limit`.

        The last is the chance that torque is above the limit at that moment.
        """
        if self.state.forecast_state is None:
            return {name: np.empty(0) for name in _FORECAST}
        return self.fitted.forecaster.forecast(self.state.forecast_state, limit)

    def recent(self) -> Columns:
        """`time`, `measured`, `predicted`, `low` and `high` of the latest followed rows."""
        return {name: self._recent(name) for name in ("time", *SERIES[:-1])}

    def departure(self) -> dict[str, float] | None:
        """Mean `measured` and `expected` torque over the `rows` of a departure that is going on."""
        detector_state = self.state.detector_state
        if self.fitted.detector is None or detector_state is None:
            return None
        for now in self.fitted.detector.ongoing(detector_state, 0):
            return {
                "measured": now["measured"],
                "expected": now["expected"],
                "rows": detector_state.rows,
            }
        return None

    def running_error(self) -> RunningError:
        measured, predicted, low, high, last = map(self._recent, SERIES)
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
        return cls(*unpack_model(fitted, state, Fitted, State))

    def _estimator(self) -> Estimator:
        return self.fitted.estimator.at(self.state.estimator)

    def _recent(self, name: str) -> Floats:
        return column(self.state.recent, name).astype(float)

    def _spread(self, predicted: Floats) -> Floats:
        return self.fitted.growth.take(np.arange(len(predicted)), mode="clip")

    def _interval(
        self, calibration: Calibration, predicted: Floats, opening: bool
    ) -> tuple[Floats, Floats]:
        half = calibration.half_width(self._spread(predicted))
        if opening and self.fitted.opening:
            half = np.maximum(half, self.fitted.opening.margin)
        return np.maximum(predicted - half, 0), predicted + half


def fitted_of(blob: bytes) -> Fitted:
    return unpack_fitted(blob)
