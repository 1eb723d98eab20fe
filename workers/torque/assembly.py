"""Puts a live model together from what a run fitted and what it took from a source."""

from dataclasses import replace

import numpy as np

from projects.columns import Columns, Floats
from workers.ml.intervals import Calibration, error_growth, growth_exponent
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import GAUGES, advancing, readings, working_gauges
from workers.torque.data.sampling import Sampling
from workers.torque.departures import DepartureDetector
from workers.torque.forecast.model import NEXT_ROWS, Forecaster, ForecastState
from workers.torque.live import Fitted, LiveModel, Opening, State
from workers.torque.scores import mae
from workers.torque.transfer.choice import Choice, Trial
from workers.torque.transfer.whole import WholeModel

# A source whose estimate has earned this weight also lends its interval, forecast and response.
_TRUSTED = 0.4
# With this much history the tunnel's own interval and forecast are as good.
_OWN_INTERVAL_ROWS, _OWN_FORECAST_ROWS = 300, 3000
_FORECAST_BACKTEST_ROWS = 600
# A few forecasts are a noisy judge, so a source's may seem this much worse than the last value.
_FORECAST_TOLERANCE = 1.5


def with_history(
    chosen: Choice, errors: Floats, forecast: tuple[Forecaster, ForecastState], batch_rows: int
) -> LiveModel:
    """`errors` and `forecast` are those of the tunnel's own models."""
    dataset, estimator = chosen.dataset, chosen.estimator
    history, gauges = dataset.split()[0], working_gauges(dataset.columns)
    exponent, response = growth_exponent(errors, batch_rows), None
    calibration = Calibration.by_batch(errors, exponent, batch_rows)
    if (taken := chosen.taken) and chosen.weight >= _TRUSTED:
        response = taken.whole.response.tolist()
        forecast = _lent_forecast(taken, dataset) or forecast
        if len(history) < _OWN_INTERVAL_ROWS:
            exponent = taken.whole.growth_exponent
            scale = Calibration.by_batch(taken.errors, exponent, batch_rows).scale
            calibration = taken.whole.calibration(scale)
    detector, detector_state = DepartureDetector.fit(history, dataset.kinds)
    growth, stopped = error_growth(exponent, batch_rows), _stopped_torque(dataset.columns, gauges)
    fitted = Fitted(
        dataset.inputs,
        gauges,
        batch_rows,
        estimator,
        forecast[0],
        detector,
        growth,
        stopped,
        response,
    )
    last = history.X[-1], history.y[-1]
    return LiveModel(
        fitted, State(estimator.state_, calibration, forecast[1], detector_state, *last, {})
    )


def without_history(chosen: Choice, batch_rows: int) -> LiveModel:
    """All is the source's. Until a torque is measured, its median stands for the last value."""
    assert chosen.taken is not None
    whole, inputs = chosen.taken.whole, chosen.dataset.inputs
    gauges = [name for name in GAUGES if name in inputs]
    fitted = Fitted(
        inputs,
        gauges,
        batch_rows,
        chosen.estimator,
        _forecaster_among(whole, inputs),
        None,
        error_growth(whole.growth_exponent, batch_rows),
        _stopped_torque(chosen.dataset.columns, gauges),
        whole.response.tolist(),
        Opening(whole.first_margin, whole.forecast_error_size),
    )
    medians = whole.summary.median
    last = medians[[whole.inputs.index(name) for name in inputs]], float(medians[-1])
    return LiveModel(
        fitted, State(None, whole.calibration(whole.error_scale), None, None, *last, {})
    )


def _lent_forecast(taken: Trial, dataset: Dataset) -> tuple[Forecaster, ForecastState] | None:
    """The source's forecaster at the end of the history, if it suits and has seen more."""
    whole, alignment = taken.whole, taken.model.alignment
    needed = {"torque", *(whole.inputs[place] for place in whole.forecaster.inputs)}
    rows = dataset.latest(dataset.inputs, _FORECAST_BACKTEST_ROWS)
    if (
        dataset.known >= min(taken.knowledge.law.rows / 2, _OWN_FORECAST_ROWS)
        or needed & {*alignment.missing, *alignment.rescaled}
        or not whole.has_rate_of(Sampling.of(rows.time))
    ):
        return None
    forecaster = _forecaster_among(whole, dataset.inputs)
    state = forecaster.start(rows[:1], whole.forecast_error_size)
    state, due = forecaster.advance(state, rows[1:], NEXT_ROWS)
    if not len(due["measured"]):
        return None
    own, naive = (mae(due["measured"], due[name]) for name in ("torque", "last_value"))
    return (forecaster, state) if own <= _FORECAST_TOLERANCE * naive else None


def _forecaster_among(whole: WholeModel, inputs: list[str]) -> Forecaster:
    places = [inputs.index(whole.inputs[place]) for place in whole.forecaster.inputs]
    return replace(whole.forecaster, inputs=np.array(places, np.intp))


def _stopped_torque(columns: Columns, gauges: list[str]) -> Floats:
    idle = readings(columns, "torque")[~advancing(columns, gauges)]
    idle = idle[~np.isnan(idle)]
    return np.quantile(idle, [0.5, 0.05, 0.95]) if len(idle) else np.zeros(3)
