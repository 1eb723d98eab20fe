"""The one loop that owns time order: a model is asked about a batch before it is told."""

from collections.abc import Iterator

import numpy as np

from projects.columns import Floats
from workers.torque.data.rows import Rows
from workers.torque.estimator import Estimator, Tick, quiet

# So many rows go to a model at a time, which bounds its memory and the wait for a cancel.
_ROWS_AT_ONCE = 500


def stretches(rows: Rows, batch_rows: int, tick: Tick = quiet) -> Iterator[Rows]:
    """The rows, some whole batches at a time."""
    size = max(_ROWS_AT_ONCE // batch_rows, 1) * batch_rows
    for start in range(0, len(rows), size):
        tick(start / len(rows))
        yield rows[start : start + size]


def replay(model: Estimator, rows: Rows, batch_rows: int, tick: Tick = quiet) -> Floats:
    """A fitted model's estimate of every row, given before it learnt that batch's torque.

    The model ends up having seen them all.
    """
    parts = [
        model.step_batches(s.X, s.y, s.time, batch_rows) for s in stretches(rows, batch_rows, tick)
    ]
    return np.maximum(np.concatenate(parts), 0)


def holdout_errors(model: Estimator, history: Rows, held: int, batch_rows: int) -> Floats:
    """Fits it to all but the last `held` rows, and returns its errors on those."""
    model.fit(history.X[:-held], history.y[:-held])
    return history.y[-held:] - replay(model, history[-held:], batch_rows)
