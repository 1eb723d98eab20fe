"""No model sees the future, and no score rests on a made-up row."""

import numpy as np
import pytest

from projects.progress import silent
from tests.ground.drives import CLASSES, by_ring, cycles, planned, runs_of, studied, tuned
from workers.ground import models, study
from workers.ground.balancing import balanced, by_run
from workers.ground.blend import inputs
from workers.ground.scores import changes, scores
from workers.ground.training import Trainer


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
    for fold, (rows, scored) in zip(folds, seen, strict=False):
        trainer = Trainer(plan, fold, "logistic")
        assert np.array_equal(
            scored, inputs(trainer.views[fold.test], trainer.channels, trainer.taken)
        )
        assert len(rows.x) > len(fold.train)
        assert not {row.tobytes() for row in scored} & {row.tobytes() for row in rows.x}


def test_other_rows_in_the_last_stretch_change_no_choice():
    labels = runs_of(400)
    rows, other = cycles(labels), cycles(np.r_[labels[:320], runs_of(80, seed=5)], 9, size=3)
    altered = {name: np.r_[rows[name][:320], other[name][320:]] for name in rows}
    first, second = (studied(each, trials=3).report for each in (rows, altered))
    assert first["models"][0]["params"] == second["models"][0]["params"]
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
        np.testing.assert_array_equal(first[name][:361], second[name][:361])
    assert not np.array_equal(first["confidence"][361:], second["confidence"][361:])


def test_shuffled_labels_score_at_chance():
    labels = runs_of(2000)
    shuffled = np.random.default_rng(0).permutation(np.arange(2000) % 4)
    report = studied(cycles(labels), mapped=by_ring(shuffled), models=["lightgbm"]).report
    for method in ("machine", "fused"):
        assert report["horizons"][0][method]["accuracy"] == pytest.approx(0.25, abs=0.07)
        assert report["validation"][method] < 0.3


def test_counters_constants_and_twins_are_dropped_with_their_reasons():
    rows = cycles(runs_of(300))
    rows |= {"hours": np.arange(300) * 0.7, "flag": np.ones(300), "jacks": rows["thrust"] / 40}
    channels = planned(rows).channels
    reasons = {each["name"]: each["reason"] for each in channels["dropped"]}
    assert "counter" in reasons["hours"]
    assert "hardly ever changes" in reasons["flag"]
    assert reasons["jacks"] == "It moves with thrust (r = 1.00)."
    assert {"ring", "chainage"} <= set(reasons)
    assert not {"ground_class", "_position"} & set(channels["kept"])


def test_smote_interpolates_within_a_class_and_weights_a_class_of_one_row():
    y = np.repeat([0, 1, 2], [50, 2, 1])
    x = (10 * y[:, None] + np.random.default_rng(0).random((53, 3))).astype("f4")
    new_x, new_y, weights = balanced(x, y, by_run(y), "smote", 30, 0)
    assert np.bincount(new_y).tolist() == [30, 30, 1]
    assert np.array_equal(new_x // 10, np.tile(new_y[:, None], 3))
    assert np.bincount(new_y, weights) == pytest.approx([61 / 3] * 3)


def test_scores_equal_scikit_learns():
    from sklearn.metrics import precision_recall_fscore_support

    truth, predicted = np.random.default_rng(0).integers(4, size=(2, 200))
    found = scores(np.r_[truth, -1], np.r_[predicted, 0], 4)
    expected = precision_recall_fscore_support(truth, predicted, average="macro")[:3]
    assert [found[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)


def test_changes_of_ground_are_caught_missed_or_false():
    truth = np.repeat([0, 1, 2], 20)
    predicted = np.repeat([0, 1, 0, 1], [23, 7, 2, 28])
    found = changes(truth, predicted, 1.5 * np.arange(60), 5, "m")
    assert (found["caught"], found["missed"], found["false"], found["late"]) == (1, 1, 2, [4.5])


def test_the_simple_rule_is_used_and_named_where_fusion_does_not_beat_it():
    labels = np.repeat([0, 1, 0, 1, 0, 1], 100)
    plan = planned(cycles(np.zeros(600, int)), by_ring(labels), classes=CLASSES[:2], label_delay=1)
    outcome = study.finish(plan, tuned(plan), {}, silent)
    assert outcome.report["rule"] == "last_mapped"
    assert "did not beat repeating" in outcome.report["rule_sentence"]
    assert np.array_equal(outcome.series["fused"][200:], labels[199:-1])


def test_a_good_design_profile_is_used_and_a_wrong_one_does_little_harm():
    labels = runs_of(900)
    rows = cycles(labels, noise=0.6)
    without, right, wrong = (
        studied(rows, design=by_ring(design), label_delay=30).report["horizons"]
        for design in (labels[:0], labels, runs_of(900, seed=7))
    )
    assert without[0]["design"] is None
    assert right[0]["fused"]["accuracy"] > max(0.9, without[0]["fused"]["accuracy"])
    assert right[-1]["fused"]["accuracy"] > 0.85
    assert wrong[0]["fused"]["accuracy"] > without[0]["fused"]["accuracy"] - 0.05
