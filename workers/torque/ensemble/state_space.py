"""A filter on a drive's features, and what it knows after each row.

The estimate and the forecast are both built on this. They differ in whether the filter may use
the inputs of the row in question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows, torque_ceiling
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.features import (
    FeatureMap,
    Features,
    FeatureState,
    decaying_sums,
    mean_step,
)
from workers.torque.ensemble.kalman import KalmanFilter, Posterior
from workers.torque.estimator import UNFITTED, Tick, quiet

# Older rows add little, and leaving them out bounds the cost of a fit.
MOST_ROWS = 25_000
_LAGS = np.array([0, 1, 2, 4, 9])
# Running means of z (three), of the one-step error (three), and of its size (two).
_SPANS = np.array([5.0, 20, 100, 1, 5, 25, 30, 300])


@storable("Known", w0_part="lasting", turns_per_row="pace")
@dataclass(frozen=True)
class Filtered:
    """What was known just after each of some rows."""

    means: Floats  # of the filter's states
    torque: Floats  # z some rows back, and its running means
    errors: Floats  # running means of the one-step error
    size: Floats  # a column: the recent size of that error
    w0_part: Floats  # a column: w0's part of z
    levels: Floats
    changes: Floats
    turns: Floats
    turns_per_row: Floats
    since_break: Floats

    def __getitem__(self, rows: Any) -> Filtered:
        return Filtered(*(values[rows] for values in vars(self).values()))

    def then(self, later: Filtered) -> Filtered:
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return Filtered(*map(np.concatenate, pairs))

    @property
    def last(self) -> Floats:
        return self.torque[:, 0]

    @property
    def slope(self) -> Floats:
        """Of z, by the row."""
        return (self.torque[:, 0] - self.torque[:, 2]) / _LAGS[2]

    @property
    def smoothed(self) -> Floats:
        """The mean z of the last few rows."""
        return self.torque[:, len(_LAGS)]

    def tree_features(self, components: Floats, ahead: NDArray[Any]) -> Floats:
        """Features for trees: the filter's answer against the recent past, in units of error."""
        z = components.sum(axis=1, keepdims=True)
        trends = (self.torque[:, :1] - self.torque[:, 1:4]) / _LAGS[1:4] * ahead[:, None]
        moved = [components[:, :1] - self.w0_part, components[:, 1:4], components[:, 5:]]
        relative = np.hstack([self.torque - z, trends, *moved, self.errors])
        return np.hstack([relative / self.size, z, self.size])


@storable("Position", feature_state="trail", posterior="belief", filtered="known")
@dataclass(frozen=True)
class FilterState:
    """All that the filter carries from one row to the next."""

    feature_state: FeatureState
    posterior: Posterior
    latest: Floats  # z
    running: Floats
    filtered: Filtered = UNFITTED  # after the last row

    @property
    def error_size(self) -> float:
        """The one-step error in z, over the last few hundred rows."""
        return float(self.running[-1] / _SPANS[-1])


@storable("Follower", feature_map="signals", kalman="tracker")
@dataclass(frozen=True)
class StateSpaceModel:
    """Works on z, the standardised square root of torque, whose scatter depends less on load."""

    feature_map: FeatureMap
    ceiling: float  # bounds a live reading, which has no later rows to be judged by
    centre: float
    spread: float
    kalman: KalmanFilter

    @classmethod
    def fit(
        cls,
        rows: Rows,
        kinds: Sequence[str],
        sampling: Sampling,
        angle_only: bool,
        tick: Tick = quiet,
    ) -> tuple[Self, FilterState, Features, Filtered]:
        """Learn from the rows, then filter them. `angle_only` leaves out every other input."""
        # It needs SciPy, which serving does without.
        from workers.torque.ensemble.likelihood import fit_filter

        root = np.sqrt(rows.y)
        centre, spread = float(root.mean()), float(root.std() + 1e-3 * root.mean())
        z, feature_map = (root - centre) / spread, FeatureMap.of(rows.X, kinds, sampling)
        features = feature_map.transform(rows.X, rows.time, feature_map.start(rows.X[0]))
        design = features.design[:, : 1 + feature_map.ripple_columns if angle_only else None]
        kalman = fit_filter(design, features.ageing, z, feature_map.ripple_columns, tick)
        state_space = cls(feature_map, torque_ceiling(rows.y), centre, spread, kalman)
        filter_state, filtered = state_space.start(rows, mean_step(z[:100]), features)
        return state_space, filter_state, features, filtered

    def start(
        self, rows: Rows, error_size: float, features: Features | None = None
    ) -> tuple[FilterState, Filtered]:
        """Filter a drive's first rows. `error_size` is a guess at the one-step error in z."""
        z, feature_state = self.z(rows.y), self.feature_map.start(rows.X[0])
        features = features or self.feature_map.transform(rows.X, rows.time, feature_state)
        running = _SPANS * np.repeat([z[0], 0, error_size], [3, 3, 2])
        before = FilterState(feature_state, self.kalman.prior(), np.full(_LAGS[-1], z[0]), running)
        return self.update(before, features, z)

    def z(self, torque: Floats) -> Floats:
        return (np.sqrt(np.minimum(torque, self.ceiling)) - self.centre) / self.spread

    def torque(self, z: Floats) -> Floats:
        return np.maximum(z * self.spread + self.centre, 0) ** 2

    def update(
        self, state: FilterState, features: Features, z: Floats
    ) -> tuple[FilterState, Filtered]:
        design = features.design[:, : len(self.kalman.w0)]
        posterior, means, errors = self.kalman.update(state.posterior, design, features.ageing, z)
        terms = np.repeat(np.column_stack([z, errors, np.abs(errors)]), [3, 3, 2], axis=1)
        sums = decaying_sums(terms, _SPANS, state.running)
        running, latest = sums / _SPANS, np.append(state.latest, z)
        lagged = latest[np.arange(len(state.latest), len(latest))[:, None] - _LAGS]
        filtered = Filtered(
            means,
            np.hstack([lagged, running[:, :3]]),
            running[:, 3:6],
            running[:, 6:7] + 0.3 * running[:, 7:] + 1e-4,
            design @ self.kalman.w0[:, None],
            features.levels,
            features.changes,
            features.turns,
            features.turns_per_row,
            features.since_break,
        )
        return FilterState(
            features.feature_state, posterior, latest[len(z) :], sums[-1], filtered[-1:]
        ), filtered


def tuned_sampling(rows: Rows, kinds: Sequence[str]) -> Sampling:
    sampling = Sampling.of(rows.time)
    if "rpm" not in kinds:
        return sampling
    return sampling.tuned(rows.time, rows.X[:, kinds.index("rpm")], np.sqrt(rows.y))
