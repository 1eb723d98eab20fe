"""Scores the classifier and its fusion with the mapping, in validation and on the last stretch."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from projects.columns import Floats, column
from workers.ground.arrays import Array, Ints
from workers.ground.features.folds import Fold
from workers.ground.mapping.fusion import HORIZONS, Fusion, LongSection
from workers.ground.mapping.persistence import mean_spacing
from workers.ground.report import Calibration, Changes, Horizon, Scores
from workers.ground.study.planning import Plan
from workers.ground.study.scores import calibration, changes, scores
from workers.ml.messages import Message, message

_NARROWEST_WINDOW, _FEW_LABELS = 5, 10


class Evaluation(NamedTuple):
    validation: dict[str, Scores]
    horizons: list[Horizon]
    changes: dict[str, Changes]
    calibration: dict[str, Calibration]
    machine: Array  # probabilities for the forward folds' test rows, end to end
    fused: Array  # the same with the mapping and the design


def fusion_for(plan: Plan, section: LongSection, fold: Fold) -> Fusion:
    """From the labels that the fold's classifier has learnt, and no later ones."""
    end = int(fold.train[-1]) + 1
    first = int(plan.forward[0].test[0]) if plan.forward else end
    return Fusion.fit(section, slice(first, end), plan.ordered)


def evaluate(plan: Plan, section: LongSection) -> Evaluation:
    folds, last = plan.forward, plan.forward[-1]
    fusions = [fusion_for(plan, section, fold) for fold in folds]
    machine, fused = (
        np.vstack(
            [
                fusion(section, section.faces(fold.test, delay))
                for fold, fusion in zip(folds, fusions, strict=True)
            ]
        )
        for delay in (None, plan.delay)
    )
    predictions = {
        "machine": machine.argmax(axis=1),
        "fused": fused.argmax(axis=1),
        "last_mapped": np.concatenate([_naive(section, fold, plan.delay) for fold in folds]),
        "commonest": np.concatenate([_naive(section, fold, None) for fold in folds]),
    }
    truth = section.mapped[np.concatenate([fold.test for fold in folds])]
    validated, tested = slice(-len(last.test)), slice(-len(last.test), None)
    (along, unit), window = _along(plan), max(plan.delay, _NARROWEST_WINDOW)
    return Evaluation(
        {
            name: scores(truth[validated], predicted[validated], len(plan.classes))
            for name, predicted in predictions.items()
        },
        [_horizon(section, last, fusions[-1], plan.delay, ahead) for ahead in HORIZONS],
        {
            name: changes(truth[tested], predictions[name][tested], along[last.test], window, unit)
            for name in ("machine", "fused", "last_mapped")
        },
        {
            name: calibration(
                truth[tested],
                chances[tested],
                fusions[-1].sets(section, section.faces(last.test, delay)),
            )
            for name, chances, delay in (("machine", machine, None), ("fused", fused, plan.delay))
        },
        machine,
        fused,
    )


def summary(plan: Plan, evaluation: Evaluation) -> Message:
    face = evaluation.horizons[0]
    f1 = {rule: face[rule]["f1"] for rule in ("machine", "fused", "last_mapped", "commonest")}
    if _is_one_class(plan):
        return message("scores_one_class", machine=f1["machine"], fused=f1["fused"])
    return message("scores", delay=plan.delay, unit=plan.samples.unit, **f1)


def rule_message(evaluation: Evaluation) -> Message:
    figures = {
        f"{rule}_{score}": evaluation.validation[rule][score]
        for rule in ("fused", "last_mapped")
        for score in ("accuracy", "f1")
    }
    return message("rule_weighed", **figures)


def notes(plan: Plan, evaluation: Evaluation, extrapolates: bool) -> Iterator[Message]:
    labels, unit, last = plan.samples.mapped, plan.samples.unit, plan.forward[-1]
    if plan.delay < plan.settings.label_delay:
        yield message("short_drive", delay=plan.delay, asked=plan.settings.label_delay, unit=unit)
    for index, name in enumerate(plan.classes):
        count = int(np.count_nonzero(labels == index))
        if not count:
            yield message(
                "class_beyond" if extrapolates else "class_unmapped", name=name, unit=unit
            )
        elif index in labels[last.test] and index not in labels[last.train]:
            yield message("class_new", name=name)
        elif count < _FEW_LABELS:
            yield message("class_rare", name=name, count=count, unit=unit)
    if _is_one_class(plan):
        yield message("one_class")
    if evaluation.validation["machine"]["f1"] <= evaluation.validation["commonest"]["f1"]:
        yield message("no_skill")
    if plan.settings.as_paper:
        yield message("random_split")


def _is_one_class(plan: Plan) -> bool:
    """The last stretch."""
    return len(np.setdiff1d(plan.samples.mapped[plan.forward[-1].test], -1)) == 1


def _horizon(section: LongSection, fold: Fold, fusion: Fusion, delay: int, ahead: int) -> Horizon:
    # Past the end of the drive there is no class.
    later = np.append(section.mapped, -1).take(fold.test + ahead, mode="clip")
    planned = np.append(section.design, -1).take(fold.test + ahead, mode="clip")
    scored = partial(scores, later, classes=section.evidence.shape[1])
    fused = fusion(section, section.faces(fold.test, delay), ahead, planned)
    commonest, spacing = _naive(section, fold, None), mean_spacing(section.chainage[fold.test])
    return Horizon(
        ahead=ahead,
        metres=None if np.isnan(spacing) else ahead * spacing,
        machine=scored(fusion(section, section.faces(fold.test, None), ahead).argmax(axis=1)),
        fused=scored(fused.argmax(axis=1)),
        commonest=scored(commonest),
        last_mapped=scored(_naive(section, fold, delay)),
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
