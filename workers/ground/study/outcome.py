"""The last stage of a study: fits the live model, scores and explains it, and reports."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from projects.columns import Columns, column
from projects.progress import Progress
from workers.ground import transfer
from workers.ground.arrays import Array, CancelCheck
from workers.ground.classifiers.blend import GroundBlend
from workers.ground.live import GroundModel, LiveGround
from workers.ground.mapping.fusion import LongSection, evidence
from workers.ground.mapping.training import FusionTrainer
from workers.ground.report import ModelResult, Report, Scores, Smote, Trial
from workers.ground.study import series
from workers.ground.study.evaluation import Evaluation, evaluate, notes, rule_message, summary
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
        if evaluation:
            smote = _smote(plan, selection.models[0], partial(progress, 0.9, "Weighing SMOTE"))
            labels = samples.mapped[learnt]
            exported = transfer.export(feature_map, features[learnt], labels, plan.classes)
    counts = np.bincount(samples.mapped[samples.mapped >= 0], minlength=len(plan.classes))
    shares = {f"source:{s['name']}": s["weight"] for s in selection.sources if s["weight"]}
    validation = evaluation.validation if evaluation else {}
    report = Report(
        summary=summary(plan, evaluation) if evaluation else message("rule_source"),
        classes=plan.classes,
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
        winner=selection.models[0]["model"] if evaluation else None,
        blend=selection.weights | shares,
        validation={name: found["f1"] for name, found in validation.items()},
        validation_accuracy={name: found["accuracy"] for name, found in validation.items()},
        horizons=evaluation.horizons if evaluation else [],
        changes=evaluation.changes if evaluation else {},
        calibration=evaluation.calibration if evaluation else {},
        rule=evaluation.rule if evaluation else "source",
        rule_sentence=rule_message(plan, evaluation) if evaluation else message("rule_source"),
        notes=list(notes(plan, evaluation)) if evaluation else [],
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
    seen = np.pad(evidence(chances), [(first, 0), (0, 0)])
    section = LongSection(seen, samples.mapped, samples.design, column(samples.columns, "chainage"))
    trainer = FusionTrainer(section, plan.forward, plan.delay)

    progress(0.5, "Weighing the machine against the mapping")
    evaluation = evaluate(plan, trainer) if plan.forward else None
    fusion, alone = trainer.fusion(plan.whole), trainer.fusion(plan.whole, alone=True)
    fusion = replace(fusion, repeat_until=evaluation.repeat_until if evaluation else 0)
    machine = alone(section, section.faces(tail, None))
    fused = fusion(section, section.faces(tail, plan.delay))
    if evaluation:
        machine = np.vstack([evaluation.machine, machine])
        fused = np.vstack([evaluation.fused, fused])
    starts = background(features, np.r_[samples.mapped[:first], chances.argmax(axis=1)])
    model = GroundModel(
        plan.classes, samples.unit, samples.sampling, blend, fusion, starts, bool(evaluation)
    )
    live = LiveGround.after(model, samples.columns, seen, samples.last_rows)
    return live, evaluation, series.along_the_drive(plan, machine, fused)


def _blend(plan: Plan, selection: Selection, check: CancelCheck) -> GroundBlend:
    params = {result["model"]: result["params"] for result in selection.models}
    members = [
        Trainer(plan, plan.whole, name).fit(params[name], check) for name in selection.weights
    ]
    weights = list(selection.weights.values())
    for (_, source), result in zip(plan.sources, selection.sources, strict=True):
        if result["weight"]:
            members.append(source.member(plan.whole.feature_map, plan.classes))
            weights.append(result["weight"])
    return GroundBlend(plan.whole.feature_map, members, weights)


def _smote(plan: Plan, winner: ModelResult, check: CancelCheck) -> Smote:
    fold, labels, classes = plan.forward[-1], plan.samples.mapped, len(plan.classes)
    without, with_smote = (Trainer(plan, fold, winner["model"], how) for how in ("none", "smote"))

    def scored(trainer: Trainer) -> Scores:
        guesses = trainer.predict(winner["params"], check).argmax(axis=1)
        return scores(labels[fold.test], guesses, classes)

    balanced = with_smote.seen[with_smote.rows[1]] if fold.kept else labels[fold.train]
    return Smote(
        model=winner["model"],
        counts_before=np.bincount(labels[fold.train], minlength=classes).tolist(),
        counts_after=np.bincount(balanced, minlength=classes).tolist(),
        before=scored(without),
        after=winner["scores"] if plan.settings.smote else scored(with_smote),
    )
