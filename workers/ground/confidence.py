"""How far a prediction can be trusted: calibrated probabilities, and the classes it may be."""

import numpy as np

from projects.columns import Mask
from workers.ground.arrays import Array, Ints, count_runs, one_hot, softmax

SURE = 0.6  # a class less likely than this is marked unsure
COVERAGE = 0.9
_FLOOR = 1e-3
_TEMPERATURES = np.geomspace(0.1, 2, 40)
# Until a tunnel shows otherwise, a classifier is taken to be twice too sure of new ground.
_PRIOR_TEMPERATURE, _PRIOR_RUNS = 2.0, 2
_LOWEST_CEILING = 0.51  # so that the likeliest class stays so


def tempered(probabilities: Array, temperature: float) -> Array:
    return softmax(np.log(probabilities + _FLOOR) / temperature)


def fit_temperature(probabilities: Array, truth: Ints) -> float:
    """From out-of-sample predictions. Each run of one class counts as one observation."""
    probabilities, truth = probabilities[truth >= 0], truth[truth >= 0]
    if not len(truth):
        return _PRIOR_TEMPERATURE
    rows, runs = np.arange(len(truth)), count_runs(truth)
    best = max(_TEMPERATURES, key=lambda t: np.log(tempered(probabilities, t)[rows, truth]).sum())
    return float((runs * best + _PRIOR_RUNS * _PRIOR_TEMPERATURE) / (runs + _PRIOR_RUNS))


def fit_ceiling(probabilities: Array, truth: Ints) -> float:
    """How often out-of-sample predictions that seemed sure were right, less two standard errors.

    Readings far along the scale make a model surest just where it knows least.
    """
    sure = (truth >= 0) & (probabilities.max(axis=1) >= SURE)
    runs, right = count_runs(truth[sure]), (probabilities.argmax(axis=1) == truth)[sure]
    count = runs + _PRIOR_RUNS
    share = (runs * right.sum() / max(len(right), 1) + _PRIOR_RUNS / 2) / count
    return max(float(share - 2 * np.sqrt(share * (1 - share) / count)), _LOWEST_CEILING)


def capped(probabilities: Array, ceilings: Array | float) -> Array:
    """What the likeliest class has over its ceiling goes to the others, in their proportions."""
    top = one_hot(probabilities.argmax(axis=1), probabilities.shape[1])
    kept = np.minimum(probabilities.max(axis=1, keepdims=True), ceilings)
    others = (1 - top) * (probabilities + 1e-300)
    return top * kept + (1 - kept) * others / others.sum(axis=1, keepdims=True)


def likely(probabilities: Array) -> Mask:
    """For each row, the likeliest classes whose probabilities add up nearest to `COVERAGE`.

    Always passing it would cover far more, as there are so few classes.
    """
    order = np.argsort(-probabilities, axis=1, kind="stable")
    ranked = np.take_along_axis(probabilities, order, axis=1)
    taken = ranked.cumsum(axis=1) - ranked / 2 < COVERAGE
    return np.take_along_axis(taken, order.argsort(axis=1), axis=1)
