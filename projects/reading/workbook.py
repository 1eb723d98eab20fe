"""Sheets of Excel and OpenDocument workbooks."""

import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from projects.reading.grid import HEAD_ROWS, Block, Cell, Layout, Row, blocks_of, filled_width
from projects.reading.limits import check_width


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


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(days=1)
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    return str(value).strip() or None
