"""How hard the ground bores, and when it is unusually weak. Each value rests on earlier ones alone.

A cutter's rolling force grows about as the square root of its penetration, so torque over that
root is what is left of the torque once the operator's choice of penetration and rpm is taken out.
"""

import numpy as np
import polars as pl

from projects.columns import Columns, Floats

RECENT, WEAKEST_SHARE, LEAST_DROP = 200, 0.06, 0.2
_HALF_LIFE = 0.5
_SO_FAR = 5_000  # the most values that count as the drive so far
_FEWEST_BEFORE = 10


def resistance(load: Floats, penetration: Floats) -> Floats:
    """NaN where the machine did not bore. With no penetration logged, the load stands alone."""
    sound = (load > 0) & ~(penetration <= 0)
    return np.where(sound, load / np.sqrt(np.where(penetration > 0, penetration, 1)), np.nan)


def against_the_past(resistances: Floats) -> Columns:
    """Of successive rings or cycles, all known.

    `index` is the resistance over its median so far, and `recent_index` over its recent median.
    `warning` is 1 where the second is lower than for all but `WEAKEST_SHARE` of the drive so far.
    """
    level = pl.Series(np.log(resistances)).ewm_mean(half_life=_HALF_LIFE)
    departure = level - level.rolling_median(RECENT, min_samples=1)
    rare = departure.rolling_quantile(
        WEAKEST_SHARE, "linear", window_size=_SO_FAR, min_samples=_FEWEST_BEFORE
    ).shift()
    weak = (departure < rare) & (departure < np.log(1 - LEAST_DROP))
    return {
        "recent_index": departure.exp().to_numpy(),
        "index": (level - level.rolling_median(_SO_FAR, min_samples=1)).exp().to_numpy(),
        "warning": weak.fill_null(False).to_numpy() * 1.0,
    }
