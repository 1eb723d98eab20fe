"""Chooses the live classifier and the sources that join it, on the validation folds alone."""

from typing import NamedTuple

import numpy as np

from projects.errors import Refusal
from workers.ground.arrays import Array, Ints
from workers.ground.classifiers.catalogue import CATALOGUE, ORDINAL
from workers.ground.report import ModelResult, SourceResult, Trial
from workers.ground.study.planning import FEWEST_LABELLED, Plan
from workers.ground.study.scores import macro_f1, scores
from workers.ground.study.tuning import forward_of, noise
from workers.ground.transfer import PortableClassifier
from workers.ml.messages import Message, message

# Standard errors. The best of ten tuned models often leads by two through chance alone.
_LEAST_LEAD, _MOST_LEAD = 2, 4
_SOURCE_WEIGHTS = (0.25, 0.5, 0.75)


class Selection(NamedTuple):
    models: list[ModelResult]
    winner: ModelResult | None
    sources: list[SourceResult]
    forward: Array  # the blend's probabilities for the forward folds' test rows, end to end


def select_models(plan: Plan, trials: list[Trial], failed: dict[str, str]) -> Selection:
    if not plan.forward:
        return Selection([], None, _untested_sources(plan), np.zeros((0, len(plan.classes))))
    finals = {t["model"]: t for t in trials if t["state"] == "final" and t["model"] not in failed}
    if not finals:
        reasons = [f"{model}: {reason}" for model, reason in failed.items()]
        raise Refusal(" ".join(["No model could be fitted.", *reasons[:3]]))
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
    winner = _winner(models, noise(plan))
    blended = forward[winner["model"]]
    sources: list[SourceResult] = []
    for name, source in plan.sources:
        result, blended = _try(plan, name, source, blended, truth[:split])
        for earlier in sources:
            earlier["weight"] *= 1 - result["weight"]
        sources.append(result)
    return Selection(models, winner, sources, blended)


def _winner(ranked: list[ModelResult], noise: float) -> ModelResult:
    """Validation says little of ground further on, so the ordinal model stays unless another makes
    half its errors, or leads beyond doubt."""
    best = ranked[0]
    ordinal = next((each for each in ranked if each["model"] == ORDINAL), best)
    needed = np.clip((1 - ordinal["validation"]) / 2, _LEAST_LEAD * noise, _MOST_LEAD * noise)
    return best if best["validation"] - ordinal["validation"] > needed else ordinal


def _untested_sources(plan: Plan) -> list[SourceResult]:
    """Where labels are too few for a model of the tunnel's own, or to test a source on."""
    reasons = [
        source.incompatibility(plan.whole.feature_map, plan.classes) for _, source in plan.sources
    ]
    sentence = message("source_untested", fewest=FEWEST_LABELLED, unit=plan.samples.unit)
    return [
        _left_out(name, reason)
        if reason
        else SourceResult(name=name, helped=None, weight=1 / reasons.count(None), sentence=sentence)
        for (name, _), reason in zip(plan.sources, reasons, strict=True)
    ]


def _try(
    plan: Plan, name: str, source: PortableClassifier, blended: Array, truth: Ints
) -> tuple[SourceResult, Array]:
    for fold in (plan.whole, *plan.forward):
        if reason := source.incompatibility(fold.feature_map, plan.classes):
            return _left_out(name, reason), blended
    parts = [
        source.member(fold.feature_map, plan.classes)(plan.features(fold)[fold.test])
        for fold in plan.forward
    ]
    mixes = {
        weight: weight * np.vstack(parts) + (1 - weight) * blended for weight in _SOURCE_WEIGHTS
    }
    score = {weight: macro_f1(truth, mixed[: len(truth)]) for weight, mixed in mixes.items()}
    weight, without = max(score, key=score.__getitem__), macro_f1(truth, blended[: len(truth)])
    figures = {"with_source": score[weight], "without": without}
    if score[weight] < without + noise(plan):
        return _left_out(name, message("no_gain", **figures)), blended
    sentence = message("source_helped", **figures)
    return SourceResult(name=name, helped=True, weight=weight, sentence=sentence), mixes[weight]


def _left_out(name: str, reason: Message) -> SourceResult:
    sentence = message("source_left_out", reason=reason)
    return SourceResult(name=name, helped=False, weight=0, sentence=sentence)
