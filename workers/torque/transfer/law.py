"""The part of a tunnel's knowledge that suits any machine: fifteen weights of a power law."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from projects.columns import Floats
from projects.drive.indices import Specification
from workers.torque.data.rows import Rows
from workers.torque.data.sampling import HARMONICS, Sampling
from workers.torque.ensemble.power_law import FIRST_WEIGHT, SHAPE, LogFeatureMap

LARGEST_WEIGHT = 20.0
LONGEST_STEP, LARGEST_DIAMETER = 1e9, 100.0
# A law that moves torque by less than this share of its spread has found only noise.
_SMALLEST_EFFECT = 0.15
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Law:
    channels: list[str]
    rows: int
    step_seconds: float | None
    diameter: float | None
    weights: Floats

    @classmethod
    def of(
        cls, rows: Rows, kinds: list[str], sampling: Sampling, machine: Specification
    ) -> Self | None:
        """None if the rows have no channel that a law can use."""
        latest = rows[-_MOST_ROWS:]
        feature_map = LogFeatureMap.of(latest.X, kinds, sampling)
        if not feature_map.channels:
            return None
        step = _stated(sampling.step, LONGEST_STEP)
        diameter = _stated(machine.diameter, LARGEST_DIAMETER)
        return cls(feature_map.channels, len(rows), step, diameter, _weights(latest, feature_map))


def _weights(rows: Rows, feature_map: LogFeatureMap) -> Floats:
    # It needs SciPy, which checking a file does without.
    from workers.torque.ensemble.likelihood import fit_filter

    design, ageing, _ = feature_map.transform(rows.X, rows.time, feature_map.start(rows.X[0]))
    if np.isnan(rows.time).all():
        design[:, 1:FIRST_WEIGHT] = 0
    # The floor keeps a channel that hardly moved from earning a large weight by chance.
    z, sizes = np.log(rows.y), design[:, FIRST_WEIGHT:].std(axis=0) + 0.02
    design[:, FIRST_WEIGHT:] /= sizes
    spread = z.std() + 1e-3
    kalman = fit_filter(design, ageing, (z - z.mean()) / spread, 2 * HARMONICS)
    weights = kalman.w0[FIRST_WEIGHT:] * spread / sizes
    if np.std(design[:, FIRST_WEIGHT:] @ kalman.w0[FIRST_WEIGHT:]) < _SMALLEST_EFFECT:
        return np.zeros(SHAPE)
    return np.clip(weights, -LARGEST_WEIGHT, LARGEST_WEIGHT).reshape(SHAPE).round(3)


def _stated(value: float, most: float) -> float | None:
    """A figure as a file may state it, or None if it is unknown or absurd."""
    return float(f"{value:.4g}") if math.isfinite(value) and 1e-6 <= value <= most else None
