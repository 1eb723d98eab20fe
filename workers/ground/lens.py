"""From a sample's readings to features: scaled, and set against what came before it.

Features are (samples, channels, views), and each depends on its own and earlier samples alone.
The views are the last `WINDOW` scaled readings, oldest first, and then the trailing means.
"""

from dataclasses import dataclass

import numpy as np

from projects.columns import Columns, column, length
from workers.ground.arrays import Array
from workers.packing import storable

WINDOW = 8
HALF_LIVES = (1.5, 5, 15, 300)  # samples
NOW = WINDOW - 1
SHORT, MEDIUM, LONG, LEVEL = range(WINDOW, WINDOW + len(HALF_LIVES))
_KEEP = 0.5 ** (1 / np.array(HALF_LIVES))
VIEWS = LEVEL + 1
# The loads that every machine has. They are always on a log scale, so that their ratios compare.
COMMON = ("thrust", "torque", "penetration", "rpm")
_LIMIT = 3.0  # spreads from the centre, so that one wild reading cannot swamp a trailing mean


@storable
@dataclass(frozen=True)
class LensTrail:
    """What is remembered of earlier samples. A leading axis runs over places in the drive."""

    sums: Array  # (..., 2, channels, half-lives): of readings, and of their weights
    recent: Array  # (..., channels, WINDOW - 1)

    def __getitem__(self, places: int | slice | Array) -> "LensTrail":
        return LensTrail(self.sums[places], self.recent[places])


@storable
@dataclass(frozen=True)
class Lens:
    names: list[str]
    logged: Array
    centre: Array
    spread: Array

    @classmethod
    def fit(cls, past: Columns, names: list[str]) -> "Lens":
        """Channels that are never negative go on a log scale, where ratios are differences."""
        values = _table(past, names)
        logged = (np.nanmin(values, axis=0) > 0) | np.isin(names, COMMON)
        values = _logs(values, logged)
        low, centre, high = np.nanpercentile(values, [10, 50, 90], axis=0)
        spread = np.where(high > low, (high - low) / 2.56, np.nanstd(values, axis=0))
        return cls(names, logged, centre, np.where(spread > 0, spread, 1))

    def scale(self, samples: Columns) -> Array:
        scaled = (_logs(_table(samples, self.names), self.logged) - self.centre) / self.spread
        return scaled.clip(-_LIMIT, _LIMIT)

    def start(self) -> LensTrail:
        channels = len(self.names)
        return LensTrail(np.zeros((2, channels, len(_KEEP))), np.zeros((channels, WINDOW - 1)))

    def follow(self, samples: Columns, start: LensTrail) -> LensTrail:
        """The trail before each sample, and after the last."""
        scaled = self.scale(samples)
        sums = np.concatenate([start.sums[None], _terms(scaled).repeat(len(_KEEP), axis=-1)])
        for place in range(1, len(sums)):
            sums[place] += _KEEP * sums[place - 1]
        line = np.vstack([start.recent.T, _filled(scaled, _means(sums[1:]))])
        return LensTrail(sums, np.lib.stride_tricks.sliding_window_view(line, WINDOW - 1, axis=0))

    def view(self, samples: Columns, before: LensTrail) -> Array:
        scaled = self.scale(samples)
        means = _means(_KEEP * before.sums + _terms(scaled))
        views = before.recent, _filled(scaled, means)[..., None], means
        return np.concatenate(views, axis=-1, dtype=np.float32)

    def features(self, samples: Columns) -> Array:
        """For a drive from its start."""
        return self.view(samples, self.follow(samples, self.start())[:-1])


def mix(*features: int | tuple[int, int]) -> Array:
    """A matrix that takes views to features: each is one view, or one view less another."""
    views = np.eye(VIEWS, dtype=np.float32)
    return np.transpose(
        [views[f] if isinstance(f, int) else views[f[0]] - views[f[1]] for f in features]
    )


def _table(samples: Columns, names: list[str]) -> Array:
    return np.reshape([column(samples, name) for name in names], (len(names), length(samples))).T


def _logs(values: Array, logged: Array) -> Array:
    return np.where(logged, np.log(np.where(values > 0, values, np.nan)), values)


def _terms(scaled: Array) -> Array:
    """A missing reading has no weight."""
    return np.stack([np.nan_to_num(scaled), ~np.isnan(scaled)], axis=1)[..., None]


def _means(sums: Array) -> Array:
    return sums[:, 0] / np.maximum(sums[:, 1], 1e-9)


def _filled(scaled: Array, means: Array) -> Array:
    return np.where(np.isnan(scaled), means[..., 0], scaled)
