"""One table of a log, with its mapping settled, streamed as batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from projects.reading.batches import Batch, Converter, learnt
from projects.reading.files.grid import Block, texts
from projects.reading.files.upload import Source, reading
from projects.reading.headers.column import VITAL, Column
from projects.reading.headers.plausibility import Evidence
from projects.reading.headers.stored_names import own_name
from projects.reading.historians import on_change
from projects.reading.options import ColumnMap, Options
from projects.reading.values.cells import Measured, is_numeric
from projects.reading.values.numbers import Numbers
from projects.reading.values.times import Times

# A column of text is taken for one of numbers once a block holds this many, or more than half.
_MANY_NUMBERS = 20


@dataclass
class Plan:
    """What the tables of an upload share when their headers are the same."""

    columns: list[Column]
    evidence: Evidence
    mapping: ColumnMap
    hold: str = "none"


class PlainLines(TypedDict):
    """How to cut further lines of a text file into rows, where each line is a row by itself."""

    encoding: str
    separator: str
    headers: list[str]


class Decisions(TypedDict, total=False):
    """How a table was read, beside its mapping. What its cells leave no choice about is absent."""

    format: str
    sheet: str
    sheets: list[str]
    lines: PlainLines
    date_order: str
    decimal: str
    wall_clock: bool
    first_half: str
    empty_cells: str
    tags: str  # "lines" for a line per tag and time, and "columns" for a time column per tag


@dataclass
class Origin:
    """The table as the file has it: its readers, and what was decided before any row was read."""

    numbers: Numbers
    times: Times
    decisions: Decisions


class Table:
    """``mapping``, ``notes`` and ``learnt`` can grow until the last batch has been read."""

    def __init__(
        self,
        source: Source,
        member: str | None,
        plan: Plan,
        converter: Converter,
        origin: Origin,
        options: Options,
    ) -> None:
        self.name, self.mapping = source.grid.name, plan.mapping
        self.notes: list[str] = []
        self.read, self.rows = False, 0
        self.first_rejected: tuple[int, str] | None = None
        self._source, self._member, self._plan = source, member, plan
        self._converter, self._origin, self._options = converter, origin, options

    @property
    def learnt(self) -> dict[str, Any]:
        return learnt(self._origin.numbers, self._origin.times)

    @property
    def decisions(self) -> Decisions:
        origin, found = self._origin, self._origin.decisions.copy()
        if order := origin.times.order.order:
            found["date_order"] = order
        if mark := origin.numbers.settled:
            found["decimal"] = mark
        found["wall_clock"] = origin.times.zone.used
        return found

    def batches(self) -> Iterator[Batch]:
        # Over a whole zip, one member in another unit would pass for a few spikes.
        own = Evidence(self._plan.columns, self._options)
        hold = "none" if "tags" in self._origin.decisions else self._origin.decisions["empty_cells"]
        with reading(self._member):
            for batch in on_change.filled(self._converted(own, hold), self._plan.columns, hold):
                self.rows += len(batch.lines)
                self.first_rejected = self.first_rejected or next(iter(batch.rejected), None)
                self._note_open_end(batch)
                if len(batch.lines) or batch.rejected:
                    yield batch
            own.judge(may_yield=False, kinds=VITAL)
        self._plan.evidence.include(own)
        self.read = True

    def _converted(self, evidence: Evidence, hold: str) -> Iterator[tuple[Batch, Measured]]:
        source, converter = self._source, self._converter
        numeric = {column.index for column in self._plan.columns if is_numeric(column)}
        blank = hold != "none" and on_change.blank_of(source.layout)
        for block in source.blocks(numeric, converter.numbers.mark):
            if blank:
                on_change.empty_blanks(block, blank, numeric)
            self._keep_late_numbers(block)
            batch, measured = converter.convert(block)
            evidence.add(measured.values, measured.words(block))
            batch.done = min(1.0, source.before + source.share * block.done)
            yield batch, measured

    def _note_open_end(self, batch: Batch) -> None:
        if not (end := batch.open_end):
            return
        value, before = end["row"][end["column"]], batch.columns[end["column"]][-6:-1]
        if len(before) and (5 * abs(value) < np.abs(before)).all():
            self.notes.append(
                f"The last line has no ending, and its {end['column']} of {value:g} may be cut "
                "short. Sending the finished file puts it right."
            )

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
