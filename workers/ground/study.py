"""A ground study in three stages: `plan` once, `tune` for each model, and `finish`."""

import sys
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from projects.columns import Columns, column
from projects.errors import Refusal
from projects.progress import Progress
from workers.ground import series, transfer, wording
from workers.ground.arrays import Tick
from workers.ground.blend import GroundBlend
from workers.ground.choosing import Choice, choose, stand_ins
from workers.ground.fusion import Track, evidence
from workers.ground.hindsight import Hindsight
from workers.ground.importance import background, explained
from workers.ground.judging import Verdict, judge
from workers.ground.live import GroundModel, LiveGround
from workers.ground.plan import Plan, plan
from workers.ground.report import ModelResult, Report, Scores, Smote, Trial
from workers.ground.scores import scores
from workers.ground.training import Trainer
from workers.ground.tuning import tune

__all__ = ["LIBRARIES", "Outcome", "Plan", "Trial", "finish", "plan", "tune"]

# Those whose versions decide a study's numbers.
LIBRARIES = ["scikit-learn", "imbalanced-learn", "lightgbm", "catboost", "jax", "optuna", "shap"]
LIBRARIES.append("xgboost" if sys.platform == "darwin" else "xgboost-cpu")


class Outcome(NamedTuple):
    report: Report
    series: Columns
    model: LiveGround
    portable: bytes | None


def finish(plan: Plan, trials: list[Trial], failed: dict[str, str], progress: Progress) -> Outcome:
    with threadpool_limits(1):
        progress(0, "Choosing the models")
        choice = _choice(plan, [trial for trial in trials if trial["model"] not in failed], failed)
        live, verdict, drawn = fit(plan, choice, progress)
        progress(0.7, "Explaining the predictions")
        model, samples, learnt = live.model, plan.samples, plan.whole.train
        views = model.blend.lens.features(samples.columns)
        explanations, importance = explained(model, samples.columns, views)
        smote = exported = None
        if verdict:
            smote = _smote(plan, choice.models[0], partial(progress, 0.9, "Weighing SMOTE"))
            labels = samples.mapped[learnt]
            exported = transfer.export(model.blend.lens, views[learnt], labels, plan.classes)
    counts = np.bincount(samples.mapped[samples.mapped >= 0], minlength=len(plan.classes))
    shares = {f"source:{s['name']}": s["weight"] for s in choice.sources if s["weight"]}
    validation = verdict.validation if verdict else {}
    report = Report(
        summary=wording.summary(plan, verdict) if verdict else wording.UNTESTED,
        classes=plan.classes,
        unit=samples.unit,
        samples=len(samples),
        labelled=int(counts.sum()),
        class_counts=counts.tolist(),
        label_delay=plan.delay,
        last_stretch=int(drawn["last_stretch"][samples.mapped >= 0].sum()),
        channels=plan.channels,
        smote=smote,
        models=choice.models,
        failed=failed,
        winner=choice.models[0]["model"] if verdict else None,
        blend=choice.weights | shares,
        validation={name: found["f1"] for name, found in validation.items()},
        validation_accuracy={name: found["accuracy"] for name, found in validation.items()},
        horizons=verdict.horizons if verdict else [],
        changes=verdict.changes if verdict else {},
        calibration=verdict.calibration if verdict else {},
        rule=verdict.rule if verdict else "source",
        rule_sentence=wording.rule_sentence(plan, verdict) if verdict else wording.UNTESTED,
        notes=wording.notes(plan, verdict) if verdict else [],
        sources=choice.sources,
        importance=importance,
        shap_base=model.blend(model.background).mean(axis=0).tolist(),
    )
    return Outcome(report, drawn | explanations, live, exported)


def fit(
    plan: Plan, choice: Choice, progress: Progress
) -> tuple[LiveGround, Verdict | None, Columns]:
    """The live model, its scores, and its out-of-sample predictions along the drive."""
    samples = plan.samples
    blend = _blend(plan, choice, partial(progress, 0.1, "Fitting the live model"))
    views = blend.lens.features(samples.columns)
    # No fold covers the samples after the last label, but they are as new to the live model.
    first = int(plan.forward[0].test[0]) if plan.forward else 0
    tail = np.arange(first + len(choice.forward), len(samples))
    chances = np.vstack([choice.forward, blend(views[tail])])
    seen = np.pad(evidence(chances), [(first, 0), (0, 0)])
    track = Track(seen, samples.mapped, samples.design, column(samples.columns, "chainage"))
    hindsight = Hindsight(track, plan.forward, plan.delay)

    progress(0.5, "Weighing the machine against the mapping")
    verdict = judge(plan, hindsight) if plan.forward else None
    fusion, alone = hindsight.fusion(plan.whole), hindsight.fusion(plan.whole, alone=True)
    fusion = replace(fusion, repeat_until=verdict.repeat_until if verdict else 0)
    machine = alone(track, track.faces(tail, None))
    ruled = fusion(track, track.faces(tail, plan.delay))
    if verdict:
        machine, ruled = np.vstack([verdict.machine, machine]), np.vstack([verdict.ruled, ruled])
    starts = background(views, np.r_[samples.mapped[:first], chances.argmax(axis=1)])
    model = GroundModel(
        plan.classes, samples.unit, samples.grain, blend, fusion, starts, bool(verdict)
    )
    live = LiveGround.after(model, samples.columns, seen, samples.last_rows)
    return live, verdict, series.along_the_drive(plan, machine, ruled)


def _choice(plan: Plan, trials: list[Trial], failed: dict[str, str]) -> Choice:
    if not plan.forward:
        return Choice([], {}, stand_ins(plan), np.zeros((0, len(plan.classes))))
    if not any(trial["state"] == "final" for trial in trials):
        reasons = [f"{model}: {message}" for model, message in failed.items()]
        raise Refusal(" ".join(["No model could be fitted.", *reasons[:3]]))
    return choose(plan, trials)


def _blend(plan: Plan, choice: Choice, tick: Tick) -> GroundBlend:
    params = {result["model"]: result["params"] for result in choice.models}
    voters = [Trainer(plan, plan.whole, name).fit(params[name], tick) for name in choice.weights]
    weights = list(choice.weights.values())
    for (_, source), result in zip(plan.sources, choice.sources, strict=True):
        if result["weight"]:
            voters.append(source.voter(plan.whole.lens, plan.classes))
            weights.append(result["weight"])
    return GroundBlend(plan.whole.lens, voters, weights)


def _smote(plan: Plan, winner: ModelResult, tick: Tick) -> Smote:
    fold, labels, classes = plan.forward[-1], plan.samples.mapped, len(plan.classes)
    without, with_smote = (Trainer(plan, fold, winner["model"], how) for how in ("none", "smote"))

    def scored(trainer: Trainer) -> Scores:
        guesses = trainer.predict(winner["params"], tick).argmax(axis=1)
        return scores(labels[fold.test], guesses, classes)

    balanced = with_smote.seen[with_smote.rows[1]] if fold.kept else labels[fold.train]
    return Smote(
        model=winner["model"],
        counts_before=np.bincount(labels[fold.train], minlength=classes).tolist(),
        counts_after=np.bincount(balanced, minlength=classes).tolist(),
        before=scored(without),
        after=winner["scores"] if plan.settings.smote else scored(with_smote),
    )
