"""Sheets of Excel and OpenDocument workbooks."""

import datetime as dt
import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineSheet, CellError, SheetVisibleEnum, load_workbook

from projects.errors import Refusal
from projects.reading.files.failures import is_panic
from projects.reading.files.grid import HEAD_ROWS, Block, Cell, Cells, Layout, Row, filled_width
from projects.reading.files.packed import ZIP
from projects.reading.files.xlsx_parts import XlsxParts
from projects.reading.limits import BATCH_CELLS, check_width

# Cells held as Python objects take several times the room of parsed ones.
_BLOCK_CELLS = BATCH_CELLS // 6


class SheetGrid:
    separator = ""
    # The names of the workbook's visible sheets.
    among: list[str]

    def __init__(self, sheet: CalamineSheet, merged: bool, parts: XlsxParts | None) -> None:
        check_width(sheet.width)
        self.name, self._sheet, self._parts = sheet.name, sheet, parts
        self._left = sheet.start[1] if sheet.start else 0
        # The last line and the column of each range that is merged downwards, by its first line.
        self._merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merged else ():
            if bottom > top and 0 <= left - self._left < sheet.width:
                self._merged[top + 1].append((bottom + 1, left - self._left))
        self.head = self._head(self._rows())

    @staticmethod
    def _head(rows: Iterator[tuple[int, list[Any]]]) -> list[Row]:
        read = (Row(line, list(map(_cell, cells))) for line, cells in rows)
        return list(islice((row for row in read if filled_width(row.cells)), HEAD_ROWS))

    def completed(self, layout: Layout) -> Layout:
        """The layout with what only the workbook can tell."""
        if self._merged:
            layout = replace(layout, sample=self._head(self._data(layout)))
        if not self._parts:
            return layout
        idle = [n for n in range(len(layout.headers)) if not any(layout.column(n))]
        formulas = (
            self._parts.uncalculated(self.name, layout.sample[-1].line) if idle else Counter()
        )
        uncalculated = (n for n in idle if 2 * formulas[n + self._left] > len(layout.sample))
        return replace(layout, day_zero=self._parts.day_zero, uncalculated=frozenset(uncalculated))

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        width, rows = len(layout.headers), self._data(layout)
        while some := list(islice(rows, max(1, _BLOCK_CELLS // self._sheet.width))):
            lines, cells = zip(*some, strict=True)
            # No separator can slip in a sheet, so what stands beside the table is a remark.
            columns = list(map(_column, islice(zip(*cells, strict=True), width)))
            yield Block(columns, np.array(lines), [], lines[-1] / (self._sheet.total_height + 1))

    def _data(self, layout: Layout) -> Iterator[tuple[int, list[Any]]]:
        """The rows below the header, with a merged cell's value in each row that it covers."""
        covering: dict[int, tuple[int, Any]] = {}
        for line, cells in islice(self._rows(), layout.sample[0].line - 1, None):
            for last, index in self._merged.get(line, ()):
                covering[index] = last, cells[index]
            for index, (last, value) in covering.items():
                if line <= last:
                    cells[index] = value
            yield line, cells

    def _rows(self) -> Iterator[tuple[int, list[Any]]]:
        line = 0
        try:
            rows = self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)
            for line, cells in enumerate(rows if self._sheet.start else (), 1):
                yield line, cells
        except BaseException as error:
            # Of all cells, only a date or a duration can fail to become a Python object.
            if is_panic(error) or isinstance(error, OverflowError | ValueError):
                raise Refusal(
                    f"Row {line + 1} of the sheet “{self._sheet.name}” has a date that no calendar "
                    "has, which Excel shows as ####. Correct or empty that cell."
                ) from error
            raise


def sheets(content: bytes, wanted: str | None) -> Iterator[SheetGrid]:
    """The wanted sheet if the workbook has it, or else every visible one."""
    book = load_workbook(io.BytesIO(content))
    packed = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(ZIP) else None
    parts = XlsxParts(packed) if packed else None
    # Calamine knows the merged cells of .xlsx and .xls only.
    merged = not packed or "xl/workbook.xml" in packed.namelist()
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    for name in [wanted] if wanted and wanted in book.sheet_names else visible:
        grid = SheetGrid(book.get_sheet_by_name(name, load_merged_cells=merged), merged, parts)
        grid.among = visible
        yield grid


def _column(values: Sequence[Any]) -> Cells:
    if set(map(type, values)) <= {float, NoneType}:
        return list(values)
    cells = list(map(_cell, values))
    return cells if float in map(type, cells) else pl.Series(cells, dtype=pl.String)


def _cell(value: object) -> Cell:
    if value is None or type(value) is float:
        return value
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(days=1)
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    return str(value).replace("\0", "").strip() or None
