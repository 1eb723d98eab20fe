"""Chooses the rule that goes live on the validation folds, and scores it on the last stretch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from projects.columns import Floats, column
from workers.ground.arrays import Array, Ints
from workers.ground.folds import Fold
from workers.ground.fusion import AGES, HORIZONS, Track, last_labelled
from workers.ground.hindsight import Hindsight, shifted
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
                replace(fusion, repeat_until=repeat_until)(track, hindsight.faces(fold.test, age))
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

    along, unit = _along(plan)
    horizons = []
    for ahead in HORIZONS:
        later = shifted(track.mapped, last.test + ahead)
        planned = shifted(track.design, last.test + ahead)
        fused = fusions[-1](track, hindsight.faces(last.test, delay), ahead, planned)
        by_machine = alone[-1](track, hindsight.faces(last.test, None), ahead)
        commonest = _naive(track, last, None)
        designed = np.where(planned < 0, commonest, planned)
        horizons.append(
            Horizon(
                ahead=ahead,
                metres=ahead * float(along[-1]) / (len(along) - 1) if unit == "m" else None,
                machine=scores(later, by_machine.argmax(axis=1), classes),
                fused=scores(later, fused.argmax(axis=1), classes),
                commonest=scores(later, commonest, classes),
                last_mapped=scores(later, _naive(track, last, delay), classes),
                design=scores(later, designed, classes) if (planned >= 0).any() else None,
            )
        )
    machine, mapped = replay(None), track.mapped[last.test]
    tested = {"machine": machine[len(truth) :], "fused": replay(delay)[len(truth) :]}
    guesses = {name: chances.argmax(axis=1) for name, chances in tested.items()}
    guesses["last_mapped"] = _naive(track, last, delay)
    window = max(delay, _NARROWEST_WINDOW)
    return Verdict(
        "last_mapped" if repeat_until else "fused",
        repeat_until,
        validation,
        horizons,
        {name: changes(mapped, g, along[last.test], window, unit) for name, g in guesses.items()},
        {name: calibration(mapped, chances) for name, chances in tested.items()},
        machine,
        replay(delay, repeat_until),
    )


def _naive(track: Track, fold: Fold, delay: int | None) -> Ints:
    """The class mapped `delay` samples back, or with no delay the commonest so far."""
    if delay is None:
        return np.full(len(fold.test), np.bincount(track.mapped[fold.train]).argmax())
    return track.mapped[last_labelled(track.mapped, fold.test - delay)]


def _along(plan: Plan) -> tuple[Floats, str]:
    """How far the drive has come at each sample, whichever way its chainage runs."""
    chainage = column(plan.samples.columns, "chainage")
    known, places = np.flatnonzero(~np.isnan(chainage)), np.arange(len(chainage), dtype=float)
    if len(known) < len(chainage) / 2 or not np.ptp(chainage[known]):
        return places, plan.samples.unit
    filled = np.interp(places, known, chainage[known])
    return np.abs(np.diff(filled, prepend=filled[0])).cumsum(), "m"
