"""All that a run learnt of its machine, with none of its rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from projects.columns import Floats
from workers.ml.intervals import COVERAGE, Calibration
from workers.ml.packing import storable
from workers.torque.data.rows import Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.boosted_filter import BoostedFilter
from workers.torque.ensemble.model import KERNEL_GAMMA, Ensemble
from workers.torque.ensemble.power_law import BLANK_VARIANCE, SHAPE, LogFeatureMap, PowerLaw
from workers.torque.ensemble.state_space import MOST_ROWS
from workers.torque.forecast.model import Forecaster
from workers.torque.transfer.alignment import Summary
from workers.torque.trls_svr.kernel import MinMax
from workers.torque.trls_svr.model import OnlineLsSvr, TrlsSvr

QUANTILES = 101
# Steps that differ by more than this share are different rates of logging.
_SAME_RATE = 0.1
_CLEARLY = 0.7


@storable("PaperW0")
@dataclass(frozen=True)
class PaperW0:
    """The w0 of TRLS-SVR. Its landmarks are drawn from a normal law, and are no rows."""

    kernel_gamma: float
    landmarks: Floats
    coefficients: Floats

    @classmethod
    def of(cls, paper: TrlsSvr, history: Rows, summary: Summary) -> Self:
        """`paper` was fitted on the history. Its modes and its kernel's width are kept."""
        (inputs, torque), rows = _scales(summary), history[-MOST_ROWS:]
        X, y = np.clip(inputs.scale(rows.X), -1, 2), torque.scale(rows.y)
        values, vectors = np.linalg.eigh(summary.correlations)
        draws = np.random.default_rng(paper.seed).normal(size=(paper.landmarks, len(values)))
        scores = draws * np.sqrt(np.maximum(values, 0)) @ vectors.T
        landmarks = inputs.scale(summary.median[:-1] + scores * summary.spread[:-1]).round(3)
        twin = replace(paper)
        twin.fit_knowledge(X, y, paper.labels_[-len(rows) :], np.clip(landmarks, -10, 10))
        return cls(twin.kernel_gamma_, twin.landmarks_, twin.coefficients_)


@storable("WholeModel")
@dataclass(frozen=True)
class WholeModel:
    inputs: list[str]
    summary: Summary
    # The default's estimate. Error sizes are the filters' own, in z.
    boosted: BoostedFilter
    error_size: float
    log_step: float
    usual_errors: Floats  # of the ensemble's members
    error_ratio: float  # the filter's error over the last value's
    load_correlation: float  # of torque's changes with those of thrust and advance together
    # Its interval.
    growth_exponent: float
    error_scale: float
    error_quantiles: Floats  # in that scale
    first_margin: float  # kN·m, before any torque is known
    # The other answers.
    forecaster: Forecaster
    forecast_error_size: float
    response: Floats  # the what-if map's exponents
    paper: PaperW0

    @property
    def sampling(self) -> Sampling:
        return self.boosted.state_space.feature_map.sampling

    @property
    def has_learnt(self) -> bool:
        """Whether it did clearly better in its own tunnel than that tunnel's median torque."""
        return bool(self.usual_errors[0] < _CLEARLY * self.summary.spread[-1])

    @property
    def has_a_good_record(self) -> bool:
        """Whether its inputs told it much there, and torque rose with the load as it should."""
        return self.error_ratio < _CLEARLY and self.load_correlation > 0

    def first_estimate(self, rows: Rows) -> Floats:
        """For rows that come before any torque is known: by the inputs, if they tell much."""
        if not self.has_a_good_record:
            return np.full(len(rows), self.summary.median[-1])
        state_space = self.boosted.state_space
        feature_map = state_space.feature_map
        design = feature_map.transform(rows.X, rows.time, feature_map.start(rows.X[0])).design
        torque = state_space.torque(design @ state_space.kalman.w0)
        return np.clip(torque, self.summary.low[-1], self.summary.high[-1])

    def has_rate_of(self, sampling: Sampling) -> bool:
        """True also where either rate is unknown."""
        return not abs(sampling.step / self.sampling.step - 1) > _SAME_RATE

    def ensemble(self, sampling: Sampling, batch_rows: int) -> Ensemble:
        """The default with no state, for a log with this sampling."""
        state_space, summary = self.boosted.state_space, self.summary
        feature_map, (inputs, torque) = state_space.feature_map, _scales(summary)
        if not self.has_rate_of(sampling):
            sampling = replace(sampling, rpm_factor=self.sampling.rpm_factor)
            feature_map = replace(feature_map, sampling=sampling)
        main = feature_map.main
        return Ensemble(
            kinds=self.inputs,
            batch_rows=batch_rows,
            boosted_=replace(
                self.boosted, state_space=replace(state_space, feature_map=feature_map)
            ),
            kernel_=OnlineLsSvr(
                batch_rows=batch_rows,
                kernel_gamma_=KERNEL_GAMMA,
                inputs_=MinMax(inputs.low[main], inputs.span[main]),
                torque_=torque,
            ),
            law_=PowerLaw(
                feature_map=LogFeatureMap.of(
                    summary.median[None, :-1], self.inputs, feature_map.sampling
                ),
                typical=float(summary.median[-1]),
                log_step=self.log_step,
                weights=np.zeros(SHAPE),
                variance=BLANK_VARIANCE,
            ),
        )

    def trls_svr(self, batch_rows: int) -> TrlsSvr:
        """The paper's method with this w0, and no fresh rows yet."""
        inputs, torque = _scales(self.summary)
        return TrlsSvr(
            batch_rows=batch_rows,
            kernel_gamma_=self.paper.kernel_gamma,
            inputs_=inputs,
            torque_=torque,
            landmarks_=self.paper.landmarks,
            coefficients_=self.paper.coefficients,
        )

    def calibration(self, scale: float) -> Calibration:
        # The oldest scores are forgotten first, so they must not be in order of size.
        scores = np.random.default_rng(0).permutation(self.error_quantiles)
        return Calibration(scale, scale, COVERAGE, scores)


def _scales(summary: Summary) -> tuple[MinMax, MinMax]:
    """Of the inputs, and of torque."""
    span = np.maximum(summary.high - summary.low, summary.spread)
    return MinMax(summary.low[:-1], span[:-1]), MinMax(summary.low[-1], span[-1])
