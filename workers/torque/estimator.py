"""What every torque model can do, and the simplest one."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from projects.progress import Progress

# Told the fraction done (0-1). It may raise to cancel the work.
type Tick = Callable[[float], None]


def quiet(fraction: float) -> None:
    """The tick of a caller that wants no news."""


def portion(tick: Tick, start: float, end: float) -> Tick:
    """The tick for a step that fills this part of the whole."""
    return lambda fraction: tick(start + fraction * (end - start))


def stage(progress: Progress, start: float, end: float, message: str) -> Tick:
    return portion(lambda fraction: progress(fraction, message), start, end)


def batch_starts(rows: int, batch_rows: int) -> NDArray[np.intp]:
    """For each row, the first row of its batch."""
    return np.arange(rows) // batch_rows * batch_rows


# The value of a field until fitting fills it in. By scikit-learn's custom its name ends in `_`.
UNFITTED: Any = None


@dataclass(eq=False, kw_only=True)
class Estimator:
    """A model of torque along a drive, in scikit-learn's manner.

    Rows always arrive in drive order. `X` is (rows, inputs) with no NaN, `y` is torque, and
    `time` is in seconds, NaN or None where the log has none.

    All that `partial_fit` changes lives in `state_`, which is replaced and never altered in
    place, so a shallow copy is an independent model. scikit-learn's base class is not used
    because web processes load these models, and importing it takes over a second.
    """

    state_: Any = UNFITTED

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        """Learn from the history, and be ready for the row after it."""
        raise NotImplementedError

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        """Torque of the rows that follow the last known one. No row's estimate uses a later row."""
        raise NotImplementedError

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        """Take in the next rows, now that their torque is known."""
        raise NotImplementedError

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        """`predict`, then `partial_fit`. A model may override this to do shared work once."""
        predicted = self.predict(X, time)
        self.partial_fit(X, y, time)
        return predicted

    def step_batches(self, X: Floats, y: Floats, time: Floats, batch_rows: int) -> Floats:
        """`step` for each batch in turn. A model may override this to work on all at once."""
        cuts = (slice(start, start + batch_rows) for start in range(0, len(y), batch_rows))
        return np.concatenate([self.step(X[cut], y[cut], time[cut]) for cut in cuts])

    def at(self, state: Any) -> Self:
        """A copy in this state. It shares the fitted part, so requests can each have their own."""
        return dataclasses.replace(self, state_=state)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = (field.name for field in dataclasses.fields(self))
        return {name: getattr(self, name) for name in names if not name.endswith("_")}

    def describe(self) -> dict[str, Any]:
        """The parameters as fitted, for a run's report."""
        return self.get_params()


@dataclass(eq=False, kw_only=True)
class LastValue(Estimator):
    """Repeat the last known torque."""

    def fit(self, X: Floats, y: Floats, time: Floats | None = None, tick: Tick = quiet) -> Self:
        return self.partial_fit(X, y)

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        return np.full(len(X), self.state_)

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.state_ = float(y[-1])
        return self
