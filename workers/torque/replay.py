"""The one loop that owns time order: a model is asked about a batch before it is told."""

from collections.abc import Iterator

import numpy as np

from projects.columns import Floats
from workers.torque.data.rows import Rows
from workers.torque.estimator import Estimator, Tick, quiet


def batches(
    model: Estimator, rows: Rows, batch_rows: int, tick: Tick = quiet
) -> Iterator[tuple[Rows, Floats]]:
    """Each batch with its estimates, which the model gave before it learnt the batch's torque."""
    for start in range(0, len(rows), batch_rows):
        tick(start / len(rows))
        batch = rows[start : start + batch_rows]
        yield batch, np.maximum(model.step(batch.X, batch.y, batch.time), 0)


def replay(model: Estimator, rows: Rows, batch_rows: int, tick: Tick = quiet) -> Floats:
    """A fitted model's estimate of every row. The model ends up having seen them all."""
    return np.concatenate([predicted for _, predicted in batches(model, rows, batch_rows, tick)])


def holdout_errors(model: Estimator, history: Rows, held: int, batch_rows: int) -> Floats:
    """Fits it to all but the last `held` rows, and returns its errors on those."""
    model.fit(history.X[:-held], history.y[:-held])
    return history.y[-held:] - replay(model, history[-held:], batch_rows)
