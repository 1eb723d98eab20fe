"""A Kalman filter for torque, and boosted trees on its residuals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.ml.trees import Forest
from workers.torque.data.rows import Rows
from workers.torque.ensemble.boosting import grow
from workers.torque.ensemble.features import LEVEL, SLOPE, Features, aged_since
from workers.torque.ensemble.state_space import (
    MOST_ROWS,
    Filtered,
    FilterState,
    StateSpaceModel,
    tuned_sampling,
)
from workers.torque.estimator import Tick, portion

TREE_INPUTS = 10
VALIDATION_ROWS = 1000
_SETTLING_ROWS = 10
# The share of its latest slope that torque is taken to keep.
_MOMENTUM = 0.8
_STEEPEST = 3.0  # in usual errors a row


@storable("BoostedFilter")
@dataclass(frozen=True)
class BoostedFilter:
    """Gives three estimates: by the filter and its trees, the last value, and that extended."""

    state_space: StateSpaceModel
    tree_inputs: NDArray[np.intp]  # the inputs that the trees see
    trees: Forest

    @classmethod
    def fit(
        cls, rows: Rows, kinds: Sequence[str], batch_rows: int, seed: int, tick: Tick
    ) -> tuple[Self, FilterState, Floats]:
        """The model, where the rows leave it, and each estimate's errors on the latest batches.

        The trees have learnt from those batches, so they have no part in the errors.
        """
        state_space, filter_state, features, filtered = StateSpaceModel.fit(
            rows, kinds, tuned_sampling(rows, kinds), False, portion(tick, 0, 0.6)
        )
        tick(0.7)
        bare = cls(state_space, _strongest_inputs(state_space, features), Forest.of([]))
        z, ages = state_space.z(rows.y), np.cumsum(features.ageing, axis=0)

        # A short history is asked about more than once, from different distances.
        targets = np.arange(min(_SETTLING_ROWS, len(z) // 2), len(z))
        again = np.tile(targets, np.clip(MOST_ROWS // len(z), 1, 3))
        ahead = np.random.default_rng(seed).integers(max(batch_rows, 10), size=len(again)) + 1
        last = np.maximum(again - ahead, 0)
        by_filter, columns = bare._by_filter(
            filtered[last], features, again, ages[again] - ages[last]
        )
        trees = grow(columns, (z[again] - by_filter) / columns[:, -1], len(z), seed)

        targets = targets[-VALIDATION_ROWS:]
        last = np.maximum(targets - np.arange(len(targets)) % batch_rows - 1, 0)
        fitted = bare._estimates(filtered[last], features, targets, ages[targets] - ages[last])
        return replace(bare, trees=trees), filter_state, rows.y[targets] - fitted

    def estimates(self, known: Filtered, features: Features, starts: NDArray[np.intp]) -> Floats:
        """Shaped (estimates, rows). A row's is by what was `known` before the row in `starts`."""
        aged = aged_since(features.ageing, starts)
        return self._estimates(known[starts], features, slice(None), aged)

    def describe(self) -> dict[str, Any]:
        feature_map = self.state_space.feature_map
        step = feature_map.sampling.step
        return {
            "states": len(self.state_space.kalman.spans),
            "trees": len(self.trees.roots),
            "follows_cutterhead_angle": feature_map.rpm is not None,
            "step_seconds": None if np.isnan(step) else round(step, 3),
        }

    def _estimates(self, filtered: Filtered, features: Features, rows: Any, aged: Floats) -> Floats:
        by_filter, columns = self._by_filter(filtered, features, rows, aged)
        boosted = by_filter + self.trees.predict(columns) * columns[:, -1]
        # A leap, as from one ring to the next, is no slope.
        slope = np.clip(filtered.slope, *np.outer([-_STEEPEST, _STEEPEST], filtered.size))
        extended = filtered.last + _MOMENTUM * slope * aged[:, SLOPE]
        return self.state_space.torque(np.array([boosted, filtered.last, extended]))

    def _by_filter(
        self, filtered: Filtered, features: Features, rows: Any, aged: Floats
    ) -> tuple[Floats, Floats]:
        """The filter's z for these rows, and features that end in its error."""
        components = self.state_space.kalman.components(filtered.means, features.design[rows], aged)
        tree_inputs, levels = self.tree_inputs, features.levels[rows]
        columns = [
            aged[:, [LEVEL, SLOPE]],
            features.since_break[rows, None],
            levels[:, self.state_space.feature_map.main],
            (levels - filtered.levels)[:, tree_inputs],
            features.changes[:, :, tree_inputs][rows][:, [0, 1, 3]].reshape(len(components), -1),
            filtered.tree_features(components, aged[:, SLOPE]),
        ]
        return components.sum(axis=1), np.hstack(columns)


def _strongest_inputs(state_space: StateSpaceModel, features: Features) -> NDArray[np.intp]:
    weights = state_space.feature_map.change_weights(state_space.kalman.w0)
    effect = weights * features.changes.std(axis=0)
    strength = np.sum(effect**2, axis=0)
    strength[state_space.feature_map.main] = np.inf
    return np.argsort(-strength, kind="stable")[:TREE_INPUTS]
