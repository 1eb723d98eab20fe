"""A log's boring rows, split into those that a model learns from and those that come after."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns
from projects.errors import Refusal
from workers.torque.data.inputs import SELECTION_ROWS, choose_inputs
from workers.torque.data.rows import Rows, prepare, readings, usable, working_gauges
from workers.torque.report import LeftOut


def boring_places(columns: Columns) -> NDArray[np.intp]:
    if "torque" not in columns:
        raise Refusal("This tunnel has no torque column. Map one to torque and upload it again.")
    return np.flatnonzero(usable(columns, working_gauges(columns)))


@dataclass(frozen=True)
class Dataset:
    inputs: list[str]
    kinds: list[str]  # of the inputs
    left_out: list[LeftOut]
    rows: Rows
    known: int  # how many of them are history

    @classmethod
    def of(
        cls,
        columns: Columns,
        kinds: dict[str, str],
        places: NDArray[np.intp],
        known: int,
        wanted: list[str] | None = None,
    ) -> Self:
        """The rows at these places. Inputs are chosen on the first `known` of them alone."""
        past = {name: readings(columns, name)[places[:known][-SELECTION_ROWS:]] for name in columns}
        inputs, left_out = choose_inputs(past, kinds, wanted)
        chosen = np.zeros(len(columns["torque"]), bool)
        chosen[places] = True
        rows = prepare(columns, chosen, inputs, np.array([np.nanmedian(past[n]) for n in inputs]))
        return cls(inputs, [kinds.get(name, name) for name in inputs], left_out, rows, known)

    def split(self) -> tuple[Rows, Rows]:
        """The history that every method is fitted to, and the later rows as they were logged."""
        return self.rows[: self.known].without_false_readings(), self.rows[self.known :]
