"""A log's boring rows, split into those that a model learns from and those that come after."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, column
from projects.errors import Refusal
from workers.torque.data.inputs import BARRED_KINDS, HARMLESS, SELECTION_ROWS, choose_inputs
from workers.torque.data.rows import Rows, prepare, readings, usable, working_gauges
from workers.torque.report import LeftOut


def boring_places(columns: Columns) -> NDArray[np.intp]:
    if "torque" not in columns:
        raise Refusal("This tunnel has no torque column. Map one to torque and upload it again.")
    return np.flatnonzero(usable(columns, working_gauges(columns)))


@dataclass(frozen=True)
class Dataset:
    columns: Columns
    column_kinds: dict[str, str]
    places: NDArray[np.intp]  # of the boring rows
    known: int  # how many of them are history
    inputs: list[str]
    left_out: list[LeftOut]
    spare: list[str]  # no inputs, though they do not give torque away
    # Where there is no history, what stands for an input until its first reading.
    defaults: dict[str, float] | None = None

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
        if not known:
            spare = [name for name in wanted or columns if kinds.get(name) not in BARRED_KINDS]
            return cls(columns, kinds, places, known, [], [], spare)
        past = {name: readings(columns, name)[places[:known][-SELECTION_ROWS:]] for name in columns}
        inputs, left_out = choose_inputs(past, kinds, wanted)
        spare = [each["name"] for each in left_out if each["reason"]["code"] in HARMLESS]
        return cls(columns, kinds, places, known, inputs, left_out, spare)

    @property
    def kinds(self) -> list[str]:
        """Of the inputs."""
        return [self.column_kinds.get(name, name) for name in self.inputs]

    @cached_property
    def rows(self) -> Rows:
        return self._rows(self.inputs, self.places)

    def split(self) -> tuple[Rows, Rows]:
        """The history that every method is fitted to, and the later rows as they were logged."""
        return self.rows[: self.known].without_false_readings(), self.rows[self.known :]

    def allowed(self, names: list[str]) -> list[str]:
        """Those that a source's model may read here."""
        return [name for name in names if name in self.inputs or name in self.spare]

    def including(self, names: list[str]) -> Self:
        """With these as further inputs, after its own."""
        left_out = [each for each in self.left_out if each["name"] not in names]
        return replace(self, inputs=list(dict.fromkeys(self.inputs + names)), left_out=left_out)

    def latest(self, names: list[str], rows: int) -> Rows:
        """The end of the history, with these columns as its inputs."""
        return self._rows(names, self.places[: self.known][-rows:]).without_false_readings()

    def _rows(self, names: list[str], places: NDArray[np.intp]) -> Rows:
        past = self.places[: self.known][-SELECTION_ROWS:]
        before = [
            np.nanmedian(readings(self.columns, name)[past])
            if self.known
            else (self.defaults or {}).get(name, 0.0)
            for name in names
        ]
        chosen = np.zeros(len(column(self.columns, "torque")), bool)
        chosen[places] = True
        return prepare(self.columns, chosen, names, np.array(before))
