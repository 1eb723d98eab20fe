"""A line of JSON for each row or each batch of rows, as a feed's original has."""

import json
from collections.abc import Collection, Iterator
from functools import partial
from itertools import batched, islice
from typing import Any

import numpy as np

from projects.errors import Refusal
from projects.reading.files.grid import HEAD_ROWS, Block, Cells, Layout, Row, json_cell
from projects.reading.files.packed import Contents
from projects.reading.headers.layout import NoTable, distinct
from projects.reading.limits import BATCH_CELLS, check_width

_MAX_LINE = 64 * 1024**2
# Cells held as Python objects take several times the room of parsed ones.
_BLOCK_CELLS = BATCH_CELLS // 12


def is_json_lines(start: bytes) -> bool:
    return b"".join(start[:80].removeprefix(b"\xef\xbb\xbf").split()).startswith((b'[{"', b'{"'))


class JsonGrid:
    # With this separator, 1.234 is a fraction.
    separator = ","

    def __init__(self, name: str, contents: Contents, size: int) -> None:
        self.name, self._open, self._size = name, contents, size
        self._keys: dict[str, Any] = {}
        for _, _, record in self._records():
            self._keys |= record
            check_width(len(self._keys))
        self.head = [
            Row(line, [json_cell(record.get(key)) for key in self._keys])
            for line, _, record in islice(self._records(), HEAD_ROWS)
        ]
        if not (width := len(self._keys)):
            raise NoTable("The file has no rows of data. Check the export.", empty=True)
        self.layout = Layout(
            distinct(list(self._keys)), (None,) * width, [], self.head, width, width
        )

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        for some in batched(self._records(), _BLOCK_CELLS // len(self._keys), strict=False):
            lines, read, records = zip(*some, strict=True)
            cells: list[Cells] = [
                [json_cell(row.get(key)) for row in records] for key in self._keys
            ]
            yield Block(cells, np.array(lines), done=read[-1] / self._size)

    def _records(self) -> Iterator[tuple[int, int, dict[str, Any]]]:
        """Each row, after its line and the bytes read so far."""
        read = 0
        with self._open() as stream:
            for number, line in enumerate(iter(partial(stream.readline, _MAX_LINE), b""), 1):
                read += len(line)
                try:
                    rows = json.loads(line) if line.strip() else []
                except ValueError, RecursionError:
                    rows = None
                for record in rows if isinstance(rows, list) else [rows]:
                    if not isinstance(record, dict):
                        raise Refusal(
                            f"Line {number} is not a row or a list of rows in JSON. "
                            "Each must stand whole on a line of its own."
                        )
                    yield number, read, record
