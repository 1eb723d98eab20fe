"""One table of a log, with its mapping settled, streamed as batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from projects.reading.batches import Batch, Converter
from projects.reading.files.grid import Block, texts
from projects.reading.files.upload import Source, reading
from projects.reading.headers.mapping import VITAL, Column
from projects.reading.headers.plausibility import Evidence
from projects.reading.headers.stored_names import own_name
from projects.reading.options import ColumnMap, Options
from projects.reading.values.cells import is_numeric

# A column of text is taken for one of numbers once a block holds this many, or more than half.
_MANY_NUMBERS = 20


@dataclass
class Plan:
    """What the tables of an upload share when their headers are the same."""

    columns: list[Column]
    evidence: Evidence
    mapping: ColumnMap


class Table:
    """``mapping``, ``notes`` and ``learnt`` can grow until the last batch has been read."""

    def __init__(
        self, source: Source, member: str | None, plan: Plan, converter: Converter, options: Options
    ) -> None:
        self.name, self.mapping = source.grid.name, plan.mapping
        self.notes: list[str] = []
        self.read, self.rows = False, 0
        self.first_rejected: tuple[int, str] | None = None
        self._source, self._member, self._plan = source, member, plan
        self._converter, self._options = converter, options

    @property
    def learnt(self) -> dict[str, Any]:
        return self._converter.learnt

    def batches(self) -> Iterator[Batch]:
        source, converter, columns = self._source, self._converter, self._plan.columns
        numeric = {column.index for column in columns if is_numeric(column)}
        # Over a whole zip, one member in another unit would pass for a few spikes.
        own = Evidence(columns, self._options)
        with reading(self._member):
            for block in source.blocks(numeric, converter.numbers.mark):
                self._keep_late_numbers(block)
                batch, measured = converter.convert(block)
                own.add(measured.values, measured.words(block))
                batch.done = min(1.0, source.before + source.share * block.done)
                self.rows += len(batch.lines)
                self.first_rejected = self.first_rejected or next(iter(batch.rejected), None)
                if len(batch.lines) or batch.rejected:
                    yield batch
            own.judge(may_yield=False, kinds=VITAL)
        self._plan.evidence.include(own)
        self.read = True

    def _keep_late_numbers(self, block: Block) -> None:
        """A sensor that says "off" all through the head of a file is still a sensor."""
        columns = self._plan.columns
        for column in (column for column in columns if column.text):
            if holds_numbers(block, column):
                column.text = False
                column.name = own_name(column.header, {c.name for c in columns if c.name})
                self.mapping[column.header] = column.entry()
                self.notes.append(f"“{column.header}” is kept after all, as it turns to numbers.")


def holds_numbers(block: Block, column: Column) -> bool:
    cells = texts(block.cells[column.index]).drop_nulls()
    numbers = int(np.sum(cells.str.contains(r"^[-+]?[0-9]+([.,][0-9]+)?$").to_numpy()))
    return numbers >= _MANY_NUMBERS or 2 * numbers > len(cells)
