"""Chooses the members of the blend, on the validation folds alone."""

from typing import NamedTuple

import numpy as np

from workers.ground.arrays import Array, Ints
from workers.ground.models import CATALOGUE
from workers.ground.plan import FEWEST_LABELLED, Plan
from workers.ground.report import ModelResult, SourceResult, Trial
from workers.ground.scores import macro_f1, scores
from workers.ground.transfer import Portable
from workers.ground.tuning import forward_of

_WITHIN = 0.1  # of the best macro-F1
_SOURCE_WEIGHTS, _SOURCE_GAIN = (0.25, 0.5, 0.75), 0.01


class Choice(NamedTuple):
    models: list[ModelResult]
    weights: dict[str, float]  # of the models in the blend
    sources: list[SourceResult]
    forward: Array  # the blend's probabilities for the forward folds' test rows, end to end


def choose(plan: Plan, trials: list[Trial]) -> Choice:
    """Validation is too noisy to name one best model, so all near the top vote equally."""
    finals = {trial["model"]: trial for trial in trials if trial["state"] == "final"}
    forward = {name: forward_of(final, len(plan.classes)) for name, final in finals.items()}
    truth = plan.samples.mapped[np.concatenate([fold.test for fold in plan.forward])]
    split = len(truth) - len(plan.forward[-1].test)
    models = [
        ModelResult(
            model=name,
            label=CATALOGUE[name].label,
            validation=macro_f1(truth[:split], forward[name][:split]),
            params=final["params"],
            trials=final["number"],
            seconds=sum(trial["seconds"] for trial in trials if trial["model"] == name),
            scores=scores(truth[split:], forward[name][split:].argmax(axis=1), len(plan.classes)),
            random_split=final.get("random_split"),
        )
        for name, final in finals.items()
    ]
    models.sort(key=lambda each: (-each["validation"], CATALOGUE[each["model"]].cost))
    near = [m["model"] for m in models if m["validation"] >= models[0]["validation"] - _WITHIN]
    leaders = near[:1] if plan.settings.as_paper else near
    blended, own = np.mean([forward[name] for name in leaders], axis=0), 1.0
    sources: list[SourceResult] = []
    for name, source in plan.sources:
        result, blended = _try(plan, name, source, blended, truth[:split])
        own *= 1 - result["weight"]
        for earlier in sources:
            earlier["weight"] *= 1 - result["weight"]
        sources.append(result)
    return Choice(models, dict.fromkeys(leaders, own / len(leaders)), sources, blended)


def stand_ins(plan: Plan) -> list[SourceResult]:
    """Where labels are too few for a model of the tunnel's own, or to judge a source by."""
    objections = [source.objection(plan.whole.lens, plan.classes) for _, source in plan.sources]
    sentence = (
        f"Used untested, since a test takes {FEWEST_LABELLED} mapped {plan.samples.unit}s of two "
        "classes or more."
    )
    return [
        _left_out(name, objection)
        if objection
        else SourceResult(
            name=name, helped=None, weight=1 / objections.count(None), sentence=sentence
        )
        for (name, _), objection in zip(plan.sources, objections, strict=True)
    ]


def _try(
    plan: Plan, name: str, source: Portable, blended: Array, truth: Ints
) -> tuple[SourceResult, Array]:
    for fold in (plan.whole, *plan.forward):
        if objection := source.objection(fold.lens, plan.classes):
            return _left_out(name, objection), blended
    parts = [
        source.voter(fold.lens, plan.classes)(fold.lens.features(plan.samples.columns)[fold.test])
        for fold in plan.forward
    ]
    mixes = {
        weight: weight * np.vstack(parts) + (1 - weight) * blended for weight in _SOURCE_WEIGHTS
    }
    score = {weight: macro_f1(truth, mixed[: len(truth)]) for weight, mixed in mixes.items()}
    weight, without = max(score, key=score.__getitem__), macro_f1(truth, blended[: len(truth)])
    figures = f"macro-F1 in validation is {score[weight]:.2f} with it and {without:.2f} without"
    if score[weight] < without + _SOURCE_GAIN:
        return _left_out(name, f"it did not help: {figures}"), blended
    sentence = f"It helped: {figures}."
    return SourceResult(name=name, helped=True, weight=weight, sentence=sentence), mixes[weight]


def _left_out(name: str, reason: str) -> SourceResult:
    return SourceResult(name=name, helped=False, weight=0, sentence=f"Left out, since {reason}.")
