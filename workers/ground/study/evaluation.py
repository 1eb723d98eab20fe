"""Chooses the rule that goes live on the validation folds, and scores it on the last stretch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from projects.columns import Floats, column
from workers.ground.arrays import Array, Ints
from workers.ground.features.folds import Fold
from workers.ground.mapping.fusion import AGES, HORIZONS, Fusion, LongSection
from workers.ground.mapping.training import FusionTrainer
from workers.ground.report import Calibration, Changes, Horizon, Rule, Scores
from workers.ground.study.planning import Plan
from workers.ground.study.scores import calibration, changes, scores
from workers.ml.messages import Message, message

_NARROWEST_WINDOW, _FEW_LABELS = 5, 10


class Evaluation(NamedTuple):
    rule: Rule
    repeat_until: int
    validation: dict[str, Scores]
    horizons: list[Horizon]
    changes: dict[str, Changes]
    calibration: dict[str, Calibration]
    machine: Array  # probabilities for the forward folds' test rows, end to end
    fused: Array  # the same under the rule


def evaluate(plan: Plan, trainer: FusionTrainer) -> Evaluation:
    section, delay, classes = trainer.section, plan.delay, len(plan.classes)
    *folds, last = plan.forward
    alone = [trainer.fusion(fold, alone=True) for fold in plan.forward]
    fusions = [trainer.fusion(fold) for fold in plan.forward]

    def replay(age: int | None, repeat_until: int = 0) -> Array:
        return np.vstack(
            [
                replace(fusion, repeat_until=repeat_until)(section, section.faces(fold.test, age))
                for fold, fusion in zip(plan.forward, fusions if age else alone, strict=True)
            ]
        )

    truth = section.mapped[np.concatenate([fold.test for fold in folds])]

    def validated(age: int | None) -> Scores:
        return scores(truth, replay(age)[: len(truth)].argmax(axis=1), classes)

    def repeated(age: int | None) -> Scores:
        naive = np.concatenate([_naive(section, fold, age) for fold in folds])
        return scores(truth, naive, classes)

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

    machine, fused = replay(None), replay(delay, repeat_until)
    mapped, tested = section.mapped[last.test], slice(len(truth), None)
    predictions = {
        "machine": machine[tested].argmax(axis=1),
        "fused": replay(delay)[tested].argmax(axis=1),
        "last_mapped": _naive(section, last, delay),
    }
    (along, unit), window = _along(plan), max(delay, _NARROWEST_WINDOW)
    return Evaluation(
        "last_mapped" if repeat_until else "fused",
        repeat_until,
        validation,
        [_horizon(section, last, fusions[-1], alone[-1], ahead) for ahead in HORIZONS],
        {
            name: changes(mapped, g, along[last.test], window, unit)
            for name, g in predictions.items()
        },
        {
            "machine": calibration(mapped, machine[tested]),
            "fused": calibration(mapped, fused[tested]),
        },
        machine,
        fused,
    )


def summary(plan: Plan, evaluation: Evaluation) -> Message:
    face = evaluation.horizons[0]
    f1 = {rule: face[rule]["f1"] for rule in ("machine", "fused", "last_mapped", "commonest")}
    return message("scores", delay=plan.delay, unit=plan.samples.unit, **f1)


def rule_message(plan: Plan, evaluation: Evaluation) -> Message:
    figures = {
        f"{rule}_{score}": evaluation.validation[rule][score]
        for rule in ("fused", "last_mapped")
        for score in ("accuracy", "f1")
    }
    until, unit = evaluation.repeat_until, plan.samples.unit
    return message(f"rule_{evaluation.rule}", repeat_until=until, unit=unit, **figures)


def notes(plan: Plan, evaluation: Evaluation) -> Iterator[Message]:
    labels, unit, last = plan.samples.mapped, plan.samples.unit, plan.forward[-1]
    if plan.delay < plan.settings.label_delay:
        yield message("short_drive", delay=plan.delay, asked=plan.settings.label_delay, unit=unit)
    for index, name in enumerate(plan.classes):
        count = int(np.count_nonzero(labels == index))
        if not count:
            yield message("class_unmapped", name=name, unit=unit)
        elif index in labels[last.test] and index not in labels[last.train]:
            yield message("class_new", name=name)
        elif count < _FEW_LABELS:
            yield message("class_rare", name=name, count=count, unit=unit)
    if len(np.setdiff1d(labels[last.test], -1)) == 1:
        yield message("one_class")
    if evaluation.validation["machine"]["f1"] <= evaluation.validation["commonest"]["f1"]:
        yield message("no_skill")
    if plan.settings.as_paper:
        yield message("random_split")


def _horizon(
    section: LongSection, fold: Fold, fusion: Fusion, alone: Fusion, ahead: int
) -> Horizon:
    # Past the end of the drive there is no class.
    later = np.append(section.mapped, -1).take(fold.test + ahead, mode="clip")
    planned = np.append(section.design, -1).take(fold.test + ahead, mode="clip")
    scored = partial(scores, later, classes=section.evidence.shape[1])
    fused = fusion(section, section.faces(fold.test, fusion.delay), ahead, planned)
    commonest, spacing = _naive(section, fold, None), fusion.persistence.spacing
    return Horizon(
        ahead=ahead,
        metres=None if np.isnan(spacing) else ahead * spacing,
        machine=scored(alone(section, section.faces(fold.test, None), ahead).argmax(axis=1)),
        fused=scored(fused.argmax(axis=1)),
        commonest=scored(commonest),
        last_mapped=scored(_naive(section, fold, fusion.delay)),
        design=scored(np.where(planned < 0, commonest, planned)) if (planned >= 0).any() else None,
    )


def _naive(section: LongSection, fold: Fold, delay: int | None) -> Ints:
    """The class mapped `delay` samples back, or where there is none the commonest so far."""
    commonest = np.bincount(section.mapped[fold.train]).argmax()
    return np.append(section.mapped, commonest)[section.faces(fold.test, delay).last]


def _along(plan: Plan) -> tuple[Floats, str]:
    """How far the drive has come at each sample, whichever way its chainage runs."""
    chainage = column(plan.samples.columns, "chainage")
    known, places = np.flatnonzero(~np.isnan(chainage)), np.arange(len(chainage), dtype=float)
    if len(known) < len(chainage) / 2 or not np.ptp(chainage[known]):
        return places, plan.samples.unit
    filled = np.interp(places, known, chainage[known])
    return np.abs(np.diff(filled, prepend=filled[0])).cumsum(), "m"
