"""A quick study against plain TPE and against FLAML, on the same rows, features and folds."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground.drives import CLASSES, DRIVES, Drive, timed_study, tuned
from projects.progress import silent
from workers.ground import study
from workers.ground.arrays import Array, Ints
from workers.ground.classifiers.blend import inputs
from workers.ground.settings import Settings
from workers.ground.study.model_selection import select_models
from workers.ground.study.scores import macro_f1, scores
from workers.ground.study.training import Trainer

PLAIN_TRIALS = 100  # as in the paper
# With its default list, FLAML overruns its budget and scores no better.
FLAML_LEARNERS = ["lrl2", "lgbm", "xgb_limitdepth", "extra_tree"]


def measure() -> Iterator[Figure]:
    for load in DRIVES:
        yield from _compare(load())


def _compare(drive: Drive) -> Iterator[Figure]:
    plan = drive.plan(Settings())
    # One short study first, so that neither side is charged for importing the libraries.
    tuned(drive.plan(Settings(trials=1), end=600))
    trials, seconds = timed_study(plan)
    ours = select_models(plan, trials, {})
    validation, last = max(trial["score"] or 0 for trial in trials), plan.forward[-1].test
    tested = macro_f1(drive.labels[last], ours.forward[-len(last) :])

    longer = replace(plan, options=plan.options | {"trials": PLAIN_TRIALS})
    plain, began = list[study.Trial](), time.process_time()
    for model in plan.models:
        study.tune(longer, model, [], plain.append, silent, plain=True)
    plain_seconds, rival = time.process_time() - began, select_models(longer, plain, {}).models[0]
    yield Figure(
        f"{drive.name}: best macro-F1 in validation, and CPU time, over {len(plan.models)} models",
        f"{validation:.3f} in {seconds:.0f} s "
        f"(that model on the last stretch {ours.models[0]['scores']['f1']:.3f})",
        f"plain TPE, {PLAIN_TRIALS} trials: {rival['validation']:.3f} in "
        f"{plain_seconds:.0f} s (last stretch {rival['scores']['f1']:.3f})",
        "within 0.01, in a quarter of the time",
        validation >= rival["validation"] - 0.01 and seconds <= plain_seconds / 4,
    )
    theirs, their_test = _flaml(plan, seconds)
    for what, own, other in (
        ("best macro-F1 in validation", validation, theirs),
        ("macro-F1 of the chosen model on the last stretch", tested, their_test),
    ):
        beside = f"FLAML, in the same {seconds:.0f} s: {other:.3f}"
        yield Figure(f"{drive.name}: {what}", f"{own:.3f}", beside, "above FLAML", own > other)


def _flaml(plan: study.Plan, seconds: float) -> tuple[float, float]:
    """Its validation and last-stretch scores. It gets the folds balanced, as our models do."""
    from flaml import AutoML
    from flaml.automl.task.factory import task_factory

    *trainers, last = (Trainer(plan, fold, "logistic") for fold in plan.forward)
    parts = [part for trainer in trainers for part in _train_and_test(trainer)]
    width = max(x.shape[1] for x, _, _ in parts)
    rows = np.vstack([np.pad(x, [(0, 0), (0, width - x.shape[1])]) for x, _, _ in parts])
    automl = AutoML()
    # FLAML keeps its budget by the wall clock, which other programs would eat into.
    with patch("time.time", time.process_time):
        automl.fit(
            rows,
            np.concatenate([y for _, y, _ in parts]),
            sample_weight=np.concatenate([weights for _, _, weights in parts]),
            task="multiclass",
            time_budget=seconds,
            estimator_list=FLAML_LEARNERS,
            eval_method="cv",
            split_type=_Folds([len(y) for _, y, _ in parts]),
            metric=_guesses,
            cv_score_agg_func=_pooled,
            auto_augment=False,
            retrain_full=False,
            skip_transform=True,
            n_jobs=1,
            seed=0,
            verbose=0,
        )
    (x, y, weights), (x_test, truth, _) = _train_and_test(last)
    learner = task_factory("multiclass").estimator_class_from_str(automl.best_estimator)
    model = learner(task="multiclass", n_jobs=1, **automl.best_config)
    model.fit(x, y, sample_weight=weights)
    return 1 - automl.best_loss, scores(truth, model.predict(x_test), len(CLASSES))["f1"]


def _train_and_test(trainer: Trainer) -> list[tuple[Array, Ints, Array]]:
    (x, y, weights), test = trainer.rows, trainer.fold.test
    x_test = inputs(trainer.features[test], trainer.channels, trainer.taken)
    truth = trainer.plan.samples.mapped[test]
    return [(x, trainer.seen[y], weights), (x_test, truth, np.ones(len(test)))]


class _Folds:
    """Each fold's training rows and then its test rows lie end to end, with these sizes."""

    def __init__(self, sizes: list[int]) -> None:
        self.parts = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self.shuffle = False

    def get_n_splits(self, *_: Any) -> int:
        return len(self.parts) // 2

    def split(self, *_: Any) -> Iterator[tuple[Ints, Ints]]:
        return zip(self.parts[::2], self.parts[1::2], strict=True)


def _guesses(x: Array, y: Ints, model: Any, *_: Any, **__: Any) -> tuple[float, dict[str, Any]]:
    return 0, {"truth": y, "predicted": model.predict(x)}


def _pooled(_: list[float], folds: list[dict[str, Any]]) -> tuple[float, dict[str, Any]]:
    """The study's own objective: macro-F1 over all folds together."""
    truth, predicted = (np.concatenate([f[key] for f in folds]) for key in ("truth", "predicted"))
    return 1 - scores(truth, predicted, len(CLASSES))["f1"], {}


if __name__ == "__main__":
    show(measure())
