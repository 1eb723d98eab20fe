"""No model sees the future, and no score rests on a made-up row."""

import numpy as np
import pytest

from projects.progress import silent
from tests.ground.drives import by_ring, cycles, planned, runs_of, studied, tuned
from workers.ground import study
from workers.ground.classifiers import catalogue as models
from workers.ground.classifiers.blend import inputs
from workers.ground.study.training import Trainer


def test_every_fold_learns_only_from_before_the_label_delay():
    plan = planned(cycles(runs_of(400)), label_delay=12)
    assert all(fold.train.max() < fold.test.min() - 12 for fold in plan.forward)
    tested = np.concatenate([fold.test for fold in plan.forward])
    assert np.array_equal(tested, np.arange(tested[0], 400))


def test_the_random_split_leaves_the_last_stretch_alone():
    plan = planned(cycles(runs_of(400)), preset="paper")
    *folds, split = plan.shuffled
    assert len(folds) == 5
    assert len(split.test) / (len(split.train) + len(split.test)) == pytest.approx(0.3, abs=0.01)
    assert max(split.train.max(), split.test.max()) < plan.forward[-1].test.min()
    for fold in folds:
        assert sorted([*fold.train, *fold.test]) == list(split.train)


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_only_real_rows_are_scored_and_none_of_them_is_learnt(monkeypatch, preset):
    plan, real, seen = (
        planned(cycles(runs_of(300)), preset=preset),
        models.CATALOGUE["logistic"],
        [],
    )

    def spy(rows, **params):
        fitted = real.fit(rows, **params)
        return lambda x: seen.append((rows, x)) or fitted(x)

    monkeypatch.setitem(models.CATALOGUE, "logistic", real._replace(fit=spy))
    tuned(plan)
    folds = (plan.shuffled or plan.forward)[-2::-1]
    for fold, (rows, scored) in zip(folds, seen[: len(folds)], strict=True):
        trainer = Trainer(plan, fold, "logistic")
        assert np.array_equal(
            scored, inputs(trainer.features[fold.test], trainer.channels, trainer.taken)
        )
        assert len(rows.x) > len(fold.train)
        assert not {row.tobytes() for row in scored} & {row.tobytes() for row in rows.x}


def test_other_rows_in_the_last_stretch_change_no_choice():
    labels = runs_of(400)
    rows, other = cycles(labels), cycles(np.r_[labels[:320], runs_of(80, seed=5)], 9, size=3)
    altered = {name: np.r_[rows[name][:320], other[name][320:]] for name in rows}
    plans = [planned(each, trials=3) for each in (rows, altered)]
    trials = [tuned(plan) for plan in plans]
    steps = [[trial["steps"] for trial in each] for each in trials]
    assert steps[0] == steps[1]
    assert steps[0][0] != steps[0][1]
    first, second = (
        study.finish(*each, {}, silent).report for each in zip(plans, trials, strict=True)
    )
    assert first["validation"] == second["validation"]
    assert first["horizons"] != second["horizons"]


def test_a_prediction_rests_on_no_later_reading_and_no_label_younger_than_the_delay():
    labels = runs_of(400)
    rows = cycles(labels)
    later = {"thrust": np.r_[rows["thrust"][:361], rows["thrust"][361:] * 5]}
    relabelled = by_ring(np.r_[labels[:351], 3 - labels[351:]])
    first = studied(rows, label_delay=10).series
    second = studied(rows | later, mapped=relabelled, label_delay=10).series
    for name in ("probability:0", "confidence", "fused"):
        assert not np.isnan(first[name][320:361]).any()
        np.testing.assert_array_equal(first[name][:361], second[name][:361])
    assert not np.array_equal(first["confidence"][361:], second["confidence"][361:])


def test_shuffled_labels_score_at_chance():
    labels = runs_of(2000)
    shuffled = np.random.default_rng(0).permutation(np.arange(2000) % 4)
    report = studied(cycles(labels), mapped=by_ring(shuffled), models=["lightgbm"]).report
    for method in ("machine", "fused"):
        assert report["horizons"][0][method]["accuracy"] == pytest.approx(0.25, abs=0.07)
        assert report["validation"][method] < 0.3
