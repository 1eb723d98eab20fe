"""Boosted trees on a filter's residuals, grown by LightGBM."""

from projects.columns import Floats
from workers.ml.trees import Forest, lightgbm_trees

DEPTH = 7
MOST_TREES = 75
ROWS_PER_TREE = 40
FEWEST_ROWS = 200


def grow(features: Floats, target: Floats, rows: int, seed: int) -> Forest:
    """`rows` is how many rows of the drive the examples come from. Too few grow no tree."""
    if rows < FEWEST_ROWS:
        return Forest.of([])
    import lightgbm

    count = min(rows // ROWS_PER_TREE, MOST_TREES)
    settings = {
        "objective": "huber",
        "alpha": 1.0,
        # A longer history takes larger steps, which does as well as more trees.
        "learning_rate": min(0.1 * (rows // ROWS_PER_TREE) / count, 0.17),
        "num_leaves": 40,
        "max_depth": DEPTH,
        "min_data_in_leaf": 30 * max(len(target) // rows, 1),
        "lambda_l2": 10,
        "feature_fraction": 0.6,
        "extra_trees": True,
        "max_bin": 63,
        "bin_construct_sample_cnt": 2500,
        "boost_from_average": False,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "seed": seed,
        "verbose": -1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(features, target), count)
    return Forest.of(lightgbm_trees(booster))
