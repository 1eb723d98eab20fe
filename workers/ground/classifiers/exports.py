"""From each library's fitted model to the arrays of `fitted`."""

import json
import tempfile
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from workers.ground.arrays import Array, one_hot
from workers.ground.classifiers.fitted import LinearScores, SupportVectors, TreeTable
from workers.ml.trees import Forest, Tree, lightgbm_trees


def _forest(trees: list[Tree], logits: bool) -> TreeTable:
    forest = Forest.of([tree._replace(value=tree.value.astype(np.float32)) for tree in trees])
    return TreeTable(**vars(forest), logits=logits)


def _for_class(values: Array, index: int, classes: int) -> Array:
    return np.outer(values, np.arange(classes) == index)


def linear(model: Any) -> LinearScores:
    weights, bias = model.coef_.T, model.intercept_
    if len(bias) == 1:
        weights, bias = np.c_[0 * weights, weights], np.r_[0, bias]
    return LinearScores(weights, bias)


def support_vectors(model: Any) -> SupportVectors:
    classes = len(model.classes_)
    owner = np.repeat(np.arange(classes), model.n_support_)
    pairs = np.array(list(combinations(range(classes), 2)))
    dual = model.dual_coef_
    duals = np.transpose([dual[j - 1] * (owner == i) + dual[i] * (owner == j) for i, j in pairs])
    sides = one_hot(pairs[:, 0], classes) - one_hot(pairs[:, 1], classes)
    return SupportVectors(
        model.support_vectors_.astype(np.float32),
        float(model.gamma),
        duals.astype(np.float32),
        model.intercept_,
        # scikit-learn turns the sign round when there are just two classes.
        -sides if classes == 2 else sides,
    )


def _sklearn_tree(tree: Any, value: Array) -> Tree:
    return Tree(tree.feature, tree.threshold, tree.children_left, tree.children_right, value)


def bagged(model: Any) -> TreeTable:
    trees = [_sklearn_tree(each.tree_, each.tree_.value[:, 0]) for each in model.estimators_]
    return _forest(trees, logits=False)


def adaboost(model: Any) -> TreeTable:
    """Each class's share of the weighted votes."""
    trees = [
        _sklearn_tree(
            each.tree_, weight * one_hot(each.tree_.value[:, 0].argmax(1), each.n_classes_)
        )
        for each, weight in zip(model.estimators_, model.estimator_weights_, strict=False)
    ]
    return _forest(trees, logits=False)


def lightgbm(booster: Any, classes: int) -> TreeTable:
    trees = [
        tree._replace(value=_for_class(tree.value, number % classes, classes))
        for number, tree in enumerate(lightgbm_trees(booster))
    ]
    return _forest(trees, logits=True)


def xgboost(booster: Any, classes: int) -> TreeTable:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = []
    for tree, index in zip(model["trees"], model["tree_info"], strict=True):
        # One list holds the thresholds and the leaves' values, and a tie goes right.
        numbers = np.array(tree["split_conditions"], np.float32)
        trees.append(
            Tree(
                np.array(tree["split_indices"]),
                np.nextafter(numbers, np.float32(-np.inf)),
                np.array(tree["left_children"]),
                np.array(tree["right_children"]),
                _for_class(numbers, index, classes),
            )
        )
    return _forest(trees, logits=True)


def catboost(model: Any, classes: int) -> TreeTable:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        oblivious = json.loads(path.read_text())["oblivious_trees"]
    trees = []
    for tree in oblivious:
        # All nodes of a level share one split, and the last split is a leaf's highest bit.
        splits = (tree["splits"] or [])[::-1]
        widths = 2 ** np.arange(len(splits) + 1)
        inner, node = widths[-1] - 1, np.arange(widths.sum())
        trees.append(
            Tree(
                np.repeat([*(split["float_feature_index"] for split in splits), 0], widths),
                np.repeat(np.array([*(split["border"] for split in splits), 0], "f4"), widths),
                np.where(node < inner, 2 * node + 1, -1),
                np.where(node < inner, 2 * node + 2, -1),
                np.vstack(
                    [np.zeros((inner, classes)), np.reshape(tree["leaf_values"], (-1, classes))]
                ),
            )
        )
    return _forest(trees, logits=True)
