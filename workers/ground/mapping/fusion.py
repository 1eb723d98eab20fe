"""Weighs the classifier's probabilities against the last mapped class and the design profile.

A mapped face tells two things: the class, which lasts as this drive's ground does, and how far out
the classifier was there, which lasts longer.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from projects.columns import Floats, Mask
from workers.ground.arrays import Array, Ints, count_runs, one_hot, softmax
from workers.ground.classifiers.ordinal import SPREAD
from workers.ground.confidence import capped, fit_ceiling, fit_temperature, likely, tempered
from workers.ground.mapping.persistence import MEMORY, along, mean_run, mean_spacing, spacings
from workers.ground.scale import steps_apart
from workers.ml.packing import storable

HORIZONS = (0, 1, 3, 5)
# The last mapped class's odds rise by this many times the odds that the ground has not changed.
_TRUST_IN_MAPPING = 2.0
# The share of the classifier's error that is carried on, and for how many runs of ground.
_ERROR_CARRIED, _ERROR_RUNS = 0.6, 3
_ERROR_WEIGHTS = 0.5 ** (np.arange(16) / 3)  # from the last mapped sample back
# Against a fresh label, a classifier that has learnt from so few runs has half its say, and the
# label is trusted twice as much.
_FEW_RUNS = 6
_FURTHER_CLASS = 0.3  # how likely a change is to go a class further
_PRIOR_RUNS, _PRIOR_AGREEMENT = 4, 0.7
REACH = MEMORY + len(_ERROR_WEIGHTS)  # how many samples before a face bear on it


class LongSection(NamedTuple):
    """Successive samples of a drive."""

    evidence: Array  # the classifier's probabilities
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
    """Moments at which to predict. Of the section, only samples before `at` are used."""

    at: Ints
    evidence: Array
    last: Ints  # where in the section the newest usable label is, or -1
    design: Ints
    chainage: Floats


def last_labelled(labels: Ints, upto: Ints) -> Ints:
    """The place of the newest label at or before each of `upto`, or -1."""
    places = np.r_[-1, np.flatnonzero(labels >= 0)]
    return places[np.maximum(places.searchsorted(upto, "right") - 1, 0)]


@storable("MappingFusion")
@dataclass(frozen=True)
class Fusion:
    temperature: float
    ceiling: float  # on a probability from the machine alone
    spacing: float  # m, or NaN where the log has no chainage
    run: float  # spacings
    runs_learnt: int
    design_weight: float  # the log odds that the design adds to its class
    ordered: bool

    @classmethod
    def fit(cls, section: LongSection, tested: slice, ordered: bool) -> Self:
        """From the samples up to the end of `tested`, whose evidence is out of sample."""
        known = slice(tested.stop)
        mapped, design, chainage = (
            section.mapped[known],
            section.design[known],
            section.chainage[known],
        )
        spacing, both = mean_spacing(chainage), (mapped >= 0) & (design >= 0)
        runs, right = count_runs(mapped[both]), np.sum((mapped == design)[both])
        agreeing = runs * right / max(int(both.sum()), 1) + _PRIOR_RUNS * _PRIOR_AGREEMENT
        odds = agreeing / (runs + _PRIOR_RUNS - agreeing) * max(section.evidence.shape[1] - 1, 1)
        evidence, truth = section.evidence[tested], section.mapped[tested]
        temperature = fit_temperature(evidence, truth)
        return cls(
            temperature,
            fit_ceiling(tempered(evidence, temperature), truth),
            spacing,
            mean_run(mapped, chainage, spacing),
            count_runs(mapped),
            float(max(np.log(odds), 0)),
            ordered,
        )

    def __call__(
        self, section: LongSection, faces: Faces, ahead: int = 0, design_ahead: Ints | None = None
    ) -> Array:
        """The section may have more classes than the run had, if they come after the run's."""
        known = faces.evidence.shape[1]
        classes = max(known, section.mapped.max(initial=0) + 1)
        lasting = np.exp(-self._age(section, faces) / self.run)[:, None]
        lately = lasting ** (1 / _ERROR_RUNS)
        mapped, designed = (
            np.append(each, -1)[faces.last] for each in (section.mapped, section.design)
        )
        # The machine cannot speak for or against a class that it has never heard of.
        machine = tempered(faces.evidence, self.temperature)
        new = one_hot(mapped, classes)[:, known:] * lasting * machine.max(axis=1, keepdims=True)
        logits = np.log(np.c_[machine, new] + 1e-300)
        if self.ordered:
            error = _ERROR_CARRIED * lately * self._error(section, faces)
            logits[:, :known] -= error * np.arange(known) / (SPREAD**2 * self.temperature)
        doubt = 1 / (1 + (self.runs_learnt / _FEW_RUNS) ** 2)
        logits *= 1 - doubt * lately
        trust = _TRUST_IN_MAPPING * (1 + 2 * doubt)
        logits += one_hot(mapped, classes) * np.log1p(trust * lasting / (1 - lasting))
        # What the design said of the last mapped face has been overruled by that face's class.
        design = one_hot(faces.design, classes)
        logits += self.design_weight * (
            design - lasting * one_hot(designed, classes) * design.any(1)[:, None]
        )
        unaided = (1 - lately) * (faces.design < 0)[:, None]
        chances = capped(softmax(logits), 1 - unaided * (1 - self.ceiling))
        if not ahead:
            return chances
        planned = faces.design if design_ahead is None else design_ahead
        turns = one_hot(np.where(planned == faces.design, -1, planned), classes)
        moves = self._transitions(classes, ahead) * np.exp(self.design_weight * turns)[:, None]
        return np.einsum("fa,fab->fb", chances, moves / moves.sum(axis=2, keepdims=True))

    def sets(
        self, section: LongSection, faces: Faces, ahead: int = 0, design_ahead: Ints | None = None
    ) -> Mask:
        """The likely classes. Under the ceiling, a cautious bound, they would cover too much."""
        return likely(replace(self, ceiling=1.0)(section, faces, ahead, design_ahead))

    def alone(self, evidence: Array) -> Array:
        """With no mapping and no design."""
        return capped(tempered(evidence, self.temperature), self.ceiling)

    def _age(self, section: LongSection, faces: Faces) -> Floats:
        """Spacings from the last label to the face, or infinity if it is forgotten."""
        places, before = along(section.chainage, self.spacing), faces.at - 1
        step = spacings(faces.chainage - section.chainage[before], self.spacing)
        apart = np.maximum(places[before] + step - places[faces.last], 1)
        forgotten = (faces.last < 0) | (np.maximum(apart, faces.at - faces.last) >= MEMORY)
        return np.where(forgotten, np.inf, apart)

    def _error(self, section: LongSection, faces: Faces) -> Array:
        """By how many classes the classifier was too weak at the latest mapped samples."""
        classes = section.evidence.shape[1]
        expected = tempered(section.evidence, self.temperature) @ np.arange(classes)
        usable = (section.mapped >= 0) & (section.mapped < classes) & section.evidence.any(axis=1)
        sums, weights = (
            np.convolve(terms, _ERROR_WEIGHTS)[faces.last, None]
            for terms in (usable * (expected - section.mapped), usable)
        )
        return sums / np.maximum(weights, 1e-9)

    def _transitions(self, classes: int, ahead: int) -> Array:
        """Ground changes as often as it has so far, and mostly to a neighbouring class."""
        apart, lasting = steps_apart(classes, self.ordered), np.exp(-ahead / self.run)
        onward = np.where(apart, _FURTHER_CLASS**apart, 1e-12)
        return lasting * np.eye(classes) + (1 - lasting) * onward / onward.sum(1, keepdims=True)
