"""Weighs the machine's evidence against the last mapped class and the design profile.

Each class gets a score that is a weighted sum of a few terms, and the same weights serve every
class, so a few dozen changes of ground are enough to learn them. There is a set of weights for
each horizon and each of several ages of the last label, so trust in it fades as it does in fact.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workers.ground.arrays import Array, Ints, one_hot, softmax
from workers.ground.persistence import Persistence
from workers.packing import storable

HORIZONS = (0, 1, 3, 5)
MEMORY = 256  # samples: an older label says nothing
AGES = (1, 6, 30, 100, MEMORY)
_FLOOR = 0.02
_RECENT, _ANCHOR = 8, 20
# Each term, with the weight that it has until a tunnel shows otherwise.
TERMS = {
    "machine": 0.7,
    "machine, lately": 0.1,
    "share": 0.5,
    "design": 1.0,
    "persistence": 0.7,
    "last mapped": 0.3,
    "machine, where last mapped": -0.3,
    "design, if it was right there": 0.5,
}


class Track(NamedTuple):
    """Successive samples of a drive."""

    evidence: Array
    mapped: Ints
    design: Ints


class Faces(NamedTuple):
    """Moments at which to predict. Of the track, only samples before `at` are looked at."""

    at: Ints
    evidence: Array
    last: Ints  # where on the track the newest usable label is, or -1
    design: Ints  # at the place that is predicted


def evidence(probabilities: Array) -> Array:
    logs = np.log(probabilities + _FLOOR)
    return logs - logs.mean(axis=-1, keepdims=True)


def last_labelled(labels: Ints, upto: Ints) -> Ints:
    """The place of the newest label at or before each of `upto`, or -1."""
    places = np.r_[-1, np.flatnonzero(labels >= 0)]
    return places[np.maximum(places.searchsorted(upto, "right") - 1, 0)]


def age(faces: Faces) -> Ints:
    return np.where(faces.last < 0, MEMORY, np.minimum(faces.at - faces.last, MEMORY))


def terms(track: Track, faces: Faces, persistence: Persistence, ahead: int) -> Array:
    """(faces, classes, terms), in the order of `TERMS`."""
    classes, ages = faces.evidence.shape[1], age(faces)
    sums = np.vstack([np.zeros(classes), track.evidence.cumsum(axis=0)])

    def mean(end: Ints, span: int) -> Array:
        start = np.maximum(end - span, 0)
        return (sums[end] - sums[start]) / np.maximum(end - start, 1)[:, None]

    last = np.where(ages < MEMORY, faces.last, -1)
    mapped, designed = (np.append(each, -1)[last] for each in (track.mapped, track.design))
    known = (last >= 0)[:, None]
    share, design = np.log(persistence.shares), one_hot(faces.design, classes)
    # 1 where the design matched the last mapped face, and -1 where it did not.
    was_right = np.where((mapped < 0) | (designed < 0), 0, np.where(mapped == designed, 1, -1))
    return np.stack(
        [
            faces.evidence,
            mean(faces.at, _RECENT),
            np.broadcast_to(share, faces.evidence.shape),
            design,
            known * (np.log(persistence.after(mapped, ages + ahead)) - share),
            one_hot(mapped, classes),
            mean(last + 1, _ANCHOR),
            design * was_right[:, None],
        ],
        axis=-1,
    )


@storable
@dataclass(frozen=True)
class Fusion:
    persistence: Persistence
    weights: dict[str, Array]  # by horizon: (ages, terms)
    # Up to this age the last mapped class is repeated, since nothing beat that in validation.
    repeat_until: int = 0

    def __call__(self, track: Track, faces: Faces, ahead: int = 0) -> Array:
        ages = age(faces)
        nearness = [np.interp(np.log(ages), np.log(AGES), knot) for knot in np.eye(len(AGES))]
        weights = np.transpose(nearness) @ self.weights[str(ahead)]
        summed = np.einsum("fct,ft->fc", terms(track, faces, self.persistence, ahead), weights)
        chances = softmax(summed)
        # Raised only just to the top, so that the class is unsure where the machine disagrees.
        rows = np.flatnonzero((ages <= self.repeat_until) & (ages < MEMORY))
        repeated = track.mapped[faces.last[rows]]
        behind = chances[rows].argmax(axis=1) != repeated
        chances[rows[behind], repeated[behind]] = 1.05 * chances[rows[behind]].max(axis=1)
        return chances / chances.sum(axis=1, keepdims=True)
