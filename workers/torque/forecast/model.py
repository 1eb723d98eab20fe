"""Torque over the next rows and minutes, from the past alone."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, concatenate, take
from workers.ml.intervals import COVERAGE
from workers.ml.packing import storable
from workers.ml.trees import Forest
from workers.torque.data.rows import MAIN_KINDS, Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.boosting import grow
from workers.torque.ensemble.state_space import (
    MOST_ROWS,
    Filtered,
    FilterState,
    StateSpaceModel,
    tuned_sampling,
)
from workers.torque.estimator import Tick, portion, quiet
from workers.torque.forecast.online_ridge import OnlineRidge
from workers.torque.report import Horizon
from workers.torque.scores import coverage, mae

NEXT_ROWS = 10
LONGER_SECONDS = (30, 60, 120, 300)
FURTHEST_ROWS = 3000
_QUANTILES = 101
_CORRECTIONS = 6
# How far a hit or a miss moves the logarithm of a horizon's interval.
_WIDTH_STEP = 0.06
# Forecasts that overlap share their errors, so a history holds only as many independent trials of
# a horizon as it is times longer. With fewer than these, none need fall outside a 90 % interval.
FEWEST_TRIALS = 10
# With so many trials a forecast beyond the next rows goes halfway from the latest torque to
# what the model says.
_TRIALS_FOR_HALF_WEIGHT = 12
# A few trials understate the tails: an interval is widened by this over their number.
_WIDENING = 4


@storable(
    "Outlook",
    filter_state="position",
    ridge="blend",
    pending="filed",
    rows_since_issue="rows_since_filing",
)
@dataclass(frozen=True)
class ForecastState:
    """A forecaster's state. A forecast is issued every NEXT_ROWS rows, and verified when due."""

    filter_state: FilterState
    ridge: OnlineRidge
    widths: Floats  # by horizon
    pending: Columns  # the forecasts not yet due, with the rows `until` they are
    rows_since_issue: int = 0


class _Outlook(NamedTuple):
    """By horizon, the part of a forecast that does not depend on how the earlier ones fared."""

    plain: Floats  # z, by the filter and the trees
    corrections: Floats
    size: Floats
    smoothed: Floats


@storable("Forecaster", state_space="follower", model_weight="trust")
@dataclass(frozen=True)
class Forecaster:
    """A filter of level and ripple, carried forward at the present rpm, and trees on its error."""

    inputs: NDArray[np.intp]
    state_space: StateSpaceModel
    horizons: NDArray[np.intp]  # in boring rows
    model_weight: Floats  # by horizon, 0-1
    trees: Forest
    quantiles: Floats  # (horizons, quantiles) of error, in units of the recent one-step error

    @classmethod
    def fit(
        cls,
        history: Rows,
        kinds: Sequence[str],
        seed: int = 0,
        tick: Tick = quiet,
        sampling: Sampling | None = None,
    ) -> tuple[Self, ForecastState]:
        """`sampling` is that of this history, if it has been tuned already."""
        main = [kind for kind in MAIN_KINDS if kind in kinds]
        inputs = np.array([kinds.index(kind) for kind in main], np.intp)
        rows = history[-MOST_ROWS:].only(inputs)
        sampling = sampling or tuned_sampling(rows, main)
        state_space, filter_state, _, filtered = StateSpaceModel.fit(
            rows, main, sampling, True, portion(tick, 0, 0.6)
        )
        horizons, z = _horizons(sampling.step, len(rows)), state_space.z(rows.y)
        trials = len(rows) / horizons
        model_weight = np.where(
            horizons > NEXT_ROWS, trials / (trials + _TRIALS_FOR_HALF_WEIGHT), 1
        )
        bare = cls(inputs, state_space, horizons, model_weight, Forest.of([]), np.empty(0))
        tick(0.7)
        random = np.random.default_rng(seed)
        ahead = random.choice(horizons, min(8 * len(z), MOST_ROWS))
        origins = random.integers(len(z) - ahead)
        by_filter, columns = bare._extrapolate(filtered[origins], ahead)
        trees = grow(columns, (z[origins + ahead] - by_filter) / columns[:, -1], len(z), seed)
        quantiles = []
        for place, step in enumerate(horizons):  # without the trees, which have seen these rows
            origins = np.arange(len(z) - step)[-5000 :: 1 + len(z) // 5000]
            then = filtered[origins]
            forecast = _shrunk(
                bare._extrapolate(then, np.full(len(origins), step))[0],
                then.smoothed,
                model_weight[place],
            )
            errors = (z[origins + step] - forecast) / then.size[:, 0]
            errors = (errors - np.median(errors)) * (1 + 10 / (len(errors) + 10))
            widened = errors * (1 + _WIDENING / max(trials[place], FEWEST_TRIALS))
            quantiles.append(np.quantile(widened, np.linspace(0, 1, _QUANTILES)))
        forecaster = dataclasses.replace(bare, trees=trees, quantiles=np.array(quantiles))
        return forecaster, forecaster._first_issue(filter_state, rows.y[-1])

    def start(self, first: Rows, error_size: float) -> ForecastState:
        """The state after the first rows of another drive. `error_size` is the filter's, in z."""
        filter_state, _ = self.state_space.start(first.only(self.inputs), error_size)
        return self._first_issue(filter_state, first.y[-1])

    @property
    def seconds(self) -> Floats:
        step = self.state_space.feature_map.sampling.step
        return np.asarray(self.horizons * step, float).round(0 if step > 0.9 else 2)

    def forecast(self, state: ForecastState, limit: float | None) -> Columns:
        spread, forecast = self._predict(state, self._outlooks(state.filter_state.filtered)[0])
        chance = np.full(len(spread), np.nan)
        if limit is not None and np.isfinite(limit):
            above, z = np.linspace(1, 0, _QUANTILES), self.state_space.z(np.array(max(limit, 0.0)))
            chance = np.array([np.interp(z, quantiles, above) for quantiles in spread])
        forecast = {name: forecast[name] for name in ("torque", "low", "high")}
        return {
            "rows": self.horizons * 1.0,
            "seconds": self.seconds,
            **forecast,
            "over_limit": chance,
        }

    def advance(
        self, state: ForecastState, rows: Rows, batch_rows: int
    ) -> tuple[ForecastState, Columns]:
        """The state after these rows, and the pending forecasts of them, with what was measured."""
        state_space, verified = self.state_space, []
        features = state_space.feature_map.transform(
            rows.X[:, self.inputs], rows.time, state.filter_state.feature_state
        )
        after, filtered = state_space.update(state.filter_state, features, state_space.z(rows.y))
        starts, since = range(0, len(rows), batch_rows), state.rows_since_issue
        ends = [min(start + batch_rows, len(rows)) for start in starts]
        issued: list[int] = []
        for start, end in zip(starts, ends, strict=True):
            if (since := since + end - start) >= NEXT_ROWS:
                since = 0
                issued.append(end)
        origins = filtered[np.array(issued, int) - 1]
        outlooks = dict(zip(issued, self._outlooks(origins), strict=True))
        for start, end in zip(starts, ends, strict=True):
            state, due = self._verify(state, rows.y[start:end])
            verified.append(due)
            if end in outlooks:
                state = self._issue(state, outlooks[end], rows.y[end - 1])
        return dataclasses.replace(state, filter_state=after), concatenate(verified)

    def _verify(self, state: ForecastState, torque: Floats) -> tuple[ForecastState, Columns]:
        due = state.pending["until"] <= len(torque)
        verified, pending = take(state.pending, due), take(state.pending, ~due)
        verified["measured"] = measured = torque[verified["until"].astype(int) - 1]
        pending["until"] = pending["until"] - len(torque)
        missed = (measured < verified["low"]) | (measured > verified["high"])
        excess = np.bincount(
            verified["horizon"].astype(int), missed - (1 - COVERAGE), len(self.horizons)
        )
        widths = np.clip(state.widths * np.exp(_WIDTH_STEP * excess), 0.2, 20)
        near = take(verified, verified["horizon"] < NEXT_ROWS)
        errors = (self.state_space.z(near["measured"]) - near["plain"]) / near["size"]
        ridge = state.ridge.after(near["corrections"], errors)
        since = state.rows_since_issue + len(torque)
        return ForecastState(state.filter_state, ridge, widths, pending, since), verified

    def scores(self, verified: Columns) -> list[Horizon]:
        """Of the horizons at which some forecast has fallen due."""
        horizons = []
        for place in np.unique(verified.get("horizon", [])).astype(int):
            due, seconds = take(verified, verified["horizon"] == place), self.seconds[place]
            horizons.append(
                Horizon(
                    rows=int(self.horizons[place]),
                    seconds=None if np.isnan(seconds) else float(seconds),
                    mae=mae(due["measured"], due["torque"]),
                    last_value_mae=mae(due["measured"], due["last_value"]),
                    coverage=coverage(due["measured"], due["low"], due["high"]),
                )
            )
        return horizons

    def _first_issue(self, filter_state: FilterState, last_value: float) -> ForecastState:
        ridge, widths = OnlineRidge.start(_CORRECTIONS), np.ones(len(self.horizons))
        (outlook,) = self._outlooks(filter_state.filtered)
        return self._issue(ForecastState(filter_state, ridge, widths, {}), outlook, last_value)

    def _issue(self, state: ForecastState, outlook: _Outlook, last_value: float) -> ForecastState:
        count = len(self.horizons)
        new = self._predict(state, outlook)[1] | {
            "until": self.horizons * 1.0,
            "horizon": np.arange(count, dtype=float),
            "last_value": np.full(count, last_value),
        }
        pending = concatenate([state.pending, new]) if state.pending else new
        return dataclasses.replace(state, pending=pending, rows_since_issue=0)

    def _outlooks(self, origins: Filtered) -> list[_Outlook]:
        count = len(origins.size)
        if not count:
            return []
        filtered = origins[np.arange(count).repeat(len(self.horizons))]
        by_filter, columns = self._extrapolate(filtered, np.tile(self.horizons, count))
        by_trees, size = self.trees.predict(columns), filtered.size[:, 0]
        plain = by_filter + by_trees * size
        # Pulls towards the last value and running means, recent bias, and the trees' part.
        pulls = np.hstack([filtered.torque[:, [0, 5, 6]] - plain[:, None], filtered.errors[:, 1:]])
        corrections = np.column_stack([pulls / filtered.size, by_trees])
        parts = (np.split(each, count) for each in (plain, corrections, size, filtered.smoothed))
        return list(map(_Outlook, *parts, strict=True))

    def _predict(self, state: ForecastState, outlook: _Outlook) -> tuple[Floats, Columns]:
        """Quantiles of z by horizon, and the forecast with its interval and its makings."""
        plain, corrections, size, smoothed = outlook
        z = _shrunk(plain + corrections @ state.ridge.weights * size, smoothed, self.model_weight)
        spread = z[:, None] + self.quantiles * (size * state.widths)[:, None]
        tail = round((_QUANTILES - 1) * (1 - COVERAGE) / 2)
        torque, low, high = self.state_space.torque(np.array([z, *spread.T[[tail, -1 - tail]]]))
        terms = {"plain": plain, "corrections": corrections, "size": size}
        return spread, {"torque": torque, "low": low, "high": high} | terms

    def _extrapolate(self, filtered: Filtered, ahead: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The filter's z so many rows on, and features that end in its recent error."""
        design = self.state_space.feature_map.periodic_design(
            filtered.turns + ahead * filtered.turns_per_row
        )
        components = self.state_space.kalman.components(
            filtered.means, design, np.outer(ahead, np.ones(3))
        )
        columns = [
            np.column_stack([ahead, filtered.since_break]),
            filtered.levels,
            filtered.changes.reshape(len(ahead), -1),
            filtered.tree_features(components, ahead),
        ]
        return components.sum(axis=1), np.hstack(columns)


def _shrunk(z: Floats, smoothed: Floats, model_weight: Floats | float) -> Floats:
    return smoothed + model_weight * (z - smoothed)


def _horizons(step: float, rows: int) -> NDArray[np.intp]:
    """The next rows, and the longer times that this much history can teach."""
    longer = np.round(np.array(LONGER_SECONDS) / step)
    taught = longer[(longer > NEXT_ROWS) & (longer <= min(rows / FEWEST_TRIALS, FURTHEST_ROWS))]
    return np.union1d(np.arange(1, min(NEXT_ROWS, rows // 2) + 1), taught).astype(np.intp)
