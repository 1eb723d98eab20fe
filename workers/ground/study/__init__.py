"""A ground study in three stages: `plan` once, `tune` for each model, and `finish`."""

import sys

from workers.ground.report import Trial
from workers.ground.study.outcome import Outcome, finish
from workers.ground.study.planning import Plan, plan
from workers.ground.study.tuning import tune

__all__ = ["LIBRARIES", "Outcome", "Plan", "Trial", "finish", "plan", "tune"]

# Those whose versions decide a study's numbers.
LIBRARIES = ["scikit-learn", "imbalanced-learn", "lightgbm", "catboost", "jax", "optuna", "shap"]
LIBRARIES.append("xgboost" if sys.platform == "darwin" else "xgboost-cpu")
