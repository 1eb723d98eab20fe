"""SHAP values by channel, for a classifier of any kind (the paper, equation 20).

A channel is one player, with all its trailing views. Each walk starts from a background sample
and takes on the explained sample's channels one at a time, so the values add up exactly to the
sample's probabilities less the background's, however few the walks.
"""

from collections.abc import Callable

import numpy as np

from workers.ground.arrays import Array, Ints

_BACKGROUND = 8
_ROWS_A_CALL = 4000


def background(views: Array, classes: Ints) -> Array:
    """The mean views of equal shares of the samples, sorted by class: no real row is kept."""
    parts = np.array_split(np.argsort(classes, kind="stable"), min(_BACKGROUND, len(views)))
    return np.stack([views[part].mean(axis=0) for part in parts])


def shap_values(
    classify: Callable[[Array], Array],
    views: Array,
    starts: Array,
    players: Ints,
    rounds: int = 1,
) -> Array:
    """(samples, channels, classes). Every second walk takes the one before it backwards."""
    random, (samples, channels, _) = np.random.default_rng(0), views.shape
    walks, steps = np.arange(rounds * len(starts)), np.arange(len(players) + 1)
    # Each round pairs the backgrounds with the directions the other way.
    begun = starts[(walks + walks // len(starts)) % len(starts)]
    turns = np.full((len(walks), channels), len(players))
    order = players
    for walk in walks:
        order = order[::-1] if walk % 2 else random.permutation(players)
        turns[walk, order] = steps[:-1]
    taken = turns[:, None, :] < steps[:, None]
    values = []
    at_once = max(1, _ROWS_A_CALL // (len(walks) * len(steps)))
    for first in range(0, samples, at_once):
        mixed = np.where(
            taken[..., None], views[first : first + at_once, None, None], begun[:, None]
        )
        paths = classify(mixed.reshape(-1, *views.shape[1:])).reshape(*mixed.shape[:3], -1)
        # A channel that is no player takes the last turn, on which nothing changes.
        gains = np.diff(paths, axis=2, append=paths[:, :, -1:])
        values.append(gains[:, walks[:, None], turns].mean(axis=1))
    return np.concatenate(values)
