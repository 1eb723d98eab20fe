"""Keeps the predicted class from flickering: Page's cumulative-sum test for a change.

The class in force is held until another's lead in log-probability, added up over successive
samples, passes a threshold. One clear sample is enough, and a slight lead must last.
"""

import math

import numpy as np

from projects.columns import Mask
from workers.ground.arrays import Array, Ints


def classes_in_force(chances: Array, samples: Ints, afresh: Mask, run: float) -> Ints:
    """The class in force at each row, where ground lasts `run` samples on average.

    A sample may have several rows. Each is tested after the last row of the sample before.
    """
    # The prior odds against a change, halved because successive samples are far from independent.
    threshold = math.log(run) / 2
    even = [0.0] * chances.shape[1]
    found: list[int] = []
    before, leads, previous = -1, even, -1
    state = before, leads
    rows = np.log(chances + 1e-9).tolist(), samples.tolist(), afresh.tolist()
    for logs, sample, free in zip(*rows, strict=True):
        if sample != previous:
            (before, leads), previous = state, sample
        if free or before < 0:
            state = logs.index(max(logs)), even
        else:
            gains = (log - logs[before] for log in logs)
            sums = [max(lead + gain, 0) for lead, gain in zip(leads, gains, strict=True)]
            state = (sums.index(max(sums)), even) if max(sums) > threshold else (before, sums)
        found.append(state[0])
    return np.array(found, int)


def put_first(chances: Array, classes: Ints) -> Array:
    """Raises each row's class only just to the top, so that it is unsure where it was behind."""
    raised, rows = chances.copy(), np.flatnonzero(chances.argmax(axis=1) != classes)
    raised[rows, classes[rows]] = 1.05 * chances[rows].max(axis=1)
    return raised / raised.sum(axis=1, keepdims=True)
