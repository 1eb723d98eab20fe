"""Sheets of Excel and OpenDocument workbooks."""

import datetime as dt
import io
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from types import NoneType
from typing import IO, Any

import numpy as np
import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from projects.reading.files import xlsx
from projects.reading.files.grid import HEAD_ROWS, Block, Cell, Cells, Layout, Row, filled_width
from projects.reading.files.packed import ZIP, Opener
from projects.reading.limits import BATCH_CELLS, check_width

# Cells held as Python objects take several times the room of parsed ones.
_BLOCK_CELLS = BATCH_CELLS // 6


class SheetGrid:
    """``first`` is the sheet as the workbook's first slice has it."""

    separator = ""

    def __init__(self, first: CalamineSheet, opener: Opener) -> None:
        check_width(first.width)
        self.name, self._first, self._open = first.name, first, opener
        rows = (Row(line, list(map(_cell, cells))) for line, cells in self._rows(first, 0))
        self.head = list(islice((row for row in rows if filled_width(row.cells)), HEAD_ROWS))

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        width, line = len(layout.headers), 0
        for sheet, share in chain([(self._first, 0.0)], self._later()):
            rows = (row for row in self._rows(sheet, line) if row[0] >= layout.sample[0].line)
            while some := list(islice(rows, max(1, _BLOCK_CELLS // width))):
                lines, cells = zip(*some, strict=True)
                # No separator can slip in a sheet, so what stands beside the table is a remark.
                columns = chain(zip(*cells, strict=True), [(None,) * len(lines)] * width)
                line = lines[-1]
                yield Block(list(map(_column, islice(columns, width))), np.array(lines), [], share)

    def _later(self) -> Iterator[tuple[CalamineSheet, float]]:
        with self._open() as stream:
            for book, share in _books(stream, first=1):
                yield _sheet(book, self._first.name), share

    def _rows(self, sheet: CalamineSheet, after: int) -> Iterator[tuple[int, list[Any]]]:
        """With their lines, and in the columns of the first slice."""
        if sheet.start and self._first.start:
            top, shift = sheet.start[0], sheet.start[1] - self._first.start[1]
            rows = islice(sheet.iter_rows(preserve_errors=True, empty_as_none=True), top, None)
            # Some programs do not number their rows, so that each slice starts at the first.
            for line, cells in enumerate(rows, max(top, after) + 1):
                yield line, [None] * shift + cells[max(-shift, 0) :]


def sheets(opener: Opener, wanted: str | None) -> Iterator[SheetGrid]:
    """The wanted sheet if the workbook has it, or else every visible one."""
    with opener() as stream:
        book, _ = next(_books(stream))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in [wanted] if wanted and wanted in book.sheet_names else visible:
            yield SheetGrid(_sheet(book, name), opener)


def _books(stream: IO[bytes], first: int = 0) -> Iterator[tuple[CalamineWorkbook, float]]:
    """The workbook a slice at a time, each with the share of the file that is read by then."""
    zipped, size = stream.read(len(ZIP)) == ZIP, stream.seek(0, io.SEEK_END)
    for part in islice(xlsx.slices(stream) if zipped else [stream], first, None):
        part.seek(0)
        yield CalamineWorkbook.from_filelike(part), stream.tell() / size


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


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
