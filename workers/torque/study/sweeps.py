"""How much TRLS-SVR's error depends on m_t, η and λ (the paper's section 4, with its values)."""

from collections.abc import Sequence

import numpy as np

from workers.torque.estimator import Tick, portion
from workers.torque.scores import score
from workers.torque.study.report import Sweep
from workers.torque.study.sections import Split
from workers.torque.study.tuning import estimates
from workers.torque.study.variants import variant
from workers.torque.trls_svr.model import TrlsSvr

SWEPT: dict[str, Sequence[float]] = {
    "fresh_rows": (10, 20, 50, 100, 200, 300, 400),
    "eta": (1e-3, 0.01, 0.1, 1, 10, 100, 200, 500, 1000, 2000),
    "lam": (1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100, 1000),
}


def sweep(
    parameter: str, splits: list[Split], papers: list[TrlsSvr], last_value_mae: float, tick: Tick
) -> Sweep:
    """`papers` holds, for each section, the paper's model as fitted to its history."""
    values = SWEPT[parameter]
    if parameter == "fresh_rows":
        values = [rows for rows in values if rows <= len(splits[0].history)]
    errors = np.empty((len(values), len(splits), 2))
    fits = len(values) * len(splits)
    for done, (place, section) in enumerate(np.ndindex(len(values), len(splits))):
        split, paper = splits[section], papers[section]
        model = variant(paper, **{parameter: values[place]})
        step = portion(tick, done / fits, (done + 1) / fits)
        predicted = estimates(model, split.history, split.test, paper.batch_rows, step)
        scores = score("trls-svr", split.test.y, predicted)
        errors[place, section] = scores["mae"], scores["rmse"]
    mae, rmse = errors.mean(axis=1).T.tolist()
    return Sweep(
        parameter=parameter,
        values=list(values),
        mae=mae,
        rmse=rmse,
        last_value_mae=last_value_mae,
    )
