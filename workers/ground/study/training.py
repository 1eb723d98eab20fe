"""Fits one kind of model to one fold."""

from functools import cached_property
from typing import Any

import numpy as np

from workers.ground.arrays import Array, CancelCheck, Ints, one_hot
from workers.ground.classifiers.balancing import Balance, balanced, by_run
from workers.ground.classifiers.blend import Member, inputs
from workers.ground.classifiers.catalogue import CATALOGUE, ORDINAL, WINDOWED, Rows
from workers.ground.classifiers.fitted import LinearScores
from workers.ground.features.feature_map import NOW
from workers.ground.features.folds import Fold
from workers.ground.study.planning import Plan

# Of a fold's rows together, so that one penalty suits a short fold and a long one.
_LEAST_WEIGHT = 2000


class Trainer:
    """Prepares the fold's rows once, however many trials use them."""

    def __init__(self, plan: Plan, fold: Fold, model: str, balance: Balance | None = None) -> None:
        self.plan, self.fold, self.model = plan, fold, CATALOGUE[model]
        self.ordinal = model == ORDINAL
        self.balance: Balance = balance or ("smote" if plan.settings.smote else "weights")
        self.features, self.channels = plan.features(fold), np.arange(fold.kept)
        self.seen, self.y = np.unique(plan.samples.mapped[fold.train], return_inverse=True)
        if self.ordinal and len(self.seen) > 1:
            self.seen = np.arange(len(plan.classes)) if plan.ordered else self._strongest_first()
            self.y = self.seen.argsort()[
                np.sort(self.seen).searchsorted(plan.samples.mapped[fold.train])
            ]
        # The paper's classifiers see one sample at a time, but for its two networks.
        one_sample = plan.settings.as_paper and self.model.features != WINDOWED
        self.taken = [NOW] if one_sample else list(self.model.features)

    @cached_property
    def rows(self) -> tuple[Array, Ints, Array]:
        settings = self.plan.settings
        x = inputs(self.features[self.fold.train], self.channels, self.taken)
        weights = np.ones(len(x)) if settings.as_paper else by_run(self.y)
        if self.ordinal:
            return x, self.y, weights
        most = settings.effort.rows_per_class
        x, y, weights = balanced(x, self.y, weights, self.balance, most, settings.seed)
        return x, y, weights * max(1, _LEAST_WEIGHT / len(y))

    def fit(self, params: dict[str, Any], check: CancelCheck) -> Member:
        check()
        class_map, classes = one_hot(self.seen, len(self.plan.classes)), len(self.seen)
        if classes == 1 or not self.fold.kept:
            shares = LinearScores(np.zeros((0, classes)), np.log(np.bincount(self.y)))
            return Member(shares, self.channels[:0], self.taken, class_map)
        rows = Rows(*self.rows, classes, self.plan.settings.seed, check)
        return Member(self.model.fit(rows, **params), self.channels, self.taken, class_map)

    def predict(self, params: dict[str, Any], check: CancelCheck) -> Array:
        """The probabilities of the fold's test rows."""
        return self.fit(params, check)(self.features[self.fold.test])

    def _strongest_first(self) -> Ints:
        """Classes with no order of their own are ranked by the first channel, a load if any is."""
        first = self.features[self.fold.train, :1, NOW].sum(axis=1)
        return self.seen[np.argsort(-np.bincount(self.y, first) / np.bincount(self.y))]
