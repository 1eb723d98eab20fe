"""From a sample's readings to features: scaled, and set against what came before it.

Features are (samples, channels, k), and each depends on its own and earlier samples alone.
A channel's k are its last `WINDOW` scaled readings, oldest first, and then the trailing means.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from projects.columns import Columns, column, length
from workers.ground.arrays import Array
from workers.ml.packing import storable

WINDOW = 8
HALF_LIVES = (1.5, 5, 15, 50, 300)  # samples
NOW = WINDOW - 1
SHORT, MEDIUM, LONG, SLOW, LEVEL = range(WINDOW, WINDOW + len(HALF_LIVES))
_KEEP = 0.5 ** (1 / np.array(HALF_LIVES))
SCORES = (-4.0, *(step / 4 for step in range(-9, 10)), 4.0)
COMMON = ("thrust", "torque", "penetration", "rpm")  # the loads that every machine has


@storable("LensTrail")
@dataclass(frozen=True)
class History:
    """What is remembered of earlier samples. A leading axis runs over places in the drive."""

    sums: Array  # (..., 2, channels, half-lives): of readings, and of their weights
    recent: Array  # (..., channels, WINDOW - 1)

    def __getitem__(self, places: int | slice | Array) -> History:
        return History(self.sums[places], self.recent[places])


@storable("Lens")
@dataclass(frozen=True)
class FeatureMap:
    """Scales each reading by its rank among the training samples, as a normal score.

    That treats skewed, signed and spiky channels alike, whatever they measure.
    """

    names: list[str]
    knots: Array  # (channels, scores): the reading at each of `SCORES`

    @classmethod
    def fit(cls, past: Columns, names: list[str]) -> FeatureMap:
        shares = [NormalDist().cdf(score) for score in SCORES[1:-1]]
        knots = np.zeros((len(names), len(SCORES)))
        for row, name in zip(knots, names, strict=True):
            inner = np.nanquantile(past[name], shares)
            # The outer knots leave room for ground unlike any so far.
            low, high, reach = inner[0], inner[-1], np.ptp(inner)
            lowest, highest = (low / 3, high * 3) if low > 0 else (low - reach, high + reach)
            row[:] = lowest, *inner, highest
        return cls(names, knots)

    def scale(self, samples: Columns) -> Array:
        scaled = np.zeros((length(samples), len(self.names)))
        for place, (name, knots) in enumerate(zip(self.names, self.knots, strict=True)):
            # From both ends, so that a reading shared by many samples gets the middle score.
            values = column(samples, name)
            scaled[:, place] = np.interp(values, knots, SCORES)
            scaled[:, place] -= np.interp(-values, -knots[::-1], SCORES)
        return scaled / 2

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


def _terms(scaled: Array) -> Array:
    """A missing reading has no weight."""
    return np.stack([np.nan_to_num(scaled), ~np.isnan(scaled)], axis=1)[..., None]


def _means(sums: Array) -> Array:
    return sums[:, 0] / np.maximum(sums[:, 1], 1e-9)


def _filled(scaled: Array, means: Array) -> Array:
    return np.where(np.isnan(scaled), means[..., 0], scaled)
