"""Text files with a separator between cells, streamed in blocks."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import IO

import chardet
import numpy as np
import polars as pl

from projects.errors import Refusal
from projects.reading.grid import HEAD_ROWS, Block, Grid, Layout, Row, blocks_of
from projects.reading.limits import BATCH_CELLS, MAX_LINE, check_width

ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "cp932",
    "cp1252",
]
SEPARATORS = "\t;|,"
HEAD_BYTES = 2 * MAX_LINE
BLOCK_BYTES = 16 * 1024**2

_FEW_ROWS = 8
_UNSPLIT = re.compile(r"\d\s*[;\t|]\s*-?\d")
_SEP_LINE = re.compile(r'"?sep=([\t;|, ])"?$', re.IGNORECASE)


class TextGrid:
    """``like`` is the layout of the file before, which spares most of the head if it fits."""

    def __init__(
        self,
        name: str,
        opener: Callable[[], IO[bytes]],
        progress: Callable[[IO[bytes]], float],
        like: tuple[Grid, Layout] | None = None,
    ) -> None:
        self.name, self._open, self._progress = name, opener, progress
        with opener() as stream:
            start = stream.read(HEAD_BYTES)
        found = chardet.detect(start, include_encodings=ENCODINGS, compat_names=False)
        if not found["encoding"]:
            raise Refusal("This is not a table. Send CSV, TSV or Excel files, or a zip of them.")
        self._encoding = found["encoding"].replace("ascii", "utf-8")
        self._whole = start if len(start) < HEAD_BYTES else None
        decoded = io.TextIOWrapper(io.BytesIO(start), self._encoding, errors="replace")
        lines = [line.lstrip("\0").replace("\0", "\ufffd") for line in islice(decoded, HEAD_ROWS)]
        if self._whole is None and lines and not lines[-1].endswith("\n"):
            check_width(max(map(lines[-1].count, SEPARATORS)) if len(lines) == 1 else 0)
            lines.pop()
        self.head: list[Row] = []
        if like and (separator := like[0].separator):
            above = like[1].above
            self.head = list(islice(_rows(lines, 1, separator), above[-1].line + _FEW_ROWS))
        if not (like and separator and like[1].heads(self.head)):
            separator = _separator(lines)
            self.head = list(_rows(lines, 1, separator))
        self._separator = separator
        self.separator: str | None = separator
        check_width(max((len(row.cells) for row in self.head), default=0))

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        skip, line = layout.sample[0].line - 1, layout.sample[0].line
        cells = layout.sample[0].cells
        row_bytes = len(cells) + sum(len(str(cell or "")) for cell in cells)
        size = min(BLOCK_BYTES, row_bytes * max(1, BATCH_CELLS // len(layout.headers)))
        for chunk, done in self._chunks(size):
            if skip:
                *skipped, chunk = chunk.split(b"\n", skip)
                skip -= len(skipped)
            count = _count(chunk, "\n")
            for block in self._parse(chunk, line, count, layout, numeric, mark):
                block.done = done
                yield block
            line += count

    def _chunks(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Whole lines in UTF-8, each ending in a line feed."""
        decoder = codecs.getincrementaldecoder(self._encoding)("replace")
        with self._open() if self._whole is None else io.BytesIO(self._whole) as stream:
            rest = b""
            while raw := stream.read(size):
                if not self._encoding.startswith("utf-8"):
                    raw = decoder.decode(raw).encode()
                raw = rest + raw
                cut = _last_break(raw)
                if len(rest := raw[cut:]) > MAX_LINE:
                    raise Refusal("A line is over 1 MB long. Check that this is a table.")
                if cut:
                    done = self._progress(stream) if self._whole is None else 1.0
                    yield _tidied(raw[:cut]), done
            # DOS ends a file with Ctrl-Z, and a logger that lost power leaves zeros.
            if rest := rest.rstrip(b"\x1a\0"):
                yield _tidied(rest + b"\n"), 1.0

    def _parse(
        self,
        chunk: bytes,
        line: int,
        count: int,
        layout: Layout,
        numeric: Collection[int],
        mark: str | None,
    ) -> Iterator[Block]:
        """By the fastest means that is sure of its result."""
        for typed in (numeric, ()) if numeric else ((),):
            frame = self._frame(chunk, count, layout, typed, mark)
            if frame is not None:
                step = max(1, BATCH_CELLS // len(layout.headers))
                for start in range(0, count, step):
                    part = frame.slice(start, step)
                    absent = len(layout.headers) - part.width
                    spare = [pl.Series(dtype=pl.String).extend_constant(None, part.height)] * absent
                    cells = [*part.get_columns(), *spare][: len(layout.headers)]
                    yield Block([*cells], np.arange(part.height) + line + start)
                return
        lines = io.StringIO(chunk.decode(errors="replace"), newline="\n").readlines()
        yield from blocks_of(_rows(lines, line, self._separator), layout)

    def _frame(
        self, chunk: bytes, count: int, layout: Layout, typed: Collection[int], mark: str | None
    ) -> pl.DataFrame | None:
        """The chunk as Polars reads it, or None unless every line is one row of the full width."""
        separator = self._separator
        if separator == " ":
            return None
        schema = {str(i): pl.Float64 if i in typed else pl.String for i in range(layout.width)}
        try:
            frame = pl.read_csv(
                chunk,
                has_header=False,
                separator=separator,
                schema=schema,
                decimal_comma=mark == ",",
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.height != count:
            return None
        strings = [cells for cells in frame.get_columns() if cells.dtype == pl.String]

        def outside_text(character: str) -> int:
            inside = (cells.str.count_matches(character, literal=True).sum() for cells in strings)
            return _count(chunk, character) - int(sum(inside))

        # Polars takes 1.234 for a fraction even where the comma is the decimal mark.
        point_is_decimal = mark == "." or (mark is None and separator == ",")
        if typed and not point_is_decimal and outside_text("."):
            return None
        # It also fills a short row with nulls, and a line cut off in mid-number must not be kept.
        if frame[:, -1].has_nulls():
            rows = count - (len(re.findall(rb"\n(?=\n)", chunk)) if b"\n\n" in chunk else 0)
            if outside_text(separator) != rows * (layout.width - 1):
                return None
        if any(c.null_count() < count for c in frame.get_columns()[len(layout.headers) :]):
            return None
        return frame


def _count(chunk: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


def _tidied(chunk: bytes) -> bytes:
    """With line feeds only. Zeros inside a line stand for lost text, so they spoil their cell."""
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in chunk:
        chunk = re.sub(rb"\0+", "\ufffd".encode(), re.sub(rb"(?m)^\0+", b"", chunk))
    return chunk


def _last_break(raw: bytes) -> int:
    """Where the last whole row ends. A final carriage return may yet be followed by a line feed."""
    cut = raw.rfind(b"\n") + 1 or raw.rfind(b"\r", 0, -1) + 1
    if b'"' in raw and _count(raw[:cut], '"') % 2:
        # A quoted cell runs on past this line, unless the quote is a stray one far above.
        earlier = cut
        for _ in range(20):
            earlier = raw.rfind(b"\n", 0, max(earlier - 1, 0)) + 1
            if raw.count(b'"', earlier, cut) % 2:
                return earlier
    return cut


def _rows(lines: list[str], first: int, separator: str) -> Iterator[Row]:
    """Each row with the line that it starts on."""
    position = 0
    while position < len(lines):
        line = lines[position].lstrip("\ufeff")
        cells, taken = (line.split(separator if separator != " " else None), 1)
        if '"' in line:
            cells, taken = _quoted([line, *lines[position + 1 : position + 400]], separator)
        yield Row(first + position, [cell.strip() or None for cell in cells])
        position += taken


def _quoted(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts these lines, and how many of the lines it takes."""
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


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    if lines and (declared := _SEP_LINE.match(lines[0].rstrip("\n"))):
        return declared[1]
    some = lines[:80]

    def agreement(separator: str) -> int:
        if not any(separator in line for line in some):
            return 0
        rows = [
            row.cells for row in _rows(some, 1, separator) if len(row.cells) > 1 and any(row.cells)
        ]
        if separator == "," and len(present) > 1:
            rows = [row for row in rows if not any(_UNSPLIT.search(str(cell)) for cell in row)]
        return max(Counter(map(len, rows)).values(), default=0)

    present = [mark for mark in SEPARATORS if any(mark in line for line in some)]
    if len(present) == 1 and present[0] in some[len(some) // 2]:
        return present[0]
    best = max(SEPARATORS, key=agreement)
    return " " if agreement(" ") > max(2 * agreement(best), len(some) * 0.8) else best
