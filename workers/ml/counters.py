"""Detects counters, such as running hours and totals, which tell position and nothing else."""

import numpy as np

from projects.columns import Floats

_ONE_WAY_SHARE = 0.95
_ROUNDING = 1e-12


def is_counter(values: Floats, fewest_steps: int) -> bool:
    """Whether nearly all steps go one way. A counter may stand still, and be reset now and then.

    A slow reading also runs one way for a while, so the closer the rows are in time, the more
    steps it takes to tell.
    """
    known = values[~np.isnan(values)]
    steps = np.diff(known)
    steps = steps[np.abs(steps) > _ROUNDING * np.abs(known).max(initial=0)]
    one_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return len(steps) >= fewest_steps and bool(one_way / len(steps) >= _ONE_WAY_SHARE)
