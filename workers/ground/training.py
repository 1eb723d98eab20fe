"""Fits one kind of model to one fold."""

from functools import cached_property
from typing import Any

import numpy as np

from workers.ground.arrays import Array, Ints, Tick, one_hot
from workers.ground.balancing import Balance, balanced, by_run
from workers.ground.blend import Voter, inputs
from workers.ground.fitted import LinearScores
from workers.ground.folds import Fold
from workers.ground.lens import NOW
from workers.ground.models import CATALOGUE, WINDOWED, Rows
from workers.ground.plan import Plan

# Of a fold's rows together, so that one penalty suits a short fold and a long one.
_LEAST_WEIGHT = 2000


class Trainer:
    """Prepares the fold's rows once, however many trials use them."""

    def __init__(self, plan: Plan, fold: Fold, model: str, balance: Balance | None = None) -> None:
        self.plan, self.fold, self.model = plan, fold, CATALOGUE[model]
        self.balance: Balance = balance or ("smote" if plan.settings.smote else "weights")
        self.channels = np.arange(fold.kept)
        self.seen, self.y = np.unique(plan.samples.mapped[fold.train], return_inverse=True)
        # The paper's classifiers see one sample at a time, but for its two networks.
        one_sample = plan.settings.as_paper and self.model.views != WINDOWED
        self.taken = [NOW] if one_sample else list(self.model.views)

    @cached_property
    def views(self) -> Array:
        return self.fold.lens.features(self.plan.samples.columns)

    @cached_property
    def rows(self) -> tuple[Array, Ints, Array]:
        settings = self.plan.settings
        x = inputs(self.views[self.fold.train], self.channels, self.taken)
        weights = np.ones(len(x)) if settings.as_paper else by_run(self.y)
        most = settings.effort.rows_per_class
        x, y, weights = balanced(x, self.y, weights, self.balance, most, settings.seed)
        return x, y, weights * max(1, _LEAST_WEIGHT / len(y))

    def fit(self, params: dict[str, Any], tick: Tick) -> Voter:
        tick()
        votes, classes = one_hot(self.seen, len(self.plan.classes)), len(self.seen)
        if classes == 1 or not self.fold.kept:
            shares = LinearScores(np.zeros((0, classes)), np.log(np.bincount(self.y)))
            return Voter(shares, self.channels[:0], self.taken, votes)
        rows = Rows(*self.rows, classes, self.plan.settings.seed, tick)
        return Voter(self.model.fit(rows, **params), self.channels, self.taken, votes)

    def predict(self, params: dict[str, Any], tick: Tick) -> Array:
        """The probabilities of the fold's test rows."""
        return self.fit(params, tick)(self.views[self.fold.test])
