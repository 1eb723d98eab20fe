"""Which labelled samples a model learns from, and which it is scored on."""

from dataclasses import dataclass

import numpy as np

from workers.ground.arrays import Ints
from workers.ground.features.feature_map import FeatureMap
from workers.ml.packing import storable

_LAST_STRETCH, _FIRST_TRAINING, _RANDOM_TEST = 0.2, 0.3, 0.3
Split = tuple[Ints, Ints]


@storable("Fold")
@dataclass(frozen=True)
class Fold:
    """The feature map, and the choice of its first `kept` channels, rest on `train` alone."""

    train: Ints
    test: Ints
    feature_map: FeatureMap
    kept: int


def forward(labels: Ints, folds: int, gap: int) -> list[Split]:
    """The validation folds and then the last stretch, each learnt `gap` samples before it starts.

    A test block runs on to the next one, unlabelled samples and all.
    """
    labelled = np.flatnonzero(labels >= 0)
    tuned = round(len(labelled) * (1 - _LAST_STRETCH))
    starts = labelled[np.linspace(_FIRST_TRAINING * tuned, tuned, folds + 1).round().astype(int)]
    ends = [*starts[1:], labelled[-1] + 1]
    return [
        (labelled[labelled < start - gap], np.arange(start, end))
        for start, end in zip(starts, ends, strict=True)
    ]


def shuffled(rows: Ints, labels: Ints, folds: int, seed: int) -> list[Split]:
    """The paper's protocol: stratified folds of a random 70 %, and then the other 30 %."""
    rows = np.random.default_rng(seed).permutation(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    held = np.diff(np.floor(np.arange(len(rows) + 1) * _RANDOM_TEST)) > 0
    train, test = rows[~held], rows[held]
    turn = np.arange(len(train)) % folds
    splits = [(train[turn != fold], train[turn == fold]) for fold in range(folds)]
    return [(np.sort(learn), np.sort(score)) for learn, score in [*splits, (train, test)]]
