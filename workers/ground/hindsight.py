"""Learns the fusion from out-of-sample evidence, and replays it along the drive.

Whatever is predicted for a fold rests on the labels that its own classifier was trained on, and
on later ones only once they are as old as the label delay.
"""

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot, softmax
from workers.ground.folds import Fold
from workers.ground.fusion import AGES, TERMS, Faces, Fusion, Track, last_labelled, terms
from workers.ground.persistence import Persistence

_SCALE_SPREAD = 0.5  # how far all weights may stray together, which sets the confidence
_WORTH_OF_A_RUN = 2.0  # independent observations
_MOST_ROWS = 2000


class Hindsight:
    def __init__(self, track: Track, folds: list[Fold]) -> None:
        self.track, self.folds, self.classes = track, folds, track.evidence.shape[1]
        self._lessons: dict[int | None, tuple[Ints, Array]] = {}

    def faces(self, at: Ints, delay: int | None) -> Faces:
        """With no `delay`, from the machine alone."""
        nothing = np.full(len(at), -1)
        if delay is None:
            return Faces(at, self.track.evidence[at], nothing, nothing)
        last = last_labelled(self.track.mapped, at - delay)
        return Faces(at, self.track.evidence[at], last, self.track.design[at])

    def fusion(self, fold: Fold, alone: bool = False) -> Fusion:
        """From what the fold may know; if `alone`, for use with the machine alone."""
        weights = (
            [self._weights(fold, None)] * len(AGES)
            if alone
            else [self._weights(fold, age) for age in AGES]
        )
        # A source that stands in for labels is taken to know every class.
        learnt = np.unique(self.track.mapped[fold.train]) if self.folds else np.arange(self.classes)
        return Fusion(self._persistence(fold), np.array(weights), learnt)

    def _persistence(self, fold: Fold) -> Persistence:
        return Persistence.fit(self.track.mapped[: fold.train[-1] + 1], self.classes)

    def _weights(self, fold: Fold, delay: int | None) -> Array:
        knot = AGES.index(delay) if delay else -1
        usual = np.array([weights[knot] for weights, _ in TERMS.values()])
        if not self.folds:
            return usual
        if delay not in self._lessons:
            self._lessons[delay] = self._lesson(delay)
        rows, x = self._lessons[delay]
        known = rows <= fold.train[-1]
        if not known.any():
            return usual
        y = self.track.mapped[rows[known]]
        worth = _WORTH_OF_A_RUN * (np.count_nonzero(np.diff(y)) + 1) / len(y)
        spread = np.diag([stray**2 for _, stray in TERMS.values()])
        pull = np.linalg.inv(spread + _SCALE_SPREAD**2 * np.outer(usual, usual))
        return _fit(x[known], y, worth, usual, pull)

    def _lesson(self, delay: int | None) -> tuple[Ints, Array]:
        """Samples to learn from, and their terms. A class new to its fold teaches nothing."""
        labels = self.track.mapped
        stride = 1 + np.count_nonzero(labels >= 0) // _MOST_ROWS
        rows = [f.test[np.isin(labels[f.test], labels[f.train])][::stride] for f in self.folds]
        x = [
            terms(self.track, self.faces(at, delay), self._persistence(fold))
            for at, fold in zip(rows, self.folds, strict=True)
        ]
        return np.concatenate(rows), np.concatenate(x)


def shifted(labels: Ints, at: Ints) -> Ints:
    """The labels at these places, and -1 past the end."""
    return np.append(labels, -1)[np.minimum(at, len(labels))]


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
