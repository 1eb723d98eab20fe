"""SHAP values by channel, for a classifier of any kind (the paper, equation 20).

A channel is one player, with all its trailing views. Each walk starts from a background sample
and takes on the explained sample's channels one at a time, so the values add up exactly to the
sample's probabilities less the background's, however few the walks.
"""

from collections.abc import Callable

import numpy as np

from workers.ground.arrays import Array, Ints

_BACKGROUND = 8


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
    base, full = classify(starts), classify(views)
    values = np.zeros((samples, channels, full.shape[1]))
    order = players
    for walk in range(rounds * len(starts)):
        # Each round pairs the backgrounds with the directions the other way.
        start = (walk + walk // len(starts)) % len(starts)
        order = order[::-1] if walk % 2 else random.permutation(players)
        turn = np.full(channels, len(order))
        turn[order] = np.arange(len(order))
        taken = turn < np.arange(1, len(order))[:, None]
        mixed = np.where(taken[:, None, :, None], views, starts[start])
        between = classify(mixed.reshape(-1, *views.shape[1:])).reshape(-1, *full.shape)
        path = np.concatenate([np.broadcast_to(base[start], full.shape)[None], between, full[None]])
        values[:, order] += np.diff(path, axis=0).swapaxes(0, 1)
    return values / (rounds * len(starts))
