"""Cuts lines of text into cells, and rewrites those that a strict CSV parser would misread."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from projects.columns import Mask
from projects.reading.files.grid import Cell, Layout, Lines, Row, filled_width

SEPARATORS = "\t;|,"

_UNSPLIT = re.compile(r"\d\s*[;\t|]\s*-?\d")
_SEP_LINE = re.compile(r'"?sep=([\t;|, ])"?$', re.IGNORECASE)
_LINES_A_ROW = 400


def find_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells.

    `csv.Sniffer` and CleverCSV misjudge short tables that have a title or decimal commas.
    """
    if lines and (declared := _SEP_LINE.match(lines[0].rstrip("\n"))):
        return declared[1]
    some = lines[:80]

    def agreement(separator: str) -> int:
        if not any(separator in line for line in some):
            return 0
        rows = [
            row.cells for row in rows_of(some, separator) if len(row.cells) > 1 and any(row.cells)
        ]
        if separator == "," and len(present) > 1:
            rows = [row for row in rows if not any(_UNSPLIT.search(str(cell)) for cell in row)]
        return max(Counter(map(len, rows)).values(), default=0)

    present = [mark for mark in SEPARATORS if any(mark in line for line in some)]
    if len(present) == 1 and present[0] in some[len(some) // 2]:
        return present[0]
    best = max(SEPARATORS, key=agreement)
    return " " if agreement(" ") > max(2 * agreement(best), len(some) * 0.8) else best


def rows_of(lines: list[str], separator: str) -> Iterator[Row]:
    """Each row with the line that it starts on."""
    at = 0
    while at < len(lines):
        cells, taken = _cells(lines, at, separator)
        yield Row(at + 1, cells)
        at += taken


def _cells(lines: list[str], at: int, separator: str) -> tuple[list[Cell], int]:
    """The cells of the row that starts at this line, and how many lines it takes."""
    line = lines[at].lstrip("\ufeff")
    cells, taken = line.split(separator if separator != " " else None), 1
    if '"' in line:
        cells, taken = _quoted([line, *lines[at + 1 : at + _LINES_A_ROW]], separator)
    return [cell.strip() or None for cell in cells], taken


def _quoted(lines: list[str], separator: str) -> tuple[list[str], int]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return lines[0].split(separator), 1
    # A quote that is never closed must not swallow the rows below it.
    if any("\n" in cell and cell.count(separator) > len(cells) for cell in cells) or (
        reader.line_num > 1 and "".join(lines[: reader.line_num]).count('"') % 2
    ):
        return lines[0].split(separator), 1
    return cells, reader.line_num


def as_strict_csv(
    chunk: bytes, first: int, separator: str, layout: Layout
) -> tuple[bytes, Lines, list[Row]]:
    """Whole lines as strict CSV of one width, the line of each row, and the rows left out."""
    irregular = _irregular(chunk, separator, layout)
    numbers = first + np.arange(len(irregular))
    if not irregular.any():
        return chunk, numbers, []
    lines, ragged = io.StringIO(chunk.decode()).readlines(), []
    for at in np.flatnonzero(irregular).tolist():
        cells, taken = _cells(lines, at, separator)
        lines[at : at + taken] = [""] * taken
        if not (filled := filled_width(cells)):
            continue
        # A spare cell at the end may be what a stray separator pushed along.
        if len(cells) < layout.least or filled > len(layout.headers):
            ragged.append(Row(first + at, cells))
        else:
            written = ['"' + str(c).replace('"', '""') + '"' if c else "" for c in cells[:filled]]
            lines[at] = separator.join(written) + separator * (layout.full - filled) + "\n"
    return "".join(lines).encode(), numbers[[bool(line) for line in lines]], ragged


def _irregular(chunk: bytes, separator: str, layout: Layout) -> Mask:
    """For each line: whether it is anything but one row of the full width, quoted by RFC 4180."""
    data = np.frombuffer(chunk, np.uint8)
    breaks, cuts = data == ord("\n"), data == ord(separator)
    ends = np.flatnonzero(breaks)
    starts = np.r_[0, ends[:-1] + 1]
    irregular = (starts == ends) | (separator == " ")
    # Polars would take this for the start of a zlib stream.
    irregular[0] |= chunk.startswith(b"x")
    if b'"' in chunk:
        quotes = data == ord('"')
        unclosed = np.logical_xor.reduceat(quotes, starts)
        quotes[ends[unclosed]] = True
        inside, edges = np.logical_xor.accumulate(quotes), quotes | cuts | breaks
        misplaced = quotes & (inside & ~np.roll(edges, 1) | ~inside & ~np.roll(edges, -1))
        irregular |= unclosed | np.logical_or.reduceat(misplaced, starts)
        cuts &= ~inside
    for spare in range(layout.full - len(layout.headers)):
        irregular |= ~cuts.take(ends - 1 - spare, mode="clip")
    # Counting in bytes is much faster, and is exact where the total shows that none can overflow.
    adds_up = (wanted := layout.full - 1) < 256 and np.count_nonzero(cuts) == wanted * len(starts)
    if adds_up and (np.add.reduceat(cuts.view(np.uint8), starts, dtype=np.uint8) == wanted).all():
        return np.asarray(irregular)
    return np.asarray(irregular | (np.add.reduceat(cuts, starts, dtype=np.int32) != wanted))
