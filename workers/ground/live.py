"""The ground model at the face: it follows the drive, and answers for the next rows."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from projects.columns import Columns, Mask, column, concatenate, length, take
from projects.drive.cycles import NEEDED
from projects.drive.ground_ahead import Ahead, Prediction
from projects.drive.indices import DEFINITIONS
from projects.reading.channels import LABELLED_BY, PLACES
from workers.ground.arrays import Array, Ints, Labeller
from workers.ground.classifiers.blend import GroundBlend
from workers.ground.features.feature_map import COMMON, SCORES, History
from workers.ground.features.readings import ROUGHNESS, Sampling
from workers.ground.features.running_means import OpenSample, RunningMeans, running_means
from workers.ground.mapping.fusion import (
    HORIZONS,
    REACH,
    Faces,
    Fusion,
    LongSection,
    evidence,
    last_labelled,
)
from workers.ml.packing import pack, storable, unpack_model

SURE = 0.6  # a class less likely than this is marked unsure
# Labels can come at any time, so the class in force is worked out anew over so many samples.
_REPLAYED = 128
_KEPT = _REPLAYED + REACH


@storable("GroundModel", sampling="grain")
@dataclass(frozen=True)
class GroundModel:
    classes: list[str]
    unit: str
    sampling: Sampling
    blend: GroundBlend
    fusion: Fusion
    background: Array  # for SHAP
    tested: bool  # False if no label of this tunnel has checked it

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.blend.feature_map.names, *COMMON, *NEEDED, *LABELLED_BY]))


@storable("GroundState", history="trail")
@dataclass(frozen=True)
class GroundState:
    """The latest finished samples, and the one under way. Labels are looked up when needed."""

    history: History
    places: Columns
    evidence: Array
    under_way: OpenSample


class _Step(NamedTuple):
    running: RunningMeans
    histories: History  # before each sample, from the one that was under way
    ends: Ints  # the last entry of each
    places: Columns  # of the remembered samples, and then of these


class LiveGround:
    def __init__(self, model: GroundModel, state: GroundState) -> None:
        self.model, self.state = model, state

    @classmethod
    def after(cls, model: GroundModel, samples: Columns, seen: Array, last_rows: Columns) -> Self:
        """Goes on from the end of a study, where `seen` is each sample's evidence."""
        feature_map, names = model.blend.feature_map, model.names
        nothing = OpenSample({}, 0, np.zeros((2, len(names))))
        ending = running_means(last_rows, nothing, names, model.sampling)
        # The study has made a sample of the last rows, unless they are still starting up.
        going_on = bool(ending.after.tail) and not ending.starting[-1]
        count = length(samples) - going_on
        recent = slice(max(0, count - _KEPT), count)
        history = feature_map.histories(samples, feature_map.start())[count]
        state = GroundState(history, _places(samples, recent), seen[recent], ending.after)
        return cls(model, state)

    @property
    def columns(self) -> list[str]:
        derived = {ROUGHNESS, *DEFINITIONS} - set(self.model.sampling.logged)
        return [name for name in self.model.names if name not in derived]

    def observe(self, columns: Columns) -> None:
        step = self._step(columns)
        finished = step.ends[:-1]
        seen = np.vstack([self.state.evidence, self._evidence(step, finished)])
        self.state = GroundState(
            step.histories[len(finished)],
            take(step.places, slice(max(0, len(seen) - _KEPT), len(seen))),
            seen[-_KEPT:],
            step.running.after,
        )

    def predict(
        self, columns: Columns, classes: list[str], mapped: Labeller, design: Labeller | None
    ) -> list[Prediction]:
        """A row of a stop or a start-up gets the answer of the last steady one.

        `classes` is the list that the labellers index now. It is matched to the run's by name.
        """
        return self._answers(columns, classes, mapped, design, (0,))[0][1:]

    def ahead(self, classes: list[str], mapped: Labeller, design: Labeller | None) -> list[Ahead]:
        answers = self._answers({}, classes, mapped, design, HORIZONS)
        return [
            Ahead(ahead=ahead, unit=self.model.unit, **answer)
            for ahead, [answer] in zip(HORIZONS, answers, strict=True)
        ]

    def recent(self) -> Columns:
        """The latest finished samples: their places, and the class by the machine alone."""
        places, seen = self.state.places, self.state.evidence
        nothing = np.full(len(seen), -1)
        section = LongSection(seen, nothing, nothing, places["chainage"])
        chances = self.model.fusion(section, section.faces(np.arange(len(seen)), None))
        return places | {
            "predicted": chances.argmax(axis=1) * 1.0,
            "confidence": chances.max(axis=1),
        }

    def fitted_bytes(self) -> bytes:
        return pack(self.model)

    def state_bytes(self) -> bytes:
        return pack(self.state)

    @classmethod
    def load(cls, fitted: bytes, state: bytes) -> Self:
        return cls(*unpack_model(fitted, state, GroundModel, GroundState))

    def _step(self, columns: Columns) -> _Step:
        model, state = self.model, self.state
        running = running_means(columns, state.under_way, model.names, model.sampling)
        if not state.under_way.tail:
            running = running._replace(sample=np.maximum(running.sample - 1, 0))
        ends = np.flatnonzero(np.diff(running.sample, append=-1))
        histories = model.blend.feature_map.histories(take(running.means, ends), state.history)
        places = concatenate([state.places, _places(running.means, ends)])
        return _Step(running, histories, ends, places)

    def _evidence(self, step: _Step, entries: Ints) -> Array:
        if not len(entries):
            return self.state.evidence[:0]
        blend, running = self.model.blend, step.running
        before = step.histories[running.sample[entries]]
        return evidence(blend(blend.feature_map.transform(take(running.means, entries), before)))

    def _answers(
        self,
        columns: Columns,
        classes: list[str],
        mapped: Labeller,
        design: Labeller | None,
        horizons: tuple[int, ...],
    ) -> list[list[Prediction]]:
        """For each horizon: at the face as it stands, and then at each row."""
        model, step = self.model, self._step(columns)
        running, remembered = step.running, len(self.state.evidence)
        names = list(dict.fromkeys([*model.classes, *classes]))
        index = np.array([*(names.index(name) for name in classes), -1])

        def look_up(labeller: Labeller | None, places: Columns) -> Ints:
            return index[labeller(places)] if labeller else np.full(length(places), -1)

        now = self._evidence(step, np.arange(len(running.sample)))
        seen, at = np.vstack([self.state.evidence, now[step.ends]]), remembered + running.sample
        now = np.where(running.starting[:, None], seen[np.maximum(at - 1, 0)], now)
        # Only ground that has been bored can have been mapped.
        labels = look_up(mapped, step.places)
        labels[remembered + bool(self.state.under_way.tail) :] = -1
        section = LongSection(seen, labels, look_up(design, step.places), step.places["chainage"])
        here = _places(running.means, slice(None))
        last = last_labelled(labels, at - 1)
        entries = Faces(at, now, last, look_up(design, here), here["chainage"])
        past = self._replayed(labels)
        faces, order = _interleaved(entries, section.faces(past, 1))
        places = take(concatenate([here, take(step.places, past)]), order)
        doubtful = self._out_of_range(running.means) | (not model.tested)
        read = [column(columns, name) for name in model.blend.feature_map.names]
        empty = np.r_[False, np.isnan(np.array(read)).all(axis=0)]
        rows, answers = np.r_[0, running.entry], []
        for ahead in horizons:
            planned = look_up(design, _moved(places, step.places, ahead)) if ahead else None
            chances = model.fusion(section, faces, ahead, planned)[order < len(at)]
            chances = np.pad(chances, [(0, 0), (0, len(names) - chances.shape[1])])
            unsure = doubtful | (chances.max(axis=1) < SURE)
            unsure = unsure[rows] | empty
            answers.append(
                list(map(partial(_prediction, names), chances[rows], unsure, strict=True))
            )
        return answers

    def _replayed(self, labels: Ints) -> Ints:
        """The samples that lead up to the class in force: those since a label was last fresh."""
        remembered = len(self.state.evidence)
        [last] = last_labelled(labels, np.array([remembered - 1]))
        fresh_until = last + self.model.fusion.delay if last >= 0 else 0
        return np.arange(
            max(0, remembered - _REPLAYED, min(fresh_until, remembered)), len(labels) - 1
        )

    def _out_of_range(self, means: Columns) -> Mask:
        """Where most channels are missing, or far outside all that the model has learnt from."""
        blend = self.model.blend
        familiar = np.abs(blend.feature_map.scale(means)[:, blend.channels]) < SCORES[-1]
        return familiar.mean(axis=1) < 0.5


def _interleaved(entries: Faces, samples: Faces) -> tuple[Faces, Ints]:
    """Each sample comes after its own entries. The order indexes the two, end to end."""
    order = np.argsort(np.r_[entries.at, samples.at], kind="stable")
    fields = zip(entries, samples, strict=True)
    return Faces(*(np.concatenate(both)[order] for both in fields)), order


def _places(samples: Columns, rows: slice | Ints) -> Columns:
    return {name: column(samples, name)[rows] for name in LABELLED_BY}


def _moved(here: Columns, behind: Columns, ahead: int) -> Columns:
    """The places so many samples on, at the spacing of the latest ones."""
    moved = dict(here)
    for name in PLACES:
        steps = np.diff(behind[name][-20:])
        if len(steps := steps[~np.isnan(steps)]):
            moved[name] = here[name] + ahead * steps.mean()
    return moved | {"ring": moved["ring"].round()}


def _prediction(names: list[str], chances: Array, unsure: bool) -> Prediction:
    probabilities = dict(zip(names, chances.tolist(), strict=True))
    return Prediction(
        label=names[chances.argmax()], probabilities=probabilities, unsure=bool(unsure)
    )
