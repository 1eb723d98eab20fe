"""Sheets of Excel and OpenDocument workbooks."""

import datetime as dt
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from projects.errors import Refusal
from projects.reading.grid import HEAD_ROWS, Block, Cell, Layout, Row, blocks_of, filled_width
from projects.reading.limits import MAX_COLUMNS, check_width

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_LARGE_SHEET = 5_000_000


class SheetGrid:
    separator: str | None = None

    def __init__(self, sheet: CalamineSheet) -> None:
        check_width(sheet.width)
        self.name, self._sheet = sheet.name, sheet
        self.head = list(islice((r for r in self._rows() if filled_width(r.cells)), HEAD_ROWS))

    def _rows(self) -> Iterator[Row]:
        if self._sheet.height:
            rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
            for line, cells in enumerate(rows, 1):
                yield Row(line, [cell if type(cell) is float else _cell(cell) for cell in cells])

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        # No separator can slip in a sheet, so whatever stands beside the table is only a remark.
        rows = (
            Row(line, cells[: len(layout.headers)])
            for line, cells in self._rows()
            if line >= layout.sample[0].line
        )
        last = self._sheet.total_height + 1
        for block in blocks_of(rows, layout):
            block.done = min(1.0, block.lines.max(initial=0) / last)
            yield block


def sheets(stream: IO[bytes], wanted: str | None) -> Iterator[SheetGrid]:
    """The wanted sheet if the workbook has it, or else every visible one."""
    with CalamineWorkbook.from_filelike(stream) as book:
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in [wanted] if wanted and wanted in book.sheet_names else visible:
            yield SheetGrid(book.get_sheet_by_name(name, load_merged_cells=False))


def check_sheet(pieces: Iterator[bytes]) -> None:
    """Reads a part of an xlsx file to its end.

    Calamine makes room for every cell up to the last, so one stray cell can cost gigabytes.
    """
    start = next(pieces, b"")
    claimed = _DIMENSION.search(start)
    width, height = (_column(claimed[1]), int(claimed[2])) if claimed else (0, 0)
    suspect = width > MAX_COLUMNS or width * height > _LARGE_SHEET
    # The claim also covers cells that are only formatted, so it is no ground for refusing.
    width = height = filled = 0
    for piece in chain([start], pieces):
        if suspect and (cells := _FILLED_CELL.findall(piece)):
            width = max(width, *map(_column, {letters for letters, _ in cells}))
            height, filled = max(height, int(cells[-1][1])), filled + len(cells)
            check_width(width)
    if width * height > max(_LARGE_SHEET, 20 * filled):
        raise Refusal(
            f"A sheet is nearly empty, yet reaches to column {width:,} and row {height:,}. "
            "Delete the stray cells outside the table."
        )


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(days=1)
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    return str(value).replace("\0", "").strip() or None
