"""The last stage of a study: fits the live model, scores and explains it, and reports."""

from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from projects.columns import Columns, column
from projects.progress import Progress
from workers.ground import transfer
from workers.ground.arrays import Array, CancelCheck
from workers.ground.classifiers.blend import GroundBlend
from workers.ground.classifiers.catalogue import ORDINAL
from workers.ground.live import GroundModel, LiveGround
from workers.ground.mapping.fusion import LongSection
from workers.ground.report import ModelResult, Report, Scores, Smote, Trial
from workers.ground.study import series
from workers.ground.study.evaluation import (
    Evaluation,
    evaluate,
    fusion_for,
    notes,
    rule_message,
    summary,
)
from workers.ground.study.importance import background, explained
from workers.ground.study.model_selection import Selection, select_models
from workers.ground.study.planning import Plan
from workers.ground.study.scores import scores
from workers.ground.study.training import Trainer
from workers.ml.messages import message


class Outcome(NamedTuple):
    report: Report
    series: Columns
    model: LiveGround
    portable: bytes | None


def finish(plan: Plan, trials: list[Trial], failed: dict[str, str], progress: Progress) -> Outcome:
    with threadpool_limits(1):
        progress(0, "Choosing the models")
        selection = select_models(plan, trials, failed)
        samples, learnt, feature_map = plan.samples, plan.whole.train, plan.whole.feature_map
        features = plan.features(plan.whole)
        live, evaluation, drawn = _fit(plan, selection, features, progress)
        progress(0.7, "Explaining the predictions")
        explanations, importance = explained(live.model, samples.columns, features)
        smote = exported = None
        if balanced := [each for each in selection.models if each["model"] != ORDINAL]:
            smote = _smote(plan, balanced[0], partial(progress, 0.9, "Weighing SMOTE"))
        if evaluation:
            labels = samples.mapped[learnt]
            exported = transfer.export(feature_map, features[learnt], labels, plan.classes)
    counts = np.bincount(samples.mapped[samples.mapped >= 0], minlength=len(plan.classes))
    shares = {f"source:{s['name']}": s["weight"] for s in selection.sources if s["weight"]}
    winner = selection.winner["model"] if selection.winner else None
    validation = evaluation.validation if evaluation else {}
    report = Report(
        summary=summary(plan, evaluation) if evaluation else message("rule_source"),
        classes=plan.classes,
        ordered=plan.ordered,
        unit=samples.unit,
        samples=len(samples),
        labelled=int(counts.sum()),
        class_counts=counts.tolist(),
        label_delay=plan.delay,
        last_stretch=int(drawn["last_stretch"][samples.mapped >= 0].sum()),
        channels=plan.channels,
        smote=smote,
        models=selection.models,
        failed=failed,
        winner=winner,
        blend=({winner: 1 - sum(shares.values())} if winner else {}) | shares,
        validation={name: found["f1"] for name, found in validation.items()},
        validation_accuracy={name: found["accuracy"] for name, found in validation.items()},
        horizons=evaluation.horizons if evaluation else [],
        changes=evaluation.changes if evaluation else {},
        calibration=evaluation.calibration if evaluation else {},
        rule="fused" if evaluation else "source",
        rule_sentence=rule_message(evaluation) if evaluation else message("rule_source"),
        notes=list(notes(plan, evaluation, plan.ordered and winner == ORDINAL))
        if evaluation
        else [],
        sources=selection.sources,
        importance=importance,
        shap_base=live.model.blend(live.model.background).mean(axis=0).tolist(),
    )
    return Outcome(report, drawn | explanations, live, exported)


def _fit(
    plan: Plan, selection: Selection, features: Array, progress: Progress
) -> tuple[LiveGround, Evaluation | None, Columns]:
    """The live model, its scores, and its out-of-sample predictions along the drive."""
    samples = plan.samples
    blend = _blend(plan, selection, partial(progress, 0.1, "Fitting the live model"))
    # No fold covers the samples after the last label, but they are as new to the live model.
    first = int(plan.forward[0].test[0]) if plan.forward else 0
    tail = np.arange(first + len(selection.forward), len(samples))
    chances = np.vstack([selection.forward, blend(features[tail])])
    seen = np.pad(chances, [(first, 0), (0, 0)])
    section = LongSection(seen, samples.mapped, samples.design, column(samples.columns, "chainage"))

    progress(0.5, "Weighing the machine against the mapping")
    evaluation = evaluate(plan, section) if plan.forward else None
    fusion = fusion_for(plan, section, plan.whole)
    machine = fusion(section, section.faces(tail, None))
    fused = fusion(section, section.faces(tail, plan.delay))
    if evaluation:
        machine = np.vstack([evaluation.machine, machine])
        fused = np.vstack([evaluation.fused, fused])
    starts = background(features, np.r_[samples.mapped[:first], chances.argmax(axis=1)])
    model = GroundModel(
        plan.classes, samples.unit, samples.sampling, blend, fusion, starts, bool(evaluation)
    )
    live = LiveGround.after(model, samples.columns, samples.last_rows)
    return live, evaluation, series.along_the_drive(plan, machine, fused)


def _blend(plan: Plan, selection: Selection, check: CancelCheck) -> GroundBlend:
    members, weights = [], []
    if winner := selection.winner:
        members.append(Trainer(plan, plan.whole, winner["model"]).fit(winner["params"], check))
        weights.append(1.0 - sum(source["weight"] for source in selection.sources))
    for (_, source), result in zip(plan.sources, selection.sources, strict=True):
        if result["weight"]:
            members.append(source.member(plan.whole.feature_map, plan.classes))
            weights.append(result["weight"])
    return GroundBlend(plan.whole.feature_map, members, weights)


def _smote(plan: Plan, best: ModelResult, check: CancelCheck) -> Smote:
    fold, labels, classes = plan.forward[-1], plan.samples.mapped, len(plan.classes)
    without, with_smote = (Trainer(plan, fold, best["model"], how) for how in ("none", "smote"))

    def scored(trainer: Trainer) -> Scores:
        guesses = trainer.predict(best["params"], check).argmax(axis=1)
        return scores(labels[fold.test], guesses, classes)

    balanced = with_smote.seen[with_smote.rows[1]] if fold.kept else labels[fold.train]
    return Smote(
        model=best["model"],
        counts_before=np.bincount(labels[fold.train], minlength=classes).tolist(),
        counts_after=np.bincount(balanced, minlength=classes).tolist(),
        before=scored(without),
        after=best["scores"] if plan.settings.smote else scored(with_smote),
    )
