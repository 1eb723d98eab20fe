"""Chooses the rule that goes live on the validation folds, and scores it on the last stretch."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from projects.columns import Floats, column
from workers.ground.arrays import Array, Ints
from workers.ground.folds import Fold
from workers.ground.fusion import AGES, HORIZONS, Fusion, Track
from workers.ground.hindsight import Hindsight
from workers.ground.plan import Plan
from workers.ground.report import Calibration, Changes, Horizon, Rule, Scores
from workers.ground.scores import calibration, changes, scores

_NARROWEST_WINDOW = 5


class Verdict(NamedTuple):
    rule: Rule
    repeat_until: int
    validation: dict[str, Scores]
    horizons: list[Horizon]
    changes: dict[str, Changes]
    calibration: dict[str, Calibration]
    machine: Array  # probabilities for the forward folds' test rows, end to end
    ruled: Array  # the same under the rule


def judge(plan: Plan, hindsight: Hindsight) -> Verdict:
    track, delay, classes = hindsight.track, plan.delay, len(plan.classes)
    *folds, last = plan.forward
    alone = [hindsight.fusion(fold, alone=True) for fold in plan.forward]
    fusions = [hindsight.fusion(fold) for fold in plan.forward]

    def replay(age: int | None, repeat_until: int = 0) -> Array:
        return np.vstack(
            [
                replace(fusion, repeat_until=repeat_until)(track, track.faces(fold.test, age))
                for fold, fusion in zip(plan.forward, fusions if age else alone, strict=True)
            ]
        )

    truth = track.mapped[np.concatenate([fold.test for fold in folds])]

    def validated(age: int | None) -> Scores:
        return scores(truth, replay(age)[: len(truth)].argmax(axis=1), classes)

    def repeated(age: int | None) -> Scores:
        return scores(truth, np.concatenate([_naive(track, fold, age) for fold in folds]), classes)

    validation = {
        "machine": validated(None),
        "fused": validated(delay),
        "last_mapped": repeated(delay),
        "commonest": repeated(None),
    }
    # By accuracy, since macro-F1 in validation can turn on a single run of a rare class.
    repeat_until = 0
    for age in (delay, *(age for age in AGES[:-1] if age > delay)):
        if repeated(age)["accuracy"] < validated(age)["accuracy"]:
            break
        repeat_until = age

    machine, ruled = replay(None), replay(delay, repeat_until)
    mapped, tested = track.mapped[last.test], slice(len(truth), None)
    guesses = {
        "machine": machine[tested].argmax(axis=1),
        "fused": replay(delay)[tested].argmax(axis=1),
        "last_mapped": _naive(track, last, delay),
    }
    (along, unit), window = _along(plan), max(delay, _NARROWEST_WINDOW)
    return Verdict(
        "last_mapped" if repeat_until else "fused",
        repeat_until,
        validation,
        [_horizon(track, last, fusions[-1], alone[-1], ahead) for ahead in HORIZONS],
        {name: changes(mapped, g, along[last.test], window, unit) for name, g in guesses.items()},
        {
            "machine": calibration(mapped, machine[tested]),
            "fused": calibration(mapped, ruled[tested]),
        },
        machine,
        ruled,
    )


def _horizon(track: Track, fold: Fold, fusion: Fusion, alone: Fusion, ahead: int) -> Horizon:
    later, planned = (_shifted(each, fold.test + ahead) for each in (track.mapped, track.design))
    scored = partial(scores, later, classes=track.evidence.shape[1])
    fused = fusion(track, track.faces(fold.test, fusion.delay), ahead, planned)
    commonest, pace = _naive(track, fold, None), fusion.persistence.pace
    return Horizon(
        ahead=ahead,
        metres=None if np.isnan(pace) else ahead * pace,
        machine=scored(alone(track, track.faces(fold.test, None), ahead).argmax(axis=1)),
        fused=scored(fused.argmax(axis=1)),
        commonest=scored(commonest),
        last_mapped=scored(_naive(track, fold, fusion.delay)),
        design=scored(np.where(planned < 0, commonest, planned)) if (planned >= 0).any() else None,
    )


def _naive(track: Track, fold: Fold, delay: int | None) -> Ints:
    """The class mapped `delay` samples back, or where there is none the commonest so far."""
    commonest = np.bincount(track.mapped[fold.train]).argmax()
    return np.append(track.mapped, commonest)[track.faces(fold.test, delay).last]


def _shifted(labels: Ints, at: Ints) -> Ints:
    """The labels at these places, and -1 past the end."""
    return np.append(labels, -1)[np.minimum(at, len(labels))]


def _along(plan: Plan) -> tuple[Floats, str]:
    """How far the drive has come at each sample, whichever way its chainage runs."""
    chainage = column(plan.samples.columns, "chainage")
    known, places = np.flatnonzero(~np.isnan(chainage)), np.arange(len(chainage), dtype=float)
    if len(known) < len(chainage) / 2 or not np.ptp(chainage[known]):
        return places, plan.samples.unit
    filled = np.interp(places, known, chainage[known])
    return np.abs(np.diff(filled, prepend=filled[0])).cumsum(), "m"
