"""Torque over the next rows and minutes, from the past alone."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, concatenate, take
from workers.ml.packing import storable
from workers.ml.trees import Forest
from workers.torque.blend import Blend
from workers.torque.estimator import Tick, portion, quiet
from workers.torque.follower import MOST_ROWS, Follower, Known, Position, tuned_clock
from workers.torque.intervals import COVERAGE
from workers.torque.report import Horizon
from workers.torque.rows import Rows
from workers.torque.scores import coverage, mae
from workers.torque.signals import MAIN_KINDS
from workers.torque.trees import grow

NEXT_ROWS = 10
LONGER_SECONDS = (30, 60, 120, 300)
_FURTHEST_ROWS = 3000
_QUANTILES = 101
_CORRECTIONS = 6
# How far a hit or a miss moves the logarithm of a horizon's interval.
_WIDTH_STEP = 0.06
# Forecasts that overlap share their errors, so a history holds only as many independent trials of
# a horizon as it is times longer. With fewer than these, none need fall outside a 90 % interval.
FEWEST_TRIALS = 10
# With so many trials a forecast beyond the next rows goes halfway from the latest torque to
# what the model says.
_TRIALS_FOR_HALF_TRUST = 12
# A few trials understate the tails: an interval is widened by this over their number.
_WIDENING = 4


@storable("Outlook")
@dataclass(frozen=True)
class Outlook:
    """A forecaster's state. A forecast is filed every NEXT_ROWS rows, and judged when due."""

    position: Position
    blend: Blend
    widths: Floats  # by horizon
    filed: Columns  # the forecasts not yet due, with the rows `until` they are
    rows_since_filing: int = 0


@storable("Forecaster")
@dataclass(frozen=True)
class Forecaster:
    """A tracker of level and ripple, carried forward at the present rpm, and trees on its error."""

    inputs: NDArray[np.intp]
    follower: Follower
    horizons: NDArray[np.intp]  # in boring rows
    trust: Floats  # by horizon, 0-1
    trees: Forest
    quantiles: Floats  # (horizons, quantiles) of error, in units of the recent one-step error

    @classmethod
    def fit(
        cls, history: Rows, kinds: Sequence[str], seed: int = 0, tick: Tick = quiet
    ) -> tuple[Self, Outlook]:
        main = [kind for kind in MAIN_KINDS if kind in kinds]
        inputs = np.array([kinds.index(kind) for kind in main], np.intp)
        rows = history[-MOST_ROWS:].only(inputs).without_spikes()
        clock = tuned_clock(rows, main)
        follower, position, _, known = Follower.fit(rows, main, clock, True, portion(tick, 0, 0.6))
        horizons, z = _horizons(clock.step, len(rows)), follower.z(rows.y)
        trials = len(rows) / horizons
        trust = np.where(horizons > NEXT_ROWS, trials / (trials + _TRIALS_FOR_HALF_TRUST), 1)
        bare = cls(inputs, follower, horizons, trust, Forest.of([]), np.empty(0))
        tick(0.7)
        random = np.random.default_rng(seed)
        ahead = random.choice(horizons, min(8 * len(z), MOST_ROWS))
        origins = random.integers(len(z) - ahead)
        tracked, features = bare._carry(known[origins], ahead)
        trees = grow(features, (z[origins + ahead] - tracked) / features[:, -1], len(z), seed)
        quantiles = []
        for place, step in enumerate(horizons):  # without the trees, which have seen these rows
            origins = np.arange(len(z) - step)[-5000 :: 1 + len(z) // 5000]
            then = known[origins]
            said = _trusted(bare._carry(then, np.full(len(origins), step))[0], then, trust[place])
            errors = (z[origins + step] - said) / then.size[:, 0]
            errors = (errors - np.median(errors)) * (1 + 10 / (len(errors) + 10))
            widened = errors * (1 + _WIDENING / max(trials[place], FEWEST_TRIALS))
            quantiles.append(np.quantile(widened, np.linspace(0, 1, _QUANTILES)))
        forecaster = dataclasses.replace(bare, trees=trees, quantiles=np.array(quantiles))
        outlook = Outlook(position, Blend.start(_CORRECTIONS), np.ones(len(horizons)), {})
        return forecaster, forecaster._file(outlook, rows.y[-1])

    @property
    def seconds(self) -> Floats:
        step = self.follower.signals.clock.step
        return np.asarray(self.horizons * step, float).round(0 if step > 0.9 else 2)

    def forecast(self, outlook: Outlook, limit: float | None) -> Columns:
        spread, said = self._say(outlook)
        chance = np.full(len(spread), np.nan)
        if limit is not None and np.isfinite(limit):
            above, z = np.linspace(1, 0, _QUANTILES), self.follower.z(np.array(max(limit, 0.0)))
            chance = np.array([np.interp(z, quantiles, above) for quantiles in spread])
        said = {name: said[name] for name in ("torque", "low", "high")}
        return {"rows": self.horizons * 1.0, "seconds": self.seconds, **said, "over_limit": chance}

    def advance(self, outlook: Outlook, rows: Rows) -> tuple[Outlook, Columns]:
        """The outlook after these rows, and the filed forecasts of them, with what was measured."""
        follower, position = self.follower, outlook.position
        reading = follower.signals.read(rows.X[:, self.inputs], rows.time, position.trail)
        position, _ = follower.follow(position, reading, follower.z(rows.y))
        due = outlook.filed["until"] <= len(rows)
        judged, filed = take(outlook.filed, due), take(outlook.filed, ~due)
        judged["measured"] = measured = rows.y[judged["until"].astype(int) - 1]
        filed["until"] = filed["until"] - len(rows)
        missed = (measured < judged["low"]) | (measured > judged["high"])
        excess = np.bincount(
            judged["horizon"].astype(int), missed - (1 - COVERAGE), len(self.horizons)
        )
        widths = np.clip(outlook.widths * np.exp(_WIDTH_STEP * excess), 0.2, 20)
        near = take(judged, judged["horizon"] < NEXT_ROWS)
        errors = (follower.z(near["measured"]) - near["plain"]) / near["size"]
        blend = outlook.blend.after(near["corrections"], errors)
        outlook = Outlook(position, blend, widths, filed, outlook.rows_since_filing + len(rows))
        if outlook.rows_since_filing >= NEXT_ROWS:
            outlook = self._file(outlook, rows.y[-1])
        return outlook, judged

    def scores(self, judged: Columns) -> list[Horizon]:
        """Of the horizons at which some forecast has fallen due."""
        horizons = []
        for place in np.unique(judged["horizon"]).astype(int):
            own, seconds = take(judged, judged["horizon"] == place), self.seconds[place]
            horizons.append(
                Horizon(
                    rows=int(self.horizons[place]),
                    seconds=None if np.isnan(seconds) else float(seconds),
                    mae=mae(own["measured"], own["torque"]),
                    last_value_mae=mae(own["measured"], own["last_value"]),
                    coverage=coverage(own["measured"], own["low"], own["high"]),
                )
            )
        return horizons

    def _file(self, outlook: Outlook, last_value: float) -> Outlook:
        count = len(self.horizons)
        new = self._say(outlook)[1] | {
            "until": self.horizons * 1.0,
            "horizon": np.arange(count, dtype=float),
            "last_value": np.full(count, last_value),
        }
        filed = concatenate([outlook.filed, new]) if outlook.filed else new
        return dataclasses.replace(outlook, filed=filed, rows_since_filing=0)

    def _say(self, outlook: Outlook) -> tuple[Floats, Columns]:
        """Quantiles of z by horizon, and the forecast with its interval and its makings."""
        known = outlook.position.known[np.zeros(len(self.horizons), np.intp)]
        tracked, features = self._carry(known, self.horizons)
        grown, size = self.trees.predict(features), known.size[:, 0]
        plain = tracked + grown * size
        # Pulls towards the last value and running means, recent bias, and the trees' part.
        pulls = np.hstack([known.torque[:, [0, 5, 6]] - plain[:, None], known.errors[:, 1:]])
        corrections = np.column_stack([pulls / known.size, grown])
        z = _trusted(plain + corrections @ outlook.blend.weights * size, known, self.trust)
        spread = z[:, None] + self.quantiles * (size * outlook.widths)[:, None]
        tail = round((_QUANTILES - 1) * (1 - COVERAGE) / 2)
        torque, low, high = self.follower.torque(np.array([z, *spread.T[[tail, -1 - tail]]]))
        makings = {"plain": plain, "corrections": corrections, "size": size}
        return spread, {"torque": torque, "low": low, "high": high} | makings

    def _carry(self, known: Known, ahead: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The tracker's z so many rows on, and features that end in its recent error."""
        design = self.follower.signals.carrier(known.turns + ahead * known.pace)
        parts = self.follower.tracker.parts(known.means, design, np.outer(ahead, np.ones(3)))
        features = [
            np.column_stack([ahead, known.since_break]),
            known.levels,
            known.changes.reshape(len(ahead), -1),
            known.compared(parts, ahead),
        ]
        return parts.sum(axis=1), np.hstack(features)


def _trusted(z: Floats, known: Known, trust: Floats | float) -> Floats:
    return known.smoothed + trust * (z - known.smoothed)


def _horizons(step: float, rows: int) -> NDArray[np.intp]:
    """The next rows, and the longer times that this much history can teach."""
    longer = np.round(np.array(LONGER_SECONDS) / step)
    taught = longer[(longer > NEXT_ROWS) & (longer <= min(rows / FEWEST_TRIALS, _FURTHEST_ROWS))]
    return np.union1d(np.arange(1, min(NEXT_ROWS, rows // 2) + 1), taught).astype(np.intp)
