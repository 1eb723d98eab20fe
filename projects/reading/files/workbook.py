"""Sheets of Excel and OpenDocument workbooks."""

import datetime as dt
import io
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineSheet, CellError, SheetVisibleEnum, load_workbook

from projects.errors import Refusal
from projects.reading.files.failures import is_panic
from projects.reading.files.grid import HEAD_ROWS, Block, Cell, Cells, Layout, Row, filled_width
from projects.reading.limits import BATCH_CELLS, check_width

# Cells held as Python objects take several times the room of parsed ones.
_BLOCK_CELLS = BATCH_CELLS // 6


class SheetGrid:
    separator = ""

    def __init__(self, sheet: CalamineSheet) -> None:
        check_width(sheet.width)
        self.name, self._sheet = sheet.name, sheet
        rows = (Row(line, list(map(_cell, cells))) for line, cells in self._rows())
        self.head = list(islice((row for row in rows if filled_width(row.cells)), HEAD_ROWS))

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        width = len(layout.headers)
        rows = islice(self._rows(), layout.sample[0].line - 1, None)
        while some := list(islice(rows, max(1, _BLOCK_CELLS // self._sheet.width))):
            lines, cells = zip(*some, strict=True)
            # No separator can slip in a sheet, so what stands beside the table is a remark.
            columns = list(map(_column, islice(zip(*cells, strict=True), width)))
            yield Block(columns, np.array(lines), [], lines[-1] / (self._sheet.total_height + 1))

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
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    for name in [wanted] if wanted and wanted in book.sheet_names else visible:
        yield SheetGrid(book.get_sheet_by_name(name, load_merged_cells=False))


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
