"""A source's model at work on another tunnel's columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats
from workers.ml.packing import storable
from workers.torque.data.rows import Rows
from workers.torque.ensemble.losses import Losses
from workers.torque.ensemble.model import Ensemble
from workers.torque.estimator import Estimator
from workers.torque.transfer.alignment import Alignment
from workers.torque.transfer.whole import WholeModel
from workers.torque.trls_svr.model import TrlsSvr

# The source's record of its members' errors counts as this many rows of the new tunnel.
_RECORD_ROWS = 20.0


@storable("Carried")
@dataclass(eq=False, kw_only=True)
class Carried(Estimator):
    """It needs no fitting. Its state is None until it has seen a row with its torque."""

    model: Ensemble | TrlsSvr
    alignment: Alignment
    places: NDArray[np.intp]  # of the shared columns, among the inputs that it is given
    # Only the first rows need it, so a model that has seen them is stored without.
    whole: WholeModel | None

    def predict(self, X: Floats, time: Floats | None = None) -> Floats:
        rows = self._aligned(X, np.ones(len(X)), time)
        if self.state_ is not None:
            predicted = self.model.at(self.state_).predict(rows.X, rows.time)
        else:
            assert self.whole is not None
            predicted = self.whole.first_estimate(rows)
        return predicted / self.alignment.torque_factor

    def partial_fit(self, X: Floats, y: Floats, time: Floats | None = None) -> Self:
        self.step(X, y, time)
        return self

    def step(self, X: Floats, y: Floats, time: Floats | None = None) -> Floats:
        rows = self._aligned(X, y, time)
        if self.state_ is None:
            predicted, self.state_ = self.predict(X, time), self._start(rows)
            return predicted
        model = self.model.at(self.state_)
        predicted, self.state_ = model.step(rows.X, rows.y, rows.time), model.state_
        return predicted / self.alignment.torque_factor

    def describe(self) -> dict[str, Any]:
        return self.model.describe()

    def among(self, inputs: list[str]) -> Self:
        """The same, for rows with these inputs."""
        places = [inputs.index(name) for name in self.alignment.shared]
        whole = self.whole if self.state_ is None else None
        return replace(self, places=np.array(places, np.intp), whole=whole)

    def _aligned(self, X: Floats, y: Floats, time: Floats | None) -> Rows:
        return self.alignment.rows(Rows.of(X, y, time).only(self.places))

    def _start(self, first: Rows) -> Any:
        if isinstance(self.model, TrlsSvr):
            return self.model.start(first.X, first.y)
        assert self.whole is not None
        record = Losses(self.whole.usual_errors * _RECORD_ROWS, _RECORD_ROWS)
        return self.model.start(first, self.whole.error_size, record)
