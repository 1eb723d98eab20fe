"""The ground model at the face: it follows the drive, and answers for the next rows."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from projects.columns import Columns, Mask, column, concatenate, length, take
from projects.drive.cycles import NEEDED
from projects.drive.ground_ahead import Ahead, Prediction
from projects.drive.indices import DEFINITIONS
from projects.reading.channels import LABELLED_BY, PLACES
from workers.ground.arrays import Array, Ints, Labeller
from workers.ground.classifiers.blend import GroundBlend
from workers.ground.confidence import SURE
from workers.ground.features.feature_map import COMMON, History
from workers.ground.features.readings import ROUGHNESS, Sampling
from workers.ground.features.running_means import OpenSample, RunningMeans, running_means
from workers.ground.mapping.fusion import (
    HORIZONS,
    REACH,
    Faces,
    Fusion,
    LongSection,
    last_labelled,
)
from workers.ml.packing import pack, storable, unpack_model

# Of the samples since the study. A refit is due long before, so only a large import gets here.
_MOST_SINCE = 5_000
_PLACED_BY = (*LABELLED_BY, "_position")


@storable("GroundModel")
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
        return list(dict.fromkeys([*self.blend.feature_map.names, *COMMON, *NEEDED, *_PLACED_BY]))


@storable("GroundState")
@dataclass(frozen=True)
class GroundState:
    """The latest finished samples, and the one under way. Labels are looked up when needed."""

    history: History
    places: Columns
    evidence: Array
    readings: Array  # (samples, channels), of those of them that came after the study
    finished: int  # samples of the drive, from the study's first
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
    def after(cls, model: GroundModel, samples: Columns, last_rows: Columns) -> Self:
        """Goes on from the end of a study."""
        feature_map, names = model.blend.feature_map, model.names
        nothing = OpenSample({}, 0, np.zeros((2, len(names))))
        ending = running_means(last_rows, nothing, names, model.sampling)
        # The study has made a sample of the last rows, unless they are still starting up.
        going_on = bool(ending.after.tail) and not ending.starting[-1]
        count = length(samples) - going_on
        recent = slice(max(0, count - REACH), count)
        histories = feature_map.histories(samples, feature_map.start())
        seen = model.blend(feature_map.transform(take(samples, recent), histories[recent]))
        readings = np.zeros((0, len(feature_map.names)), np.float32)
        state = GroundState(
            histories[count], _places(samples, recent), seen, readings, count, ending.after
        )
        return cls(model, state)

    @property
    def columns(self) -> list[str]:
        derived = {ROUGHNESS, "_position", *DEFINITIONS} - set(self.model.sampling.logged)
        return [name for name in self.model.names if name not in derived]

    def observe(self, columns: Columns) -> None:
        step = self._step(columns)
        finished = step.ends[:-1]
        seen = np.vstack([self.state.evidence, self._evidence(step, finished)])
        readings = np.vstack([self.state.readings, self._readings(step, finished)])[-_MOST_SINCE:]
        kept = slice(max(0, len(seen) - max(REACH, len(readings))), len(seen))
        history, places = step.histories[len(finished)], take(step.places, kept)
        count = self.state.finished + len(finished)
        self.state = GroundState(history, places, seen[kept], readings, count, step.running.after)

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

    def carry_on(self, series: Columns) -> Columns:
        """Its study's series, with the samples from there up to the face."""
        # The study's last sample may have been under way, and so be the first of the later ones.
        repeated = length(series) - (self.state.finished - len(self.state.readings))
        return concatenate([series, take(self._since_study(), slice(max(repeated, 0), None))])

    def _since_study(self) -> Columns:
        model, state, step = self.model, self.state, self._step({})
        face = step.ends[: int(bool(state.under_way.tail) and not step.running.starting[0])]
        first, feature_map = len(state.evidence) - len(state.readings), model.blend.feature_map
        seen = np.vstack([state.evidence[first:], self._evidence(step, face)])
        table = np.vstack([state.readings, self._readings(step, face)]).astype(float)
        readings = dict(zip(feature_map.names, table.T, strict=True))
        chances, unfamiliar = (
            model.fusion.alone(seen),
            feature_map.unfamiliar(readings),
        )
        return {
            **take(step.places, slice(first, first + len(seen))),
            **{f"value:{name}": values for name, values in readings.items()},
            "predicted": chances.argmax(axis=1) * 1.0,
            "confidence": chances.max(axis=1),
            "unsure": self._unsure(chances, unfamiliar) * 1.0,
            "unfamiliar": unfamiliar * 1.0,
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
        return blend(blend.feature_map.transform(take(running.means, entries), before))

    def _readings(self, step: _Step, entries: Ints) -> Array:
        names = self.model.blend.feature_map.names
        return np.array([column(step.running.means, name)[entries] for name in names], "f4").T

    def _unsure(self, chances: Array, unfamiliar: Mask) -> Mask:
        return (chances.max(axis=1) < SURE) | unfamiliar | (not self.model.tested)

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
        faces = Faces(at, now, last, look_up(design, here), here["chainage"])
        read = [column(columns, name) for name in model.blend.feature_map.names]
        empty = np.r_[False, np.isnan(np.array(read)).all(axis=0)]
        # The loads of a start-up are always low, and are no evidence.
        unfamiliar = model.blend.feature_map.unfamiliar(running.means) & ~running.starting
        rows, answers = np.r_[0, running.entry], []
        for ahead in horizons:
            planned = look_up(design, _moved(here, step.places, ahead)) if ahead else None
            chances = model.fusion(section, faces, ahead, planned)[rows]
            chances = np.pad(chances, [(0, 0), (0, len(names) - chances.shape[1])])
            sets = model.fusion.sets(section, faces, ahead, planned)[rows]
            unsure = self._unsure(chances, unfamiliar[rows]) | empty
            answers.append(_predictions(names, chances, sets, unsure, unfamiliar[rows]))
        return answers


def _places(samples: Columns, rows: slice | Ints) -> Columns:
    return {name: column(samples, name)[rows] for name in _PLACED_BY}


def _moved(here: Columns, behind: Columns, ahead: int) -> Columns:
    """The places so many samples on, at the spacing of the latest ones."""
    moved = dict(here)
    for name in PLACES:
        steps = np.diff(behind[name][-20:])
        if len(steps := steps[~np.isnan(steps)]):
            moved[name] = here[name] + ahead * steps.mean()
    return moved | {"ring": moved["ring"].round()}


def _predictions(
    names: list[str], chances: Array, sets: Mask, unsure: Mask, unfamiliar: Mask
) -> list[Prediction]:
    rows = (each.tolist() for each in (chances, sets, unsure, unfamiliar))
    return [
        Prediction(
            label=names[row.index(max(row))],
            probabilities=dict(zip(names, row, strict=True)),
            likely=list(compress(names, taken)),
            unsure=doubt,
            unfamiliar=strange,
        )
        for row, taken, doubt, strange in zip(*rows, strict=True)
    ]
