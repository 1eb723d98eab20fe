import numpy as np
import pytest

from workers.ground.study.scores import changes, scores


def test_scores_equal_scikit_learns():
    from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

    truth, predicted = np.random.default_rng(0).integers(4, size=(2, 200))
    found = scores(np.r_[truth, -1], np.r_[predicted, 0], 4)
    expected = precision_recall_fscore_support(truth, predicted, average="macro")[:3]
    assert [found[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert found["kappa"] == pytest.approx(cohen_kappa_score(truth, predicted, weights="quadratic"))


def test_changes_of_ground_are_caught_missed_or_false():
    truth = np.repeat([0, 1, 2], 20)
    predicted = np.repeat([0, 1, 0, 1], [23, 7, 2, 28])
    found = changes(truth, predicted, 1.5 * np.arange(60), 5, "m")
    assert (found["caught"], found["missed"], found["false"], found["late"]) == (1, 1, 2, [4.5])
