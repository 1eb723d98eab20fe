"""A tunnel's own model of torque: a tracker, and boosted trees on what it gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.packing import storable
from workers.torque.blend import Blend
from workers.torque.estimator import UNFITTED, Estimator, Tick, portion, quiet
from workers.torque.follower import CORRECTIONS, MOST_ROWS, Follower, Known, Position, tuned_clock
from workers.torque.rows import Rows, stamps
from workers.torque.signals import Reading
from workers.torque.trees import Trees

WATCHED_INPUTS = 10
_SETTLING_ROWS = 10


@storable
@dataclass(frozen=True)
class Standing:
    position: Position
    blend: Blend


@storable
@dataclass(eq=False, kw_only=True)
class OwnModel(Estimator):
    """`kinds` holds the kind of each input, or any other name where that is unknown.

    `errors_` are the tracker's errors on the latest batches of the history, to start intervals.
    """

    kinds: Sequence[str] = ()
    batch_rows: int = 10
    seed: int = 0
    follower_: Follower = UNFITTED
    watched_: NDArray[np.intp] = UNFITTED  # the inputs that the trees see
    trees_: Trees = UNFITTED
    errors_: Floats = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        rows = Rows.of(X, y, time)[-MOST_ROWS:]
        self.follower_, position, reading, known = Follower.fit(
            rows, self.kinds, tuned_clock(rows, self.kinds), False, portion(tick, 0, 0.6)
        )
        self.state_ = Standing(position, Blend.start(CORRECTIONS))
        tick(0.7)
        self.watched_ = self._most_telling(reading)
        z, ages = self.follower_.z(rows.y), np.cumsum(reading.ageing, axis=0)

        def rehearse(asked: NDArray[np.intp], ahead: NDArray[Any]) -> tuple[Floats, Floats]:
            last = np.maximum(asked - ahead, 0)
            return self._estimate(known[last], reading, asked, ages[asked] - ages[last])

        # A short history is asked about more than once, from different distances.
        asked = np.arange(min(_SETTLING_ROWS, len(z) // 2), len(z))
        again = np.tile(asked, np.clip(MOST_ROWS // len(z), 1, 3))
        ahead = np.random.default_rng(self.seed).integers(max(self.batch_rows, 10), size=len(again))
        tracked, features = rehearse(again, ahead + 1)
        self.trees_ = Trees.grow(
            features, (z[again] - tracked) / features[:, -1], len(z), self.seed
        )
        asked = asked[-1000:]
        tracked, _ = rehearse(asked, np.arange(len(asked)) % self.batch_rows + 1)
        self.errors_ = rows.y[asked] - self.follower_.torque(tracked)
        return self

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        return self._torque(*self._ask(self._read(X, time)))

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        """Take in the next rows, and return what `predict` would have said of them."""
        reading, measured = self._read(X, time), self.follower_.z(y)
        z, corrections, size = self._ask(reading)
        said = self._torque(z, corrections, size)
        self.state_ = Standing(
            self.follower_.follow(self.state_.position, reading, measured)[0],
            self.state_.blend.after(corrections, (measured - z) / size),
        )
        return said

    def describe(self) -> dict[str, Any]:
        signals = self.follower_.signals
        return {
            "batch_rows": self.batch_rows,
            "seed": self.seed,
            "states": len(self.follower_.tracker.spans),
            "trees": len(self.trees_.roots),
            "follows_cutterhead_angle": signals.rpm is not None,
            "step_seconds": None if np.isnan(signals.clock.step) else round(signals.clock.step, 3),
        }

    def _read(self, X: Floats, time: Floats | None) -> Reading:
        return self.follower_.signals.read(X, stamps(time, len(X)), self.state_.position.trail)

    def _ask(self, reading: Reading) -> tuple[Floats, Floats, Floats]:
        """z of the next rows, the corrections on offer, and the unit of those."""
        known = self.state_.position.known[np.zeros(len(reading.design), np.intp)]
        tracked, features = self._estimate(known, reading, slice(None), reading.ageing.cumsum(0))
        return *known.corrections(tracked, self.trees_.predict(features)), known.size[:, 0]

    def _torque(self, z: Floats, corrections: Floats, size: Floats) -> Floats:
        return self.follower_.torque(z + corrections @ self.state_.blend.weights * size)

    def _estimate(
        self, known: Known, reading: Reading, rows: Any, aged: Floats
    ) -> tuple[Floats, Floats]:
        """The tracker's z for these rows of the reading, and features that end in its error."""
        parts = self.follower_.tracker.parts(known.means, reading.design[rows], aged)
        watched, levels = self.watched_, reading.levels[rows]
        features = [
            aged[:, ::2],
            reading.since_break[rows, None],
            levels[:, self.follower_.signals.main],
            (levels - known.levels)[:, watched],
            reading.changes[rows][:, [0, 1, 3]][:, :, watched].reshape(len(parts), -1),
            known.compared(parts),
        ]
        return parts.sum(axis=1), np.hstack(features)

    def _most_telling(self, reading: Reading) -> NDArray[np.intp]:
        signals = self.follower_.signals
        effect = signals.change_weights(self.follower_.tracker.w0) * reading.changes.std(axis=0)
        strength = np.sum(effect**2, axis=0)
        strength[signals.main] = np.inf
        return np.argsort(-strength, kind="stable")[:WATCHED_INPUTS]
