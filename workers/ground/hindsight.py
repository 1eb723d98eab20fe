"""Learns the fusion from out-of-sample evidence, and replays it along the drive.

Whatever is predicted for a fold rests on the labels that its own classifier was trained on, and
on later ones only once they are as old as the label delay.
"""

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot, softmax
from workers.ground.folds import Fold
from workers.ground.fusion import AGES, TERMS, Faces, Fusion, Track, last_labelled, terms
from workers.ground.persistence import Persistence

_PULL = 30.0  # towards the usual weights, in samples' worth of evidence
_EVENNESS = 0.5  # 0 counts every sample alike, and 1 every class
_MOST_ROWS = 3000


class Hindsight:
    def __init__(self, track: Track, folds: list[Fold]) -> None:
        self.track, self.folds, self.classes = track, folds, track.evidence.shape[1]
        self._persistence = [self._persisting(_known(fold)) for fold in folds]

    def faces(self, at: Ints, delay: int | None, ahead: int = 0) -> Faces:
        """With no `delay`, from the machine alone."""
        nothing = np.full(len(at), -1)
        if delay is None:
            return Faces(at, self.track.evidence[at], nothing, nothing)
        last = last_labelled(self.track.mapped, at - delay)
        return Faces(at, self.track.evidence[at], last, shifted(self.track.design, at + ahead))

    def fusion(self, known: int, horizons: tuple[int, ...], alone: bool = False) -> Fusion:
        """Fitted to the first `known` samples; if `alone`, for use with the machine alone."""
        weights = {
            str(ahead): np.array([self._weights(known, None, ahead)] * len(AGES))
            if alone
            else np.array([self._weights(known, age, ahead) for age in AGES])
            for ahead in horizons
        }
        return Fusion(self._persisting(known), weights)

    def before(self, fold: Fold, horizons: tuple[int, ...], alone: bool = False) -> Fusion:
        return self.fusion(_known(fold), horizons, alone)

    def _persisting(self, known: int) -> Persistence:
        return Persistence.fit(self.track.mapped[:known], self.classes)

    def _weights(self, known: int, delay: int | None, ahead: int) -> Array:
        labels, usual = self.track.mapped[:known], np.array(list(TERMS.values()))
        stride = 1 + np.count_nonzero(labels >= 0) // _MOST_ROWS
        x, y = [], []
        for fold, persistence in zip(self.folds, self._persistence, strict=True):
            at = fold.test[shifted(labels, fold.test + ahead) >= 0][::stride]
            if len(at):
                x.append(terms(self.track, self.faces(at, delay, ahead), persistence, ahead))
                y.append(labels[at + ahead])
        if not x:
            return usual
        truth = np.concatenate(y)
        weights = np.bincount(truth)[truth] ** -_EVENNESS
        return _fit(np.concatenate(x), truth, stride * weights / weights.mean(), usual)


def shifted(labels: Ints, at: Ints) -> Ints:
    """The labels at these places, and -1 past the end."""
    return np.append(labels, -1)[np.minimum(at, len(labels))]


def _known(fold: Fold) -> int:
    return int(fold.train[-1]) + 1


def _fit(x: Array, y: Ints, weights: Array, usual: Array) -> Array:
    """A conditional logit with a Gaussian prior, by Newton's method with step halving."""
    chosen, rows = one_hot(y, x.shape[1]), np.arange(len(y))
    flat = x.reshape(-1, x.shape[2])

    def loss(w: Array) -> tuple[float, Array]:
        p = softmax((flat @ w).reshape(chosen.shape))
        return _PULL / 2 * ((w - usual) ** 2).sum() - weights @ np.log(p[rows, y] + 1e-300), p

    w = usual
    value, p = loss(w)
    for _ in range(30):
        slope = (weights[:, None] * (p - chosen)).ravel() @ flat + _PULL * (w - usual)
        means = np.einsum("fc,fct->ft", p, x)
        curve = flat.T * (weights[:, None] * p).ravel() @ flat - means.T * weights @ means
        step = np.linalg.solve(curve + _PULL * np.eye(len(w)), slope)
        while (tried := loss(w - step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        w, (value, p) = w - step, tried
        if np.abs(step).max() < 1e-2:
            break
    return w
