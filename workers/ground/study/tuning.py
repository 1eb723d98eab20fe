"""Tunes one model by TPE, fold by fold, giving up on a trial that falls behind.

The sampler is seeded afresh for each trial and told of all earlier ones, so a study that is
resumed from its records goes on exactly as if it had never stopped.
"""

import base64
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from projects.progress import Progress
from workers.ground.arrays import Array, CancelCheck, count_runs
from workers.ground.classifiers.catalogue import CATALOGUE, Range
from workers.ground.report import Trial
from workers.ground.study.planning import Plan
from workers.ground.study.scores import macro_f1, scores
from workers.ground.study.training import Trainer

_RANDOM_TRIALS = 4
_SHARE_KEPT = 25  # percent: a trial goes on while it is among the best of the complete ones
_TOO_CHEAP_TO_PRUNE = 3

logger = logging.getLogger(__name__)


def tune(
    plan: Plan,
    model: str,
    done: list[Trial],
    record: Callable[[Trial], None],
    progress: Progress,
    plain: bool = False,
) -> None:
    """`plain` is TPE as it comes, for comparison: no pruning, first guess or margin."""
    trials = sorted((t for t in done if t["model"] == model), key=lambda t: t["number"])
    if any(trial["state"] == "final" for trial in trials):
        return
    label, wanted = (
        CATALOGUE[model].label,
        plan.settings.effort.trials if CATALOGUE[model].space else 1,
    )
    with threadpool_limits(1):
        search = _Search(plan, model, plain)
        while len(trials) < wanted:
            message = f"{label}: trial {len(trials) + 1} of {wanted}"
            check = partial(progress, len(trials) / (wanted + 1), message)
            trials.append(search.run_trial(trials, check))
            record(trials[-1])
        check = partial(progress, wanted / (wanted + 1), f"{label}: the last stretch")
        record(search.final_record(trials, check))


def noise(plan: Plan) -> float:
    """Roughly, the standard error of a difference in validation. Each run is one observation."""
    labels = plan.samples.mapped[np.concatenate([fold.test for fold in plan.forward[:-1]])]
    return 0.25 / max(count_runs(labels), 1) ** 0.5


def kept(trials: list[Trial], margin: float) -> Trial:
    """The best trial, if it beats the first by the margin. A smaller lead is seldom real."""
    first, *others = (trial for trial in trials if trial["state"] == "complete")
    better = [each for each in others if each["steps"][-1] > first["steps"][-1] + margin]
    return max(better, key=lambda each: each["steps"][-1], default=first)


def forward_of(final: Trial, classes: int) -> Array:
    """The probabilities of the forward folds' test rows, end to end."""
    values = np.frombuffer(base64.b64decode(final["forward"]), "<f2")
    return values.reshape(-1, classes).astype(float)


class _Search:
    def __init__(self, plan: Plan, model: str, plain: bool) -> None:
        self.plan, self.model, self.plain = plan, model, plain
        self.prunes = not plain and CATALOGUE[model].cost > _TOO_CHEAP_TO_PRUNE
        self.forward = [Trainer(plan, fold, model) for fold in plan.forward]
        self.shuffled = [Trainer(plan, fold, model) for fold in plan.shuffled]
        self.predicted: dict[int, list[Array]] = {}

    def run_trial(self, earlier: list[Trial], check: CancelCheck) -> Trial:
        began = time.perf_counter()
        trial = self._record(len(earlier), self._ask(earlier))
        # The latest fold first: it has learnt the most, so it tells best how the rest will go.
        trainers, predicted = (self.shuffled or self.forward)[-2::-1], []
        try:
            for step, trainer in enumerate(trainers):
                if step and self.prunes and _is_behind(trial["steps"], earlier):
                    trial["state"] = "pruned"
                    break
                predicted.append(trainer.predict(trial["params"], check))
                rows = np.concatenate([each.fold.test for each in trainers[: step + 1]])
                truth = self.plan.samples.mapped[rows]
                trial["steps"].append(macro_f1(truth, np.vstack(predicted)))
            else:
                trial["state"], trial["score"] = "complete", trial["steps"][-1]
                if not self.shuffled:
                    self.predicted[trial["number"]] = predicted[::-1]
        except Exception:
            # One corner of the search may fail. If the first guess does, so will the rest.
            if not earlier:
                raise
            logger.exception("Trial %s of %s failed", trial["number"], self.model)
            trial["state"] = "failed"
        trial["seconds"] = time.perf_counter() - began
        return trial

    def final_record(self, trials: list[Trial], check: CancelCheck) -> Trial:
        began = time.perf_counter()
        chosen = kept(trials, 0 if self.plain or self.shuffled else noise(self.plan))
        params = chosen["params"]
        predicted = self.predicted.get(chosen["number"], [])
        predicted += [each.predict(params, check) for each in self.forward[len(predicted) :]]
        final = self._record(len(trials), params)
        final["forward"] = base64.b64encode(np.vstack(predicted).astype("<f2").tobytes()).decode()
        for trainer in self.shuffled[-1:]:
            truth = self.plan.samples.mapped[trainer.fold.test]
            guesses = trainer.predict(params, check).argmax(axis=1)
            final["random_split"] = scores(truth, guesses, len(self.plan.classes))
        final["seconds"] = time.perf_counter() - began
        return final

    def _ask(self, earlier: list[Trial]) -> dict[str, Any]:
        import optuna

        model, states = CATALOGUE[self.model], optuna.trial.TrialState
        if not earlier and not self.plain:
            return model.first_guess
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        [seed] = np.random.SeedSequence([self.plan.settings.seed, len(earlier)]).generate_state(1)
        options: dict[str, Any] = {"n_startup_trials": _RANDOM_TRIALS} if self.prunes else {}
        sampler = optuna.samplers.TPESampler(seed=int(seed), **options)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        space = {name: _distribution(each) for name, each in model.space.items()}
        study.add_trials(
            optuna.trial.create_trial(
                state=states.PRUNED if trial["score"] is None else states.COMPLETE,
                value=trial["score"],
                params=trial["params"],
                distributions=space,
                intermediate_values=dict(enumerate(trial["steps"])),
            )
            for trial in earlier
            if trial["state"] != "failed"
        )
        return study.ask(space).params

    def _record(self, number: int, params: dict[str, Any]) -> Trial:
        return Trial(
            model=self.model,
            number=number,
            params=dict(params),
            score=None,
            state="final",
            seconds=0,
            steps=[],
        )


def _is_behind(steps: list[float], earlier: list[Trial]) -> bool:
    """Optuna's own pruners judge a trial by its best step, which suits epochs but not folds."""
    others = [each["steps"][len(steps) - 1] for each in earlier if each["state"] == "complete"]
    return bool(others and steps[-1] < np.percentile(others, 100 - _SHARE_KEPT))


def _distribution(values: Range | list[Any]) -> Any:
    from optuna import distributions

    if not isinstance(values, Range):
        return distributions.CategoricalDistribution(values)
    if isinstance(values.low, int):
        return distributions.IntDistribution(values.low, int(values.high), log=True)
    return distributions.FloatDistribution(values.low, values.high, log=True)
