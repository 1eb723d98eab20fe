"""Takes from a run's own models what other tunnels can start from, and leaves its rows behind."""

from dataclasses import replace

import numpy as np

from projects.columns import Floats
from projects.drive.indices import Specification
from workers.ml.intervals import COVERAGE, Calibration, growth_exponent
from workers.torque import whatif
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import Rows
from workers.torque.ensemble.features import mean_step, soft_clip
from workers.torque.ensemble.model import Ensemble
from workers.torque.ensemble.power_law import CHANNELS, LogFeatureMap
from workers.torque.ensemble.state_space import MOST_ROWS, StateSpaceModel
from workers.torque.forecast.model import Forecaster, ForecastState
from workers.torque.transfer.alignment import Summary, significant
from workers.torque.transfer.knowledge import Knowledge
from workers.torque.transfer.law import Law
from workers.torque.transfer.whole import QUANTILES, PaperW0, WholeModel
from workers.torque.trls_svr.model import TrlsSvr

_LOAD_ROWS = 10
# The first estimate is tried on these, spread along the history.
_STRETCHES, _STRETCH_ROWS = 40, 100


def knowledge(
    dataset: Dataset,
    own: Ensemble | TrlsSvr,
    paper: TrlsSvr,
    forecast: tuple[Forecaster, ForecastState],
    response: whatif.Response | None,
    machine: Specification,
) -> bytes | None:
    """None if no channel is of use to a law. What the run took from sources is no part of it."""
    sampling = forecast[0].state_space.feature_map.sampling
    if (law := Law.of(dataset.rows, dataset.kinds, sampling, machine)) is None:
        return None
    if not isinstance(own, Ensemble):
        history = dataset.split()[0]
        own = Ensemble(kinds=dataset.kinds, batch_rows=paper.batch_rows, seed=paper.seed)
        own.fit(history.X, history.y, history.time)
    return Knowledge(law, _whole_model(dataset, own, paper, forecast, response)).to_bytes()


def _whole_model(
    dataset: Dataset,
    own: Ensemble,
    paper: TrlsSvr,
    forecast: tuple[Forecaster, ForecastState],
    response: whatif.Response | None,
) -> WholeModel:
    history, (forecaster, forecast_state) = dataset.split()[0][-MOST_ROWS:], forecast
    summary, state_space = Summary.of(history), own.boosted_.state_space
    exponent = growth_exponent(own.errors_, own.batch_rows)
    calibration = Calibration.by_batch(own.errors_, exponent, own.batch_rows)
    whole = WholeModel(
        inputs=dataset.inputs,
        summary=summary,
        boosted=replace(own.boosted_, state_space=_rounded(state_space)),
        error_size=own.state_.filter_state.error_size,
        log_step=mean_step(np.log(history.y)),
        usual_errors=own.state_.losses.usual,
        error_ratio=_error_ratio(history.y, own.errors_, own.batch_rows),
        load_correlation=_load_correlation(history, own.law_.feature_map),
        growth_exponent=exponent,
        error_scale=calibration.slow,
        error_quantiles=np.quantile(calibration.scores, (np.arange(QUANTILES) + 0.5) / QUANTILES),
        first_margin=0,
        forecaster=replace(forecaster, state_space=_rounded(forecaster.state_space)),
        forecast_error_size=forecast_state.filter_state.error_size,
        response=response.exponents if response else np.array(whatif.USUAL_RESPONSE),
        paper=PaperW0.of(paper, history, summary),
    )
    stretches = [history]
    if len(history) > _STRETCHES * _STRETCH_ROWS:
        starts = np.linspace(0, len(history) - _STRETCH_ROWS, _STRETCHES).astype(int)
        stretches = [history[start : start + _STRETCH_ROWS] for start in starts]
    first_errors = np.concatenate([np.abs(whole.first_estimate(s) - s.y) for s in stretches])
    return replace(whole, first_margin=float(np.quantile(first_errors, COVERAGE)))


def _error_ratio(torque: Floats, errors: Floats, batch_rows: int) -> float:
    """On the end of the history. It is the worse of that of the means and that of the medians."""
    scored = np.arange(len(torque) - len(errors), len(torque))
    last = np.maximum(scored - np.arange(len(errors)) % batch_rows - 1, 0)
    own, naive = np.abs(errors), np.abs(torque[scored] - torque[last]) + 1e-9
    return float(max(own.mean() / naive.mean(), np.median(own) / np.median(naive)))


def _load_correlation(history: Rows, feature_map: LogFeatureMap) -> float:
    """Of changes over a few rows, which are bounded so that no leap decides it."""
    loads = np.isin(CHANNELS, ("thrust", "advance_speed"))
    table = np.column_stack([feature_map.logs(history.X) @ loads, history.y])
    lag = min(_LOAD_ROWS, len(table) // 2)
    changes = table[lag:] - table[:-lag]
    load, torque = soft_clip(changes / (np.abs(changes).mean(axis=0) + 1e-12), 4).T
    return float(load @ torque / (np.linalg.norm(load) * np.linalg.norm(torque) + 1e-12))


def _rounded(state_space: StateSpaceModel) -> StateSpaceModel:
    """A median or another quantile is one of the source's readings, until it is rounded."""
    feature_map = state_space.feature_map
    # A tenth of a spread leaves the features as they were fitted.
    grid = 10 ** np.floor(np.log10(feature_map.spread / 10))
    feature_map = replace(feature_map, centre=(feature_map.centre / grid).round() * grid)
    ceiling = float(significant(np.array(state_space.ceiling), 2))
    return replace(state_space, feature_map=feature_map, ceiling=ceiling)
