"""From a sample's readings to features: scaled, and set against what came before it.

Features are (samples, channels, k), and each depends on its own and earlier samples alone.
A channel's k are its last `WINDOW` scaled readings, oldest first, and then the trailing means.
"""

from dataclasses import dataclass

import numpy as np

from projects.columns import Columns, Mask, column, length
from workers.ground.arrays import Array
from workers.ml.packing import storable

WINDOW = 8
HALF_LIVES = (1.5, 5, 15, 300)  # samples
NOW = WINDOW - 1
SHORT, MEDIUM, LONG, LEVEL = range(WINDOW, WINDOW + len(HALF_LIVES))
_KEEP = 0.5 ** (1 / np.array(HALF_LIVES))
_FURTHEST, _MARGIN = 6.0, 0.25  # standard deviations
_LEAST_SPREAD = 0.01
COMMON = ("thrust", "torque", "penetration", "rpm")  # the loads that every machine has


@storable("FeatureHistory")
@dataclass(frozen=True)
class History:
    """What is remembered of earlier samples. A leading axis runs over places in the drive."""

    sums: Array  # (..., 2, channels, half-lives): of readings, and of their weights
    recent: Array  # (..., channels, WINDOW - 1)

    def __getitem__(self, places: int | slice | Array) -> History:
        return History(self.sums[places], self.recent[places])


@storable("FeatureMap")
@dataclass(frozen=True)
class FeatureMap:
    """Standardises the logarithm of each reading, or its arsinh where it can be zero or less.

    Both go on beyond the training samples, as the ground does.
    """

    names: list[str]
    floors: Array  # the least reading whose logarithm is taken, or NaN where the arsinh is
    medians: Array
    widths: Array  # of the arsinh's linear part
    means: Array
    spreads: Array
    ranges: Array  # (2, channels): of the scaled training samples

    @classmethod
    def fit(cls, past: Columns, names: list[str]) -> FeatureMap:
        table = _table(past, names)
        shares = [np.nanpercentile(each, [1, 25, 50, 75, 99]) for each in table.T]
        low, lower, medians, upper, high = np.reshape(shares, (-1, 5)).T
        floors = np.where(low > 0, low / 3, np.where(np.isin(names, COMMON), high / 1e3, np.nan))
        floors, widths = np.maximum(floors, 1e-12), upper - lower + (high - low) / 10 + 1e-12
        compressed = _compressed(table, floors, medians, widths)
        means = np.nanmean(compressed, axis=0)
        spreads = np.maximum(np.nanstd(compressed, axis=0), _LEAST_SPREAD)
        ranges = (np.nanpercentile(compressed, [0, 100], axis=0) - means) / spreads
        return cls(
            names,
            floors,
            medians,
            widths,
            means,
            spreads,
            ranges.clip(-_FURTHEST + 1, _FURTHEST - 1),
        )

    def scale(self, samples: Columns) -> Array:
        compressed = _compressed(
            _table(samples, self.names), self.floors, self.medians, self.widths
        )
        return ((compressed - self.means) / self.spreads).clip(-_FURTHEST, _FURTHEST)

    def unfamiliar(self, samples: Columns) -> Mask:
        """A load or a quarter of the channels is beyond the training range, or most are missing."""
        scaled = self.scale(samples)
        beyond = (scaled < self.ranges[0] - _MARGIN) | (scaled > self.ranges[1] + _MARGIN)
        loads = beyond[:, np.isin(self.names, COMMON)].any(axis=1)
        return loads | (beyond.mean(axis=1) >= 0.25) | (np.isnan(scaled).mean(axis=1) > 0.5)

    def start(self) -> History:
        channels = len(self.names)
        return History(np.zeros((2, channels, len(_KEEP))), np.zeros((channels, WINDOW - 1)))

    def histories(self, samples: Columns, start: History) -> History:
        """The history before each sample, and after the last."""
        scaled = self.scale(samples)
        sums = np.concatenate([start.sums[None], _terms(scaled).repeat(len(_KEEP), axis=-1)])
        for place in range(1, len(sums)):
            sums[place] += _KEEP * sums[place - 1]
        line = np.vstack([start.recent.T, _filled(scaled, _means(sums[1:]))])
        return History(sums, np.lib.stride_tricks.sliding_window_view(line, WINDOW - 1, axis=0))

    def transform(self, samples: Columns, before: History) -> Array:
        scaled = self.scale(samples)
        means = _means(_KEEP * before.sums + _terms(scaled))
        features = before.recent, _filled(scaled, means)[..., None], means
        return np.concatenate(features, axis=-1, dtype=np.float32)

    def features(self, samples: Columns) -> Array:
        """For a drive from its start."""
        return self.transform(samples, self.histories(samples, self.start())[:-1])


def _table(samples: Columns, names: list[str]) -> Array:
    return np.reshape([column(samples, name) for name in names], (len(names), length(samples))).T


def _compressed(table: Array, floors: Array, medians: Array, widths: Array) -> Array:
    signed = np.arcsinh((table - medians) / widths)
    return np.where(np.isnan(floors), signed, np.log(np.maximum(table, floors)))


def _terms(scaled: Array) -> Array:
    """A missing reading has no weight."""
    return np.stack([np.nan_to_num(scaled), ~np.isnan(scaled)], axis=1)[..., None]


def _means(sums: Array) -> Array:
    weights: Array = np.maximum(sums[:, 1], 1e-9)
    return sums[:, 0] / weights


def _filled(scaled: Array, means: Array) -> Array:
    return np.where(np.isnan(scaled), means[..., 0], scaled)
