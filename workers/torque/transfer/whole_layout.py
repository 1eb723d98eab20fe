"""Every number that a file of a whole model may hold, with its shape and its bounds."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from projects.reading.channels import kind_of
from workers.ml.layout import Damaged, Dimension, Names, Numbers, Record
from workers.ml.trees import Forest
from workers.torque.data.inputs import BARRED_KINDS, MOST_INPUTS
from workers.torque.data.rows import MAIN_KINDS, Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.boosted_filter import TREE_INPUTS, BoostedFilter
from workers.torque.ensemble.boosting import DEPTH, MOST_TREES
from workers.torque.ensemble.features import ORDINARY_SPANS, SLOPE, FeatureMap
from workers.torque.ensemble.kalman import MOST_STATES, KalmanFilter
from workers.torque.ensemble.losses import Losses
from workers.torque.ensemble.model import MEMBERS
from workers.torque.ensemble.state_space import StateSpaceModel
from workers.torque.forecast.model import FURTHEST_ROWS, Forecaster
from workers.torque.transfer.alignment import Summary
from workers.torque.transfer.whole import QUANTILES, PaperW0, WholeModel

_HUGE, _TINY = 1e18, 1e-12
_INPUTS = Dimension("inputs", MOST_INPUTS)
_AND_TORQUE = replace(_INPUTS, extra=1)
_HORIZONS, _LANDMARKS = Dimension("horizons", 20), Dimension("landmarks", 300)
_FORECAST_INPUTS = Dimension("forecast inputs", len(MAIN_KINDS))


def _signed(most: float, *shape: int | Dimension, digits: int = 6) -> Numbers:
    return Numbers(-most, most, shape, digits=digits)


def _positive(most: float, *shape: int | Dimension) -> Numbers:
    return Numbers(_TINY, most, shape)


def _state_space(name: str, inputs: Dimension) -> Record:
    design, states = Dimension(f"{name} design", 1000), Dimension(f"{name} states", MOST_STATES)
    sampling = Record(
        Sampling,
        step=Numbers(1e-6, 1e9, null=(math.nan,)),
        resolution=Numbers(0, 1e9),
        rpm_factor=Numbers(0.9, 1.1),
    )
    return Record(
        StateSpaceModel,
        feature_map=Record(
            FeatureMap,
            sampling=sampling,
            centre=_signed(_HUGE, inputs, digits=9),
            spread=_positive(_HUGE, inputs),
            step_scale=_positive(_HUGE, inputs),
            change_scale=Numbers(0.1, 1e3, (len(ORDINARY_SPANS), inputs)),
            main=Numbers(0, inputs, (Dimension(f"{name} main", len(MAIN_KINDS)),)),
            rpm=Numbers(0, inputs, null=(None,)),
        ),
        ceiling=_positive(_HUGE),
        centre=_positive(1e9),
        spread=_positive(1e9),
        kalman=Record(
            KalmanFilter,
            w0=_signed(1e3, design),
            noise=Numbers(1e-10, 1e3),
            columns=Numbers(0, design, (states,)),
            ages=Numbers(0, SLOPE, (states,), whole=True),
            spans=Numbers(1, 1e4, (states,)),
            variances=Numbers(0, 1e4, (states,)),
        ),
    )


def _shallow(**arrays: Any) -> Forest:
    """Every path must end in a leaf, or a prediction would never return."""
    forest = Forest(**arrays)
    ended = (forest.children == np.arange(len(forest.children))[:, None]).all(axis=1)
    for _ in range(DEPTH):
        ended = ended[forest.children].all(axis=1)
    if not ended.all():
        raise ValueError
    return forest


def _forest(name: str) -> Record:
    nodes = Dimension(f"{name} nodes", MOST_TREES * 2 ** (DEPTH + 1))
    return Record(
        _shallow,
        features=Numbers(0, 1000, (nodes,), whole=True),
        thresholds=_signed(1e9, nodes, digits=4),
        children=Numbers(0, nodes, (nodes, 2)),
        values=_signed(100, nodes, digits=3),
        roots=Numbers(0, nodes, (Dimension(f"{name} trees", MOST_TREES),)),
    )


def _working(**parts: Any) -> WholeModel:
    """Parts that are each in bounds must also fit together, which a few made-up rows prove."""
    whole = WholeModel(**parts)
    summary = whole.summary
    if any(kind_of(name) in BARRED_KINDS for name in whole.inputs):
        raise Damaged("inputs")
    if not 0 < summary.low[-1] <= summary.median[-1] <= summary.high[-1]:
        raise Damaged("summary")
    table = np.array([summary.median, summary.low, summary.high] * 4)
    rows = Rows.of(table[:, :-1], table[:, -1])
    ensemble, paper = whole.ensemble(whole.sampling, len(rows)), whole.trls_svr(len(rows))
    try:
        with np.errstate(all="ignore"):
            ensemble.state_ = ensemble.start(rows, whole.error_size, Losses(whole.usual_errors, 1))
            forecast_state = whole.forecaster.start(rows, whole.forecast_error_size)
            answers = [
                whole.first_estimate(rows),
                ensemble.step(rows.X, rows.y),
                paper.at(paper.start(rows.X, rows.y)).predict(rows.X),
                whole.forecaster.advance(forecast_state, rows, len(rows))[0].pending["high"],
            ]
    except IndexError, ArithmeticError:
        raise ValueError from None
    if not np.isfinite(np.concatenate(answers)).all():
        raise ValueError
    return whole


WHOLE_MODEL = Record(
    _working,
    inputs=Names(_INPUTS),
    summary=Record(
        Summary,
        low=_signed(_HUGE, _AND_TORQUE),
        median=_signed(_HUGE, _AND_TORQUE),
        high=_signed(_HUGE, _AND_TORQUE),
        spread=_positive(_HUGE, _AND_TORQUE),
        correlations=_signed(1, _INPUTS, _INPUTS),
    ),
    boosted=Record(
        BoostedFilter,
        state_space=_state_space("estimate", _INPUTS),
        tree_inputs=Numbers(0, _INPUTS, (Dimension("tree inputs", TREE_INPUTS),)),
        trees=_forest("estimate"),
    ),
    error_size=_positive(100),
    log_step=Numbers(0, 100),
    usual_errors=_positive(_HUGE, len(MEMBERS)),
    error_ratio=Numbers(0, 100, digits=2),
    load_correlation=_signed(1, digits=2),
    growth_exponent=Numbers(0.05, 1),
    error_scale=_positive(_HUGE),
    error_quantiles=Numbers(0, 100, (QUANTILES,), digits=3),
    first_margin=_positive(_HUGE),
    forecaster=Record(
        Forecaster,
        inputs=Numbers(0, _INPUTS, (_FORECAST_INPUTS,)),
        state_space=_state_space("forecast", _FORECAST_INPUTS),
        horizons=Numbers(1, FURTHEST_ROWS, (_HORIZONS,), whole=True),
        model_weight=Numbers(0, 1, (_HORIZONS,)),
        trees=_forest("forecast"),
        quantiles=_signed(1e6, _HORIZONS, QUANTILES, digits=3),
    ),
    forecast_error_size=_positive(100),
    response=Numbers(0, 1, (2,)),
    paper=Record(
        PaperW0,
        kernel_gamma=Numbers(1e-3, 100),
        landmarks=_signed(10, _LANDMARKS, _INPUTS),
        # They are large and nearly cancel.
        coefficients=_signed(1e12, _LANDMARKS, digits=14),
    ),
)
