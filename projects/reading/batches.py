"""Turns a block of cells into a batch of rows in channel units."""

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np

from projects.columns import Columns, Floats, Mask
from projects.reading.files.grid import Block, Layout, Lines, Row, listed, text
from projects.reading.headers.column import Column
from projects.reading.options import header_key
from projects.reading.values.cells import (
    Measured,
    class_spellings,
    distinct_texts,
    is_numeric,
    measure,
    repeats_the_top,
)
from projects.reading.values.numbers import Numbers
from projects.reading.values.times import Times

_TOTAL = r"(grand|sub)?totals?|sum|summe|gesamt|合计|总计|小计|合計"
_SUMMARY = re.compile(rf"({_TOTAL}|average|avg|mean|mittel(wert)?|平均值?|(min|max)(imum)?):?")


class OpenEnd(TypedDict):
    """The row with which a file breaks off. Its `column` was multiplied by `factor`."""

    row: dict[str, float]
    column: str
    factor: float


def untimed(written: str) -> str:
    return f"Its time “{written[:40]}” cannot be read." if written else "It has no time."


def learnt(numbers: Numbers, times: Times) -> dict[str, Any]:
    """The answers that the cells have proved or needed so far, which later files may leave open."""
    found = {
        "decimal": numbers.settled,
        "day_first": times.order.day_first,
        "year_first": (times.order.order == "ymd" and times.order.day_first is False) or None,
    }
    return {option: answer for option, answer in found.items() if answer is not None}


@dataclass
class Batch:
    """Rows in file order. ``lines`` has each one's line; ``done`` is the share of the upload."""

    columns: Columns
    lines: Lines
    ground: list[str | None] | None = None
    rejected: list[tuple[int, str]] = field(default_factory=list)
    unreadable: dict[str, int] = field(default_factory=dict)
    done: float = 1.0
    learnt: dict[str, Any] = field(default_factory=dict)
    # Whether times were read on the site's clock, and what they prove of its daylight saving.
    wall_clock: bool = False
    daylight_saving: bool | None = None
    open_end: OpenEnd | None = None


class Converter:
    """Makes the batches of one table."""

    def __init__(
        self, columns: list[Column], layout: Layout, numbers: Numbers, times: Times
    ) -> None:
        self.columns, self.numbers, self.times, self._layout = columns, numbers, times, layout
        self._time = [column for column in columns if column.kind == "time"]
        self._ground = next((c for c in columns if c.kind == "ground_class"), None)

    def convert(self, block: Block) -> tuple[Batch, Measured]:
        numeric = [column for column in self.columns if is_numeric(column)]
        measured = measure(block, numeric, self.numbers)
        columns = {str(column.name): measured.values[column.index] for column in numeric}
        if self._time:
            parts = {column.part: block.cells[column.index] for column in self._time}
            columns = {"time": self.times.read_parts(parts)} | columns
        ground = None
        if self._ground:
            ground = class_spellings(block.cells[self._ground.index], self._ground.header)
        keep, rejected = self._sift(block, measured, columns.get("time"))
        lines, open_end = block.lines, self._open_end(block, columns)
        if not keep.all():
            columns, lines = {name: values[keep] for name, values in columns.items()}, lines[keep]
            measured.values = {column.index: columns[str(column.name)] for column in numeric}
            ground = ground and [label for label, kept in zip(ground, keep, strict=True) if kept]
        measured.failed = {index: rows[keep] for index, rows in measured.spoilt.items()}
        spoilt = {index: int(np.count_nonzero(rows)) for index, rows in measured.failed.items()}
        unreadable = {str(self.columns[index].name): n for index, n in spoilt.items() if n}
        batch = Batch(columns, lines, ground, rejected, unreadable, open_end=open_end)
        batch.learnt = learnt(self.numbers, self.times)
        batch.wall_clock, batch.daylight_saving = self.times.zone.used, self.times.zone.shown
        return batch, measured

    def _open_end(self, block: Block, columns: Columns) -> OpenEnd | None:
        if not block.open_end:
            return None
        at, column = block.open_end[0], self.columns[block.open_end[1]]
        row = {
            name: float(values[at]) for name, values in columns.items() if np.isfinite(values[at])
        }
        if not is_numeric(column) or column.name not in row:
            return None
        return OpenEnd(row=row, column=str(column.name), factor=column.factor)

    def _sift(
        self, block: Block, measured: Measured, time: Floats | None
    ) -> tuple[Mask, list[tuple[int, str]]]:
        """Which rows are data, and the reason for each of the others that is worth reporting."""
        ragged = (row for row in block.ragged if not repeats_the_top(row, self._layout))
        rejected = [*block.rejected, *map(self._layout.miscount, ragged)]
        keep = np.ones(len(block.lines), bool)
        if time is not None and not np.isnan(time).any():
            return keep, rejected
        bare = keep.copy()
        for values in measured.values.values():
            bare &= np.isnan(values)
        written = np.zeros(len(keep), bool)
        for column in self._time:
            written |= np.array([bool(cell) for cell in listed(block.cells[column.index])], bool)
        for spoilt in measured.spoilt.values():
            written |= spoilt
        suspect = np.isnan(time) if time is not None else bare | self._labelled(block, measured)
        keep[suspect & bare & ~written] = False
        places = np.flatnonzero(suspect & keep)
        for place, row in zip(places, block.rows(places), strict=True):
            if repeats_the_top(row, self._layout):
                keep[place] = False
            elif reason := self._reason(row, bool(bare[place])):
                keep[place] = False
                rejected.append((row.line, reason))
        return keep, sorted(rejected)

    def _labelled(self, block: Block, measured: Measured) -> Mask:
        """Rows with numbers that may yet be a header or a total, in a log with no time to tell."""
        rows = np.zeros(len(block.lines), bool)
        rows[-3:] = True
        headers = set(map(header_key, self._layout.headers))
        for index, spoilt in measured.spoilt.items():
            keys = {cell: header_key(cell) for cell in distinct_texts(block.cells[index], spoilt)}
            if found := {c for c, key in keys.items() if key in headers or _SUMMARY.fullmatch(key)}:
                rows |= np.array([cell in found for cell in listed(block.cells[index])])
        return rows

    def _reason(self, row: Row, bare: bool) -> str | None:
        for column, cell in zip(self.columns, row.cells, strict=True):
            key = header_key(cell) if isinstance(cell, str) else ""
            if _SUMMARY.fullmatch(key) and (column.name or re.match(_TOTAL, key)):
                return f"It is a row of totals (“{cell}”)."
        if self._time:
            written = " ".join(text(row.cells[column.index]) for column in self._time).strip()
            return untimed(written)
        return "It holds no numbers." if bare else None
