"""Boosted trees, grown by LightGBM and kept as plain arrays so that serving needs only NumPy."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable

DEPTH = 7
MOST_TREES = 150
ROWS_PER_TREE = 40
FEWEST_ROWS = 200


@storable
@dataclass(frozen=True)
class Trees:
    """The nodes of all trees. A leaf is its own child, so every walk can take DEPTH steps."""

    roots: NDArray[np.intp]
    features: NDArray[np.intp]
    thresholds: Floats
    children: NDArray[np.intp]  # (nodes, 2)
    values: Floats

    @classmethod
    def grow(cls, features: Floats, target: Floats, rows: int, seed: int) -> Self:
        """`rows` is how many rows of the drive the examples come from. Too few grow no tree."""
        if rows < FEWEST_ROWS:
            return cls.of([])
        import lightgbm

        settings = {
            "objective": "huber",
            "alpha": 1.0,
            "learning_rate": 0.1,
            "num_leaves": 40,
            "max_depth": DEPTH,
            "min_data_in_leaf": 30 * max(len(target) // rows, 1),
            "lambda_l2": 10,
            "feature_fraction": 0.6,
            "extra_trees": True,
            "max_bin": 63,
            "boost_from_average": False,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "seed": seed,
            "verbose": -1,
        }
        count = min(rows // ROWS_PER_TREE, MOST_TREES)
        booster = lightgbm.train(settings, lightgbm.Dataset(features, target), count)
        return cls.of([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])

    @classmethod
    def of(cls, trees: list[dict[str, Any]]) -> Self:
        """From trees as LightGBM dumps them."""
        nodes, children = list(trees), []
        for place, node in enumerate(nodes):  # grows as it is walked
            if "left_child" in node:
                children.append((len(nodes), len(nodes) + 1))
                nodes += [node["left_child"], node["right_child"]]
            else:
                children.append((place, place))
        return cls(
            np.arange(len(trees)),
            np.array([node.get("split_feature", 0) for node in nodes], np.intp),
            np.array([node.get("threshold", 0) for node in nodes], float),
            np.array(children, np.intp).reshape(-1, 2),
            np.array([node.get("leaf_value", 0) for node in nodes], float),
        )

    def predict(self, features: Floats) -> Floats:
        at = np.tile(self.roots, (len(features), 1))
        starts = np.arange(len(features))[:, None] * features.shape[1]
        for _ in range(DEPTH):
            right = features.take(starts + self.features.take(at)) > self.thresholds.take(at)
            at = self.children.take(2 * at + right)
        return self.values.take(at).sum(axis=1)
