"""Chooses each method's parameters by TPE, on the held-out end of the history."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from projects.columns import Floats
from workers.torque.data.rows import Rows
from workers.torque.estimator import Estimator, Tick, portion
from workers.torque.replay import replay
from workers.torque.scores import mae
from workers.torque.settings import Settings
from workers.torque.study import rivals
from workers.torque.study.sections import MOST_BATCHES
from workers.torque.study.variants import variant
from workers.torque.trls_svr.model import TrlsSvr

type Parameters = dict[str, float]


class Method(NamedTuple):
    rival: type[rivals.Rival] | None  # None for TRLS-SVR
    trials: int  # fewer where a fit is dear
    space: dict[str, BaseDistribution]

    def maker(self, paper: TrlsSvr) -> Callable[..., Estimator]:
        """Builds the method from parameters, for the history to which `paper` was fitted."""
        return partial(self.rival, seed=paper.seed) if self.rival else partial(variant, paper)


def tunable() -> dict[str, Method]:
    scale, count = partial(FloatDistribution, log=True), partial(IntDistribution, log=True)
    width, fresh = scale(0.003, 3), count(10, 200)
    return {
        "trls-svr-tuned": Method(
            None,
            25,
            {
                "kernel_gamma": width,
                "fresh_rows": fresh,
                "C": scale(3, 3000),
                "eta": scale(0.1, 2000),
                "lam": scale(1e-3, 1000),
            },
        ),
        "online-svr": Method(
            rivals.OnlineSvr,
            20,
            {
                "kernel_gamma": width,
                "fresh_rows": fresh,
                "C": scale(0.1, 100),
                "epsilon": scale(1e-3, 0.1),
            },
        ),
        "random-forest": Method(
            rivals.RandomForest,
            7,
            {"leaf_rows": count(2, 50), "input_share": scale(0.1, 1)},
        ),
        "lstm": Method(
            rivals.Lstm,
            7,
            {
                "steps": count(100, 500),
                "learning_rate": scale(1e-3, 0.03),
                "dropout": FloatDistribution(0, 0.4),
            },
        ),
        "svr": Method(
            rivals.Svr,
            10,
            {"kernel_gamma": width, "C": scale(0.1, 30), "epsilon": scale(0.01, 0.1)},
        ),
        "lasso": Method(rivals.Lasso, 12, {"alpha": scale(1e-6, 0.03)}),
    }


def estimates(model: Estimator, history: Rows, test: Rows, batch_rows: int, tick: Tick) -> Floats:
    """Fit to the history, then replay the test rows."""
    model.fit(history.X, history.y, history.time, portion(tick, 0, 0.5))
    return replay(model, test, batch_rows, portion(tick, 0.5, 1))


def tune(history: Rows, settings: Settings, tick: Tick) -> dict[str, Parameters]:
    """Each method's parameters of least MAE on the last quarter of the history."""
    held = min(len(history) // 4, MOST_BATCHES * settings.batch_rows)
    earlier, later = history[:-held], history[-held:]
    paper = TrlsSvr(batch_rows=settings.batch_rows, seed=settings.seed)
    paper.fit(earlier.X, earlier.y, tick=portion(tick, 0, 0.1))
    methods = tunable()
    done, total = 0, sum(method.trials for method in methods.values())
    tuned, searching = {}, portion(tick, 0.1, 1)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for name, method in methods.items():
        make = method.maker(paper)
        sampler = optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=4)
        search = optuna.create_study(sampler=sampler)
        # The usual settings go first, so that a search yields only to something better.
        usual = make().get_params()
        search.enqueue_trial({parameter: usual[parameter] for parameter in method.space})
        for _ in range(method.trials):
            trial, step = (
                search.ask(method.space),
                portion(searching, done / total, (done + 1) / total),
            )
            predicted = estimates(make(**trial.params), earlier, later, settings.batch_rows, step)
            search.tell(trial, mae(later.y, predicted))
            done += 1
        tuned[name] = search.best_params
    return tuned
