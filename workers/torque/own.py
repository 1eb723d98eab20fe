"""A tunnel's own model of torque: a tracker, and boosted trees on what it gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.ml.trees import Forest
from workers.torque.estimator import Tick, portion
from workers.torque.follower import MOST_ROWS, Follower, Known, Position, tuned_clock
from workers.torque.rows import Rows
from workers.torque.signals import LEVEL, SLOPE, Reading
from workers.torque.trees import grow

WATCHED_INPUTS = 10
REHEARSED_ROWS = 1000
_SETTLING_ROWS = 10
# The share of its latest slope that torque is taken to keep.
_MOMENTUM = 0.8


@storable("OwnModel")
@dataclass(frozen=True)
class OwnModel:
    """Gives four estimates: with trees, by the tracker alone, the last value, and that extended."""

    follower: Follower
    watched: NDArray[np.intp]  # the inputs that the trees see
    trees: Forest

    @classmethod
    def fit(
        cls, rows: Rows, kinds: Sequence[str], batch_rows: int, seed: int, tick: Tick
    ) -> tuple[Self, Position, Floats]:
        """The model, where the rows leave it, and each estimate's errors on the latest batches.

        The trees have learnt from those batches, so they have no part in the errors.
        """
        follower, position, reading, known = Follower.fit(
            rows, kinds, tuned_clock(rows, kinds), False, portion(tick, 0, 0.6)
        )
        tick(0.7)
        bare = cls(follower, _most_telling(follower, reading), Forest.of([]))
        z, ages = follower.z(rows.y), np.cumsum(reading.ageing, axis=0)

        # A short history is asked about more than once, from different distances.
        asked = np.arange(min(_SETTLING_ROWS, len(z) // 2), len(z))
        again = np.tile(asked, np.clip(MOST_ROWS // len(z), 1, 3))
        ahead = np.random.default_rng(seed).integers(max(batch_rows, 10), size=len(again)) + 1
        last = np.maximum(again - ahead, 0)
        tracked, features = bare._track(known[last], reading, again, ages[again] - ages[last])
        trees = grow(features, (z[again] - tracked) / features[:, -1], len(z), seed)

        asked = asked[-REHEARSED_ROWS:]
        last = np.maximum(asked - np.arange(len(asked)) % batch_rows - 1, 0)
        said = bare._say(known[last], reading, asked, ages[asked] - ages[last])
        return replace(bare, trees=trees), position, rows.y[asked] - said

    def say(self, position: Position, reading: Reading) -> Floats:
        """The estimates of the rows that follow this position, shaped (estimates, rows)."""
        known = position.known[np.zeros(len(reading.design), np.intp)]
        return self._say(known, reading, slice(None), reading.ageing.cumsum(axis=0))

    def describe(self) -> dict[str, Any]:
        signals = self.follower.signals
        return {
            "states": len(self.follower.tracker.spans),
            "trees": len(self.trees.roots),
            "follows_cutterhead_angle": signals.rpm is not None,
            "step_seconds": None if np.isnan(signals.clock.step) else round(signals.clock.step, 3),
        }

    def _say(self, known: Known, reading: Reading, rows: Any, aged: Floats) -> Floats:
        tracked, features = self._track(known, reading, rows, aged)
        grown = tracked + self.trees.predict(features) * features[:, -1]
        extended = known.last + _MOMENTUM * known.slope * aged[:, SLOPE]
        return self.follower.torque(np.array([grown, tracked, known.last, extended]))

    def _track(
        self, known: Known, reading: Reading, rows: Any, aged: Floats
    ) -> tuple[Floats, Floats]:
        """The tracker's z for these rows of the reading, and features that end in its error."""
        parts = self.follower.tracker.parts(known.means, reading.design[rows], aged)
        watched, levels = self.watched, reading.levels[rows]
        features = [
            aged[:, [LEVEL, SLOPE]],
            reading.since_break[rows, None],
            levels[:, self.follower.signals.main],
            (levels - known.levels)[:, watched],
            reading.changes[:, :, watched][rows][:, [0, 1, 3]].reshape(len(parts), -1),
            known.compared(parts, aged[:, SLOPE]),
        ]
        return parts.sum(axis=1), np.hstack(features)


def _most_telling(follower: Follower, reading: Reading) -> NDArray[np.intp]:
    effect = follower.signals.change_weights(follower.tracker.w0) * reading.changes.std(axis=0)
    strength = np.sum(effect**2, axis=0)
    strength[follower.signals.main] = np.inf
    return np.argsort(-strength, kind="stable")[:WATCHED_INPUTS]
