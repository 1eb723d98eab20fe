"""A zipped workbook as several small ones, each with the next rows of every sheet.

Calamine holds a sheet whole, at about 70 bytes a cell, and Excel allows a million rows.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import zip_longest
from typing import IO

from projects.errors import Refusal
from projects.reading.files.packed import open_member
from projects.reading.limits import check_width

SLICE_BYTES = 8 * 1024**2

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_ROWS_BEGIN = re.compile(rb"<(\w+:|)sheetData>")
_ROW = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d{1,9})"')
_LAST_COLUMN = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_MANY_CELLS = 5_000_000


def slices(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Only the sheets of xlsx are cut. Any other zipped format comes as one slice."""
    with zipfile.ZipFile(stream) as book:
        sheets = [entry for entry in book.infolist() if _SHEET.fullmatch(entry.filename)]
        shared = io.BytesIO()
        with zipfile.ZipFile(shared, "w") as packed:
            for entry in book.infolist():
                if entry not in sheets and "/media/" not in entry.filename:
                    with open_member(book, entry) as part:
                        packed.writestr(entry.filename, part.read(entry.file_size))
        # The table of strings is parsed again with each slice, and must not outweigh it.
        size = max(SLICE_BYTES, 2 * shared.tell())
        parts = zip_longest(*(_documents(book, entry, size) for entry in sheets), fillvalue=b"")
        for documents in parts if sheets else [()]:
            whole = io.BytesIO(shared.getvalue())
            with zipfile.ZipFile(whole, "a") as packed:
                for entry, document in zip(sheets, documents, strict=True):
                    packed.writestr(
                        entry.filename, document or b"<worksheet><sheetData/></worksheet>"
                    )
            yield whole


def _documents(book: zipfile.ZipFile, entry: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
    """A sheet's XML, cut between rows into documents of about this size."""
    with open_member(book, entry) as part:
        rows = part.read(size)
        if not (begin := _ROWS_BEGIN.search(rows)):
            yield rows + part.read(entry.file_size)
            return
        top, rows, prefix = rows[: begin.end()], rows[begin.end() :], begin[1]
        row_end, bottom = b"</%brow>" % prefix, b"</%bsheetData></%bworksheet>" % (prefix, prefix)
        while more := part.read(size):
            whole, found, rows = rows.rpartition(row_end)
            if found:
                yield _checked(top, whole + found) + bottom
            rows += more
        yield _checked(top, rows)


def _checked(top: bytes, rows: bytes) -> bytes:
    """Calamine makes room for every cell up to the last, so one stray cell can cost gigabytes."""
    claimed, lines = _LAST_COLUMN.search(top), _ROW.findall(rows)
    # The claim also covers cells that are only formatted, so it is no ground for refusing.
    suspect = claimed and lines and _area(_column(claimed[1]), lines[0], lines[-1]) > _MANY_CELLS
    if suspect and (cells := _FILLED_CELL.findall(rows)):
        width, first, last = max(map(_column, {c for c, _ in cells})), cells[0][1], cells[-1][1]
        check_width(width)
        if _area(width, first, last) > max(_MANY_CELLS, 20 * len(cells)):
            raise Refusal(
                f"A sheet is nearly empty, yet reaches to column {width:,} and row {int(last):,}. "
                "Delete the stray cells outside the table."
            )
    return top + rows


def _area(width: int, first_row: bytes, last_row: bytes) -> int:
    return width * (int(last_row) - int(first_row) + 1)


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
