"""Weighs the machine's evidence against the last mapped class and the design profile.

Each class gets a score that is a weighted sum of a few terms, and the same weights serve every
class, so a few dozen changes of ground are enough to learn them. There is a set of weights for
each of several ages of the last label, so trust in it fades as it does in fact.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from workers.ground.arrays import Array, Ints, one_hot, softmax
from workers.ground.mapping.cusum import classes_in_force, put_first
from workers.ground.mapping.persistence import Persistence, along, spacings
from workers.ml.packing import storable

HORIZONS = (0, 1, 3, 5)
MEMORY = 256  # spacings, or samples: an older label says nothing
AGES = (1, 6, 30, 100, MEMORY)
_FLOOR = 0.02
_RECENT, _AT_LAST_LABEL, _DRIFT = 8, 20, 100  # samples
_SQUARED_BANDWIDTH, _SIMILAR_HALF_LIFE = 0.2, 60
REACH = MEMORY + _AT_LAST_LABEL  # how many samples before a face bear on its terms
# Each term's weight at each of `AGES` until a tunnel shows otherwise, and its standard deviation.
TERMS = {
    "design": ((0.5, 0.7, 1.0, 1.0, 1.0), 1.5),
    "design, if it was right at the last mapped face": ((0.5, 0.5, 0.5, 0.2, 0.0), 0.7),
    "machine": ((0.9, 0.9, 0.9, 0.9, 0.9), 0.2),
    "machine, lately": ((0.0, 0.0, 0.0, 0.2, 0.3), 0.15),
    # A class that the machine has favoured for very long is partly drift, such as cutter wear.
    "machine, for long": ((0.0, 0.0, -0.1, -0.2, -0.25), 0.1),
    # What the machine said at the last mapped face is already counted in that face's class.
    "machine, at the last mapped face": ((-0.5, -0.6, -0.8, -0.8, 0.0), 0.25),
    "persistence": ((0.7, 0.5, 0.3, 0.3, 0.0), 0.2),
    "last mapped": ((2.0, 2.0, 2.3, 1.5, 0.0), 0.6),
    "mapped ground that bored alike": ((0.15, 0.25, 0.3, 0.2, 0.0), 0.2),
}


class LongSection(NamedTuple):
    """Successive samples of a drive."""

    evidence: Array
    mapped: Ints
    design: Ints
    chainage: Floats

    def faces(self, at: Ints, delay: int | None) -> Faces:
        """At these samples, with labels `delay` samples late, or from the machine alone."""
        last = design = np.full(len(at), -1)
        if delay is not None:
            last, design = last_labelled(self.mapped, at - delay), self.design[at]
        return Faces(at, self.evidence[at], last, design, self.chainage[at])


class Faces(NamedTuple):
    """Moments at which to predict, in order. Of the section, only samples before `at` are used."""

    at: Ints
    evidence: Array
    last: Ints  # where in the section the newest usable label is, or -1
    design: Ints
    chainage: Floats


def evidence(probabilities: Array) -> Array:
    logs = np.log(probabilities + _FLOOR)
    return logs - logs.mean(axis=-1, keepdims=True)


def last_labelled(labels: Ints, upto: Ints) -> Ints:
    """The place of the newest label at or before each of `upto`, or -1."""
    places = np.r_[-1, np.flatnonzero(labels >= 0)]
    return places[np.maximum(places.searchsorted(upto, "right") - 1, 0)]


def age(section: LongSection, faces: Faces, spacing: float) -> Floats:
    """Spacings from the last label to the face."""
    places, before = along(section.chainage, spacing), faces.at - 1
    step = spacings(faces.chainage - section.chainage[before], spacing)
    apart = (places[before] + step - places[faces.last]).clip(1, MEMORY)
    return np.where((faces.last < 0) | (faces.at - faces.last >= MEMORY), MEMORY, apart)


def terms(section: LongSection, faces: Faces, persistence: Persistence) -> Array:
    """(faces, classes, terms), in the order of `TERMS`."""
    classes, ages = faces.evidence.shape[1], age(section, faces, persistence.spacing)
    sums = np.vstack([np.zeros(classes), section.evidence.cumsum(axis=0)])

    def mean(end: Ints, span: int) -> Array:
        start = np.maximum(end - span, 0)
        return (sums[end] - sums[start]) / np.maximum(end - start, 1)[:, None]

    last = np.where(ages < MEMORY, faces.last, -1)
    mapped, designed = (np.append(each, -1)[last] for each in (section.mapped, section.design))
    known, lasting = (last >= 0)[:, None], persistence.lasting(ages)[:, None]
    share, design = np.log(persistence.shares), one_hot(faces.design, classes)
    # 1 where the design matched the last mapped face, and -1 where it did not.
    was_right = np.where((mapped < 0) | (designed < 0), 0, np.where(mapped == designed, 1, -1))
    return np.stack(
        [
            design,
            design * was_right[:, None],
            faces.evidence,
            mean(faces.at, _RECENT),
            mean(faces.at, _DRIFT) * np.minimum(faces.at / _DRIFT, 1)[:, None],
            lasting * mean(last + 1, _AT_LAST_LABEL),
            known * (np.log(persistence.after(mapped, ages)) - share),
            lasting * one_hot(mapped, classes),
            np.log1p(_similar_labels(section, faces, last)),
        ],
        axis=-1,
    )


def _similar_labels(section: LongSection, faces: Faces, last: Ints) -> Array:
    """Counts the mapped samples of each class whose evidence was like this, the latest most."""
    counts: Array = np.zeros(faces.evidence.shape)
    rows, back = np.flatnonzero(last >= 0), np.arange(MEMORY)
    for part in np.array_split(rows, 1 + len(rows) // 64):
        places = last[part, None] - back
        usable = (places >= 0) & (faces.at[part, None] - places < MEMORY)
        places = np.maximum(places, 0)
        apart = section.evidence[places] - faces.evidence[part, None]
        unlike = np.einsum("fpc,fpc->fp", apart, apart) / (counts.shape[1] * _SQUARED_BANDWIDTH)
        votes = usable * np.exp(-unlike) * 0.5 ** (back / _SIMILAR_HALF_LIFE)
        cells = np.arange(len(part))[:, None] * (counts.shape[1] + 1) + section.mapped[places] + 1
        sums = np.bincount(cells.ravel(), votes.ravel(), len(part) * (counts.shape[1] + 1))
        counts[part] = sums.reshape(len(part), counts.shape[1] + 1)[:, 1:]
    return counts


@storable("Fusion")
@dataclass(frozen=True)
class Fusion:
    persistence: Persistence
    weights: Array  # (ages, terms)
    learnt: Ints  # the classes that the classifier has seen
    delay: int  # samples by which labels lag. Only under an older one is the CUSUM test applied
    # For so many samples the last mapped class is repeated, since nothing beat that in validation.
    repeat_until: int = 0

    def __call__(
        self, section: LongSection, faces: Faces, ahead: int = 0, design_ahead: Ints | None = None
    ) -> Array:
        """The section may have more classes than the run had, if they come after the run's."""
        classes, lags = faces.evidence.shape[1], faces.at - faces.last
        last = np.append(section.mapped, -1)[np.where(lags < MEMORY, faces.last, -1)]
        unseen = (last >= 0) & ~np.isin(last, self.learnt)
        known = section._replace(mapped=np.where(section.mapped < classes, section.mapped, -1))
        usable = faces._replace(last=np.where(unseen, -1, faces.last))
        chances = self._probabilities(known, usable, ahead, design_ahead)
        chances = np.pad(chances, [(0, 0), (0, max(0, last.max(initial=0) + 1 - classes))])
        # The machine cannot speak for a class that it has never seen: that lasts as ground does.
        ages = age(section, faces, self.persistence.spacing)
        lasting = self.persistence.lasting(ages[unseen] + ahead)
        chances[unseen] *= 1 - lasting[:, None]
        chances[unseen, last[unseen]] += lasting
        chosen = classes_in_force(
            chances, faces.at, (last >= 0) & (lags <= self.delay), self.persistence.run
        )
        return put_first(chances, np.where((last >= 0) & (lags <= self.repeat_until), last, chosen))

    def _probabilities(
        self, section: LongSection, faces: Faces, ahead: int, design_ahead: Ints | None
    ) -> Array:
        """Ahead of the face, the ground changes as it has so far, or as the design expects."""
        ages, classes = age(section, faces, self.persistence.spacing), faces.evidence.shape[1]
        nearness = [np.interp(np.log(ages), np.log(AGES), knot) for knot in np.eye(len(AGES))]
        weights = np.transpose(nearness) @ self.weights
        chances = softmax(np.einsum("fct,ft->fc", terms(section, faces, self.persistence), weights))
        if ahead:
            chances = chances @ self.persistence.after(np.arange(classes), np.array(ahead))
        if ahead and design_ahead is not None:
            turn = one_hot(design_ahead, classes) - one_hot(faces.design, classes)
            chances *= np.exp(weights[:, :1] * turn * (design_ahead >= 0)[:, None])
        return chances / chances.sum(axis=1, keepdims=True)
