"""The paper's ten classifiers and an ordinal one. Another is a function here, under `@entry`.

Each imports its library when it is fitted, so that listing them costs nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from workers.ground.arrays import Array, CancelCheck, Ints, one_hot
from workers.ground.classifiers import exports, ordinal
from workers.ground.classifiers.fitted import Fitted, WindowNetwork, as_windows
from workers.ground.features.feature_map import LONG, MEDIUM, NOW, SHORT, WINDOW

Fit = Callable[..., Fitted]


class Range(NamedTuple):
    """Searched on a log scale, in whole numbers if `low` is one."""

    low: float
    high: float
    first: float


class Rows(NamedTuple):
    """A training fold. Its classes are numbered from 0, and all of them occur.

    The ordinal model's is not balanced, and is numbered by place on a scale of `classes`.
    """

    x: Array
    y: Ints
    weights: Array
    classes: int
    seed: int
    check: CancelCheck


class Model(NamedTuple):
    label: str
    fit: Fit
    space: dict[str, Range | list[Any]]  # the first of a list is tried first
    cost: float  # roughly, the seconds that a quick study spends on it
    features: tuple[int, ...]  # of each channel

    @property
    def first_guess(self) -> dict[str, Any]:
        return {name: s.first if isinstance(s, Range) else s[0] for name, s in self.space.items()}


ORDINAL = "ordinal"
_TRAILING = (NOW, SHORT, MEDIUM, LONG)
WINDOWED = tuple(range(WINDOW))
CATALOGUE: dict[str, Model] = {}


def entry(
    name: str, label: str, cost: float, features: tuple[int, ...], **space: Range | list[Any]
) -> Callable[[Fit], Fit]:
    def register(fit: Fit) -> Fit:
        CATALOGUE[name] = Model(label, fit, space, cost, features)
        return fit

    return register


@entry(ORDINAL, "Ordinal ridge regression", 1, _TRAILING)
def _ordinal(rows: Rows) -> Fitted:
    return ordinal.fit(rows.x, rows.y, rows.weights, rows.classes)


@entry("logistic", "Logistic regression", 3, _TRAILING, C=Range(1e-4, 100.0, 0.003))
def _logistic(rows: Rows, **params: Any) -> Fitted:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=300, tol=1e-3, **params)
    return exports.linear(model.fit(rows.x, rows.y, rows.weights))


@entry(
    "svm",
    "Support vector machine",
    6,
    _TRAILING,
    C=Range(0.03, 500.0, 0.5),
    gamma=Range(0.02, 10.0, 0.2),
)
def _svm(rows: Rows, C: float, gamma: float) -> Fitted:
    from sklearn.svm import SVC

    model = SVC(C=C, gamma=gamma / rows.x.shape[1])
    return exports.support_vectors(model.fit(rows.x, rows.y, rows.weights))


_BAGGING: dict[str, Any] = {
    "n_estimators": Range(40, 100, 60),
    "max_depth": Range(3, 20, 5),
    "min_samples_leaf": Range(1, 60, 8),
    "max_features": Range(0.04, 0.25, 0.1),
}


@entry("random_forest", "Random forest", 26, _TRAILING, **_BAGGING)
def _random_forest(rows: Rows, **params: Any) -> Fitted:
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(
        max_samples=0.4, random_state=rows.seed, **_capped_leaves(rows, params)
    )
    return exports.bagged(model.fit(rows.x, rows.y, rows.weights))


@entry("extra_trees", "Extra trees", 10, _TRAILING, **_BAGGING)
def _extra_trees(rows: Rows, **params: Any) -> Fitted:
    from sklearn.ensemble import ExtraTreesClassifier

    model = ExtraTreesClassifier(random_state=rows.seed, **_capped_leaves(rows, params))
    return exports.bagged(model.fit(rows.x, rows.y, rows.weights))


def _capped_leaves(rows: Rows, params: dict[str, Any]) -> dict[str, Any]:
    """A leaf as large as a class would leave a short drive's trees with nothing to split."""
    most = max(1, len(rows.y) // (4 * rows.classes))
    return params | {"min_samples_leaf": min(params["min_samples_leaf"], most)}


@entry(
    "adaboost",
    "AdaBoost",
    22,
    _TRAILING,
    n_estimators=Range(20, 80, 40),
    learning_rate=Range(0.03, 1.0, 0.3),
    max_depth=Range(1, 4, 3),
)
def _adaboost(rows: Rows, max_depth: int, **params: Any) -> Fitted:
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_depth=max_depth, max_features="sqrt")
    model = AdaBoostClassifier(tree, random_state=rows.seed, **params)
    return exports.adaboost(model.fit(rows.x, rows.y, rows.weights))


_BOOSTING: dict[str, Any] = {
    "rounds": Range(20, 150, 60),
    "learning_rate": Range(0.02, 0.4, 0.03),
    "reg_lambda": Range(0.1, 100.0, 2.0),
}


@entry(
    "xgboost",
    "XGBoost",
    9,
    _TRAILING,
    **_BOOSTING,
    max_depth=Range(2, 8, 3),
    colsample_bytree=Range(0.08, 0.8, 0.12),
)
def _xgboost(rows: Rows, rounds: int, **params: Any) -> Fitted:
    import xgboost

    fixed = {"objective": "multi:softprob", "num_class": rows.classes, "base_score": 0.0}
    fixed |= {"nthread": 1, "seed": rows.seed, "max_bin": 32, "min_child_weight": 0.3}
    data = xgboost.DMatrix(rows.x, rows.y, weight=rows.weights, nthread=1)
    return exports.xgboost(xgboost.train(params | fixed, data, rounds), rows.classes)


@entry(
    "lightgbm",
    "LightGBM",
    7,
    _TRAILING,
    **_BOOSTING,
    num_leaves=Range(3, 48, 6),
    min_samples_leaf=Range(3, 100, 15),
    colsample_bytree=Range(0.08, 0.8, 0.2),
    extra_trees=[True, False],
)
def _lightgbm(rows: Rows, rounds: int, **params: Any) -> Fitted:
    import lightgbm

    fixed = {"objective": "multiclass", "num_class": rows.classes, "verbose": -1}
    fixed |= {"num_threads": 1, "seed": rows.seed, "max_bin": 32, "force_col_wise": True}
    data = lightgbm.Dataset(rows.x, rows.y, weight=rows.weights)
    booster = lightgbm.train(_capped_leaves(rows, params) | fixed, data, rounds)
    return exports.lightgbm(booster, rows.classes)


@entry(
    "catboost",
    "CatBoost",
    12,
    _TRAILING,
    **_BOOSTING,
    depth=Range(2, 7, 4),
    rsm=Range(0.08, 0.5, 0.2),
)
def _catboost(rows: Rows, rounds: int, **params: Any) -> Fitted:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(
        iterations=rounds,
        loss_function="MultiClass",
        border_count=32,
        thread_count=1,
        random_seed=rows.seed,
        logging_level="Silent",
        allow_writing_files=False,
        **params,
    )
    return exports.catboost(model.fit(rows.x, rows.y, sample_weight=rows.weights), rows.classes)


def _network(kind: Literal["lstm", "cnn"], rows: Rows, **params: Any) -> Fitted:
    from workers.ml.networks import train

    windows, targets = as_windows(rows.x, WINDOW), one_hot(rows.y, rows.classes)
    given: dict[str, Any] = {"weights": rows.weights, "seed": rows.seed, "tick": rows.check}
    return WindowNetwork(train(kind, windows, targets, "classes", **given, **params), WINDOW)


_NETWORK: dict[str, Any] = {
    "width": [16, 32],
    "steps": Range(50, 400, 150),
    "learning_rate": Range(1e-3, 3e-2, 5e-3),
    "dropout": Range(0.02, 0.5, 0.2),
    "weight_decay": Range(0.01, 3.0, 0.5),
}
entry("cnn", "1-D CNN", 18, WINDOWED, **_NETWORK)(partial(_network, "cnn"))
entry("lstm", "LSTM", 25, WINDOWED, **_NETWORK)(partial(_network, "lstm"))
