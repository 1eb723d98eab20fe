"""Learns the fusion from out-of-sample evidence, for each fold of the drive.

Whatever is predicted for a fold rests on the labels that its own classifier was trained on, and
on later ones only once they are as old as the label delay.
"""

from functools import cache

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot, softmax
from workers.ground.features.folds import Fold
from workers.ground.mapping.fusion import (
    AGES,
    MEMORY,
    TERMS,
    Fusion,
    LongSection,
    last_labelled,
    terms,
)
from workers.ground.mapping.persistence import Persistence, along

_SCALE_DEVIATION = 0.5  # of a factor common to all weights, which sets the confidence
_OBSERVATIONS_A_RUN = 2.0  # independent observations
_MOST_ROWS = 2000


class FusionTrainer:
    def __init__(self, section: LongSection, folds: list[Fold], delay: int) -> None:
        self.section, self.folds, self.classes = section, folds, section.evidence.shape[1]
        self.delay = delay
        self._persistence_to, self._training_set = cache(self._fit_persistence), cache(self._rows)

    def fusion(self, fold: Fold, alone: bool = False) -> Fusion:
        """From what the fold may know; if `alone`, for use with the machine alone."""
        weights = [self._weights(fold, None if alone else age) for age in AGES]
        # A source used in place of labels is taken to know every class.
        learnt = (
            np.unique(self.section.mapped[fold.train]) if self.folds else np.arange(self.classes)
        )
        return Fusion(self._persistence_to(fold.train[-1]), np.array(weights), learnt, self.delay)

    def _fit_persistence(self, last: int) -> Persistence:
        past = self.section.mapped[: last + 1], self.section.chainage[: last + 1]
        return Persistence.fit(*past, self.classes)

    def _weights(self, fold: Fold, age: int | None) -> Array:
        knot = AGES.index(age or MEMORY)
        prior = np.array([weights[knot] for weights, _ in TERMS.values()])
        if not self.folds:
            return prior
        rows, x = self._training_set(age)
        known = rows <= fold.train[-1]
        if not known.any():
            return prior
        y = self.section.mapped[rows[known]]
        weight = _OBSERVATIONS_A_RUN * (np.count_nonzero(np.diff(y)) + 1) / len(y)
        covariance = np.diag([deviation**2 for _, deviation in TERMS.values()])
        precision = np.linalg.inv(covariance + _SCALE_DEVIATION**2 * np.outer(prior, prior))
        return _fit(x[known], y, weight, prior, precision)

    def _rows(self, age: int | None) -> tuple[Ints, Array]:
        """Samples to learn from, and their terms. A class new to its fold teaches nothing."""
        labels = self.section.mapped
        stride = 1 + np.count_nonzero(labels >= 0) // _MOST_ROWS
        rows = [f.test[np.isin(labels[f.test], labels[f.train])][::stride] for f in self.folds]
        x = [self._terms(at, fold, age) for at, fold in zip(rows, self.folds, strict=True)]
        return np.concatenate(rows), np.concatenate(x)

    def _terms(self, at: Ints, fold: Fold, age: int | None) -> Array:
        """As if the newest label were `age` spacings behind each of these samples."""
        section, persistence = self.section, self._persistence_to(fold.train[-1])
        faces = section.faces(at, age)
        if age and age < MEMORY:
            places = along(section.chainage, persistence.spacing)
            behind = places.searchsorted(places[at] - age + 0.5) - 1
            faces = faces._replace(last=last_labelled(section.mapped, behind))
        return terms(section, faces, persistence)


def _fit(x: Array, y: Ints, weight: float, prior: Array, precision: Array) -> Array:
    """A conditional logit with a Gaussian prior, by Newton's method with step halving."""
    chosen, rows, flat = one_hot(y, x.shape[1]), np.arange(len(y)), x.reshape(-1, x.shape[2])

    def loss(w: Array) -> tuple[float, Array]:
        p = softmax((flat @ w).reshape(chosen.shape))
        penalty = (w - prior) @ precision @ (w - prior) / 2
        return penalty - weight * np.log(p[rows, y] + 1e-300).sum(), p

    w = prior
    value, p = loss(w)
    for _ in range(30):
        gradient = weight * (p - chosen).ravel() @ flat + precision @ (w - prior)
        means = np.einsum("fc,fct->ft", p, x)
        hessian = weight * (flat.T * p.ravel() @ flat - means.T @ means) + precision
        step = np.linalg.solve(hessian, gradient)
        while (tried := loss(w - step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        w, (value, p) = w - step, tried
        if np.abs(step).max() < 1e-2:
            break
    return w
