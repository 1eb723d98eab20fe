"""Text files with a separator between cells, streamed in blocks."""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO

import chardet
import numpy as np
import polars as pl

from projects.errors import Refusal
from projects.reading.files.grid import HEAD_ROWS, Block, Grid, Layout, Row
from projects.reading.files.lines import SEPARATORS, as_strict_csv, find_separator, rows_of
from projects.reading.files.packed import Contents
from projects.reading.limits import BATCH_CELLS, MAX_LINE, check_width

ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "big5hkscs",
    "cp932",
    "cp1252",
]
HEAD_BYTES = 2 * MAX_LINE
# Each copy of a larger block would be fresh memory from the kernel, at five times the cost.
BLOCK_BYTES = 6 * 1024**2

_JUDGED_BYTES = 200_000
_FEW_ROWS = 8
_LINES_A_CELL = 20


class TextGrid:
    """``start`` is the file's first `HEAD_BYTES`, and ``size`` its whole length.

    ``like`` is the layout of the file before, which spares most of the head if it fits.
    """

    def __init__(
        self,
        name: str,
        start: bytes,
        contents: Contents,
        size: int,
        like: tuple[Grid, Layout] | None,
        strict: bool,
    ) -> None:
        self.name, self._open, self._size = name, contents, size
        detected = chardet.detect(_wording(start), include_encodings=ENCODINGS, compat_names=False)
        found = detected["encoding"]
        if not found:
            raise Refusal("This is not a table. Send CSV, TSV or Excel files, or a zip of them.")
        self.encoding = encoding = "utf-8" if found == "ascii" else found
        self._text = partial(
            io.TextIOWrapper, encoding=encoding, errors=None if strict else "replace"
        )
        with contents() as stream, self._text(stream) as text:
            head = text.read(HEAD_BYTES)
        lines = list(map(_without_zeros, islice(io.StringIO(head), HEAD_ROWS)))
        if len(head) == HEAD_BYTES and not lines[-1].endswith("\n"):
            check_width(max(map(lines[-1].count, SEPARATORS)) if len(lines) == 1 else 0)
            lines.pop()
        self.head: list[Row] = []
        self.separator = like[0].separator if like else ""
        if like and self.separator:
            rows = rows_of(lines, self.separator)
            self.head = list(islice(rows, like[1].above[-1].line + _FEW_ROWS))
        if not (like and like[1].heads(self.head)):
            self.separator = find_separator(lines)
            self.head = list(rows_of(lines, self.separator))
        check_width(max((len(row.cells) for row in self.head), default=0))

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        line, cells = layout.sample[0]
        row_bytes = len(cells) + sum(len(str(cell or "")) for cell in cells)
        size = min(BLOCK_BYTES, row_bytes * max(1, BATCH_CELLS // len(layout.headers)))
        with self._open() as stream, self._text(stream) as text:
            for _ in range(line - 1):
                text.readline()
            while chunk := _whole_rows(text, size):
                cut = not chunk.endswith(b"\n")
                chunk += b"\n" * cut
                regular, lines, ragged = as_strict_csv(chunk, line, self.separator, layout)
                columns = self._frame(regular, layout, numeric, mark).get_columns()
                done = stream.tell() / self._size
                block = Block([*columns[: len(layout.headers)]], lines, ragged, done)
                line += _count(chunk, "\n")
                if cut and len(lines) > 0 and lines[-1] == line - 1:
                    _mark_open_end(block)
                yield block

    def _frame(
        self, chunk: bytes, layout: Layout, numeric: Collection[int], mark: str | None
    ) -> pl.DataFrame:
        """With the numeric columns parsed, if all their cells are plain numbers."""

        def read(typed: Collection[int]) -> pl.DataFrame:
            return pl.read_csv(
                chunk,
                has_header=False,
                separator=self.separator,
                schema={
                    str(n): pl.Float64 if n in typed else pl.String for n in range(layout.full)
                },
                decimal_comma=mark == ",",
                raise_if_empty=False,
            )

        with suppress(pl.exceptions.ComputeError):
            frame = read(numeric)
            if mark == "." or (mark is None and self.separator == ","):
                return frame
            # Polars takes 1.234 for a fraction even where the comma is the decimal mark.
            points = frame.select(pl.col(pl.String).str.count_matches(".", literal=True).sum())
            if _count(chunk, ".") == points.to_numpy().sum():
                return frame
        return read(())


def _wording(start: bytes) -> bytes:
    """Digits are alike in every encoding but UTF-16, and would drown a log's few words."""
    if b"\0" in start[:80]:
        return start
    lines = (line for line in io.BytesIO(start).readlines(_JUDGED_BYTES) if not line.isascii())
    cells = dict.fromkeys(re.split(rb"[,;\t\r\n]", b"".join(lines)))
    return b",".join(cell for cell in cells if cell.strip(b'0123456789+-.:/" '))


def _whole_rows(text: IO[str], size: int) -> bytes:
    """About this many characters in UTF-8, up to the end of a row."""
    chunk = text.read(size) + _line(text)
    if '"' in chunk and chunk.count('"') % 2:
        # A quoted cell runs on past this line, unless the quote is a stray one far above.
        for _ in range(_LINES_A_CELL):
            chunk += (line := _line(text))
            if line.count('"') % 2:
                break
    # DOS ends a file with Ctrl-Z, and a logger that lost power leaves zeros.
    return _without_zeros(chunk.rstrip("\x1a\0")).encode()


def _mark_open_end(block: Block) -> None:
    """A file that was copied while it grew may end in the middle of its last cell."""
    rows = list(block.rows(np.arange(len(block.lines))[-2:]))
    above, last = (re.sub(r"\d", "9", str(row.cells[-1] or "")) for row in (rows[0], rows[-1]))
    # A number may well be shorter than the one above it, but a time has a fixed form.
    if ":" in above and re.match(re.escape(last) + r"[^.,]", above):
        block.rejected.append((rows[-1].line, "It breaks off in the middle of its time."))
        block.cells, block.lines = [cells[:-1] for cells in block.cells], block.lines[:-1]
    else:
        block.open_end = len(block.lines) - 1, len(block.cells) - 1


def _line(text: IO[str]) -> str:
    if len(line := text.readline(MAX_LINE)) == MAX_LINE:
        raise Refusal("A line is over 1 MB long. Check that this is a table.")
    return line


def _without_zeros(text: str) -> str:
    """Zeros inside a line stand for lost text, so they spoil their cell."""
    return re.sub("\0+", "\ufffd", re.sub("(?m)^\0+", "", text)) if "\0" in text else text


def _count(chunk: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))
