"""Learns the fusion from out-of-sample evidence, for each fold of the drive.

Whatever is predicted for a fold rests on the labels that its own classifier was trained on, and
on later ones only once they are as old as the label delay.
"""

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot, softmax
from workers.ground.folds import Fold
from workers.ground.fusion import AGES, MEMORY, TERMS, Fusion, Track, last_labelled, terms
from workers.ground.persistence import Persistence, along

_SCALE_SPREAD = 0.5  # how far all weights may stray together, which sets the confidence
_WORTH_OF_A_RUN = 2.0  # independent observations
_MOST_ROWS = 2000


class Hindsight:
    def __init__(self, track: Track, folds: list[Fold], delay: int) -> None:
        self.track, self.folds, self.classes = track, folds, track.evidence.shape[1]
        self.delay = delay
        self._persistences: dict[int, Persistence] = {}
        self._lessons: dict[int | None, tuple[Ints, Array]] = {}

    def fusion(self, fold: Fold, alone: bool = False) -> Fusion:
        """From what the fold may know; if `alone`, for use with the machine alone."""
        weights = (
            [self._weights(fold, None)] * len(AGES)
            if alone
            else [self._weights(fold, age) for age in AGES]
        )
        # A source that stands in for labels is taken to know every class.
        learnt = np.unique(self.track.mapped[fold.train]) if self.folds else np.arange(self.classes)
        return Fusion(self._persistence(fold), np.array(weights), learnt, self.delay)

    def _persistence(self, fold: Fold) -> Persistence:
        if (end := fold.train[-1] + 1) not in self._persistences:
            past = self.track.mapped[:end], self.track.chainage[:end]
            self._persistences[end] = Persistence.fit(*past, self.classes)
        return self._persistences[end]

    def _weights(self, fold: Fold, age: int | None) -> Array:
        knot = AGES.index(age or MEMORY)
        usual = np.array([weights[knot] for weights, _ in TERMS.values()])
        if not self.folds:
            return usual
        if age not in self._lessons:
            self._lessons[age] = self._lesson(age)
        rows, x = self._lessons[age]
        known = rows <= fold.train[-1]
        if not known.any():
            return usual
        y = self.track.mapped[rows[known]]
        worth = _WORTH_OF_A_RUN * (np.count_nonzero(np.diff(y)) + 1) / len(y)
        spread = np.diag([stray**2 for _, stray in TERMS.values()])
        pull = np.linalg.inv(spread + _SCALE_SPREAD**2 * np.outer(usual, usual))
        return _fit(x[known], y, worth, usual, pull)

    def _lesson(self, age: int | None) -> tuple[Ints, Array]:
        """Samples to learn from, and their terms. A class new to its fold teaches nothing."""
        labels = self.track.mapped
        stride = 1 + np.count_nonzero(labels >= 0) // _MOST_ROWS
        rows = [f.test[np.isin(labels[f.test], labels[f.train])][::stride] for f in self.folds]
        x = [self._terms(at, fold, age) for at, fold in zip(rows, self.folds, strict=True)]
        return np.concatenate(rows), np.concatenate(x)

    def _terms(self, at: Ints, fold: Fold, age: int | None) -> Array:
        """As if the newest label were `age` paces behind each of these samples."""
        track, persistence = self.track, self._persistence(fold)
        faces = track.faces(at, age)
        if age and age < MEMORY:
            places = along(track.chainage, persistence.pace)
            behind = places.searchsorted(places[at] - age + 0.5) - 1
            faces = faces._replace(last=last_labelled(track.mapped, behind))
        return terms(track, faces, persistence)


def _fit(x: Array, y: Ints, worth: float, usual: Array, pull: Array) -> Array:
    """A conditional logit with a Gaussian prior, by Newton's method with step halving."""
    chosen, rows, flat = one_hot(y, x.shape[1]), np.arange(len(y)), x.reshape(-1, x.shape[2])

    def loss(w: Array) -> tuple[float, Array]:
        p = softmax((flat @ w).reshape(chosen.shape))
        return (w - usual) @ pull @ (w - usual) / 2 - worth * np.log(p[rows, y] + 1e-300).sum(), p

    w = usual
    value, p = loss(w)
    for _ in range(30):
        slope = worth * (p - chosen).ravel() @ flat + pull @ (w - usual)
        means = np.einsum("fc,fct->ft", p, x)
        curve = worth * (flat.T * p.ravel() @ flat - means.T @ means) + pull
        step = np.linalg.solve(curve, slope)
        while (tried := loss(w - step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        w, (value, p) = w - step, tried
        if np.abs(step).max() < 1e-2:
            break
    return w
