import lightgbm
import numpy as np
import pytest

from workers.ml.trees import Forest, lightgbm_trees

X = np.random.default_rng(0).normal(size=(400, 4))


@pytest.mark.parametrize("y", [X[:, 0] * X[:, 1], np.ones(len(X))], ids=["splits", "one leaf"])
def test_a_forest_predicts_what_lightgbm_does(y):
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 20)
    assert Forest.of(lightgbm_trees(booster)).predict(X) == pytest.approx(booster.predict(X))


def test_the_trees_of_a_classifier_take_the_classes_in_turn():
    settings = {"objective": "multiclass", "num_class": 3, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, X[:, :3].argmax(axis=1)), 5)
    trees = lightgbm_trees(booster)
    scores = np.transpose([Forest.of(trees[index::3]).predict(X) for index in range(3)])
    assert scores == pytest.approx(booster.predict(X, raw_score=True))


def test_a_forest_of_no_trees_predicts_zero():
    assert Forest.of([]).predict(X[:2]).tolist() == [0, 0]
