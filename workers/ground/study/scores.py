"""Scores of predicted classes. Samples without a label count in none of them."""

import numpy as np

from projects.columns import Floats, Mask
from workers.ground.arrays import Array, Ints
from workers.ground.confidence import SURE
from workers.ground.report import Bin, Calibration, Changes, ClassScores, Scores
from workers.ground.scale import steps_apart

_BINS = 10


def scores(truth: Ints, predicted: Ints, classes: int) -> Scores:
    """The paper's equations 21-24. Macro means are over the classes that were mapped."""
    known = truth >= 0
    cells = truth[known] * classes + predicted[known]
    confusion = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
    right, support, named = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall = right / np.maximum(named, 1), right / np.maximum(support, 1)
    f1 = 2 * right / np.maximum(named + support, 1)
    present = max(1, int((support > 0).sum()))
    costs = steps_apart(classes, ordered=True) ** 2
    by_chance = (costs * np.outer(support, named)).sum() / max(1, support.sum())
    return Scores(
        accuracy=float(right.sum() / max(1, int(support.sum()))),
        precision=float(precision.sum() / present),
        recall=float(recall.sum() / present),
        f1=float(f1.sum() / present),
        kappa=float(1 - (costs * confusion).sum() / by_chance) if by_chance else 0.0,
        per_class=[
            ClassScores(precision=float(p), recall=float(r), f1=float(f), support=int(n))
            for p, r, f, n in zip(precision, recall, f1, support, strict=True)
        ],
        confusion=confusion.tolist(),
    )


def macro_f1(truth: Ints, probabilities: Array) -> float:
    return scores(truth, probabilities.argmax(axis=1), probabilities.shape[1])["f1"]


def changes(truth: Ints, predicted: Ints, along: Floats, window: int, unit: str) -> Changes:
    """Each change of ground takes the nearest free turn of the prediction to the same class."""
    rows = np.flatnonzero(truth >= 0)
    real, turns = (rows[1:][np.diff(classes[rows]) != 0] for classes in (truth, predicted))
    free, late = np.ones(len(turns), bool), []
    for at in real:
        apart = np.abs(turns - at)
        near = np.flatnonzero(free & (predicted[turns] == truth[at]) & (apart <= window))
        if len(near):
            nearest = near[apart[near].argmin()]
            free[nearest] = False
            late.append(float(along[turns[nearest]] - along[at]))
    return Changes(
        total=len(real),
        caught=len(late),
        missed=len(real) - len(late),
        false=int(free.sum()),
        window=window,
        late=late,
        median_late=float(np.median(late)) if late else None,
        unit=unit,
    )


def calibration(truth: Ints, probabilities: Array, sets: Mask) -> Calibration:
    truth, probabilities, sets = truth[truth >= 0], probabilities[truth >= 0], sets[truth >= 0]
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    place = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    bins = [
        Bin(
            confidence=float(confidence[place == index].mean()),
            accuracy=float(right[place == index].mean()),
            count=int((place == index).sum()),
        )
        for index in np.unique(place)
    ]
    sure = confidence >= SURE
    return Calibration(
        bins=bins,
        error=sum(b["count"] * abs(b["confidence"] - b["accuracy"]) for b in bins) / len(truth),
        unsure_share=float(1 - sure.mean()),
        accuracy_sure=float(right[sure].mean()) if sure.any() else None,
        accuracy_unsure=None if sure.all() else float(right[~sure].mean()),
        coverage=float(sets[np.arange(len(truth)), truth].mean()),
        set_size=float(sets.sum(axis=1).mean()),
    )
