"""How long a class of ground lasts.

Ground lasts for a distance, however many samples were logged in it. Distances are counted in
spacings: a spacing is the drive's mean advance from one sample to the next.
"""

import numpy as np

from projects.columns import Floats
from workers.ground.arrays import Ints, count_runs

MEMORY = 256  # spacings, or samples: an older label says nothing
_USUAL_RUN = 100  # spacings, until a tunnel shows otherwise


def mean_spacing(chainage: Floats) -> float:
    """In m, or NaN. The longest steps are cut short, since they are gaps in the log."""
    steps = np.abs(np.diff(chainage))
    steps = steps[~np.isnan(steps)]
    if not steps.any():
        return np.nan
    return float(steps.clip(max=np.quantile(steps[steps > 0], 0.99, method="lower")).mean())


def mean_run(labels: Ints, chainage: Floats, spacing: float) -> float:
    """The mean length of a run of one class, in spacings."""
    span = np.diff(along(chainage, spacing)[labels >= 0]).clip(max=MEMORY).sum()
    return max(float((span + _USUAL_RUN) / (count_runs(labels) + 1)), 1.0)


def spacings(metres: Floats, spacing: float) -> Floats:
    """A step whose chainage is missing, or has not been updated, counts as one spacing."""
    steps = np.abs(metres) / spacing
    return np.where(steps > 0, steps, 1)


def along(chainage: Floats, spacing: float) -> Floats:
    """How many spacings the drive has come at each sample, whichever way its chainage runs."""
    return spacings(np.diff(chainage, prepend=np.nan), spacing).cumsum()
