"""A table as bare cells, before any of them is understood: what every file format comes down to."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

# Rows posted as JSON are read from lists, so that the web server never has to load Polars.
if TYPE_CHECKING:
    import polars as pl

type Cell = float | str | None
type Cells = "pl.Series | list[Cell]"
type Lines = NDArray[np.int64]

HEAD_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[Cell]


@dataclass(frozen=True)
class Layout:
    """Where the data is. Its rows usually have ``width`` cells, and no fewer than ``least``.

    Of a sheet: ``day_zero`` is the Excel day that it counts from, and ``uncalculated`` has the
    columns of formulas whose results were never saved.
    """

    headers: tuple[str, ...]
    units: tuple[str | None, ...]
    above: list[Row]
    sample: list[Row]
    width: int
    least: int
    suffixes: dict[int, str] = field(default_factory=dict)
    day_zero: int = 0
    uncalculated: frozenset[int] = frozenset()

    def heads(self, rows: list[Row]) -> bool:
        """Whether these rows begin with the same titles and header, and go on below them."""
        filled = [row for row in rows if filled_width(row.cells)]
        return len(filled) > len(self.above) and filled[: len(self.above)] == self.above

    @property
    def full(self) -> int:
        """The cells of a row that lacks none, not even the empty ones at its end."""
        return max(self.width, len(self.headers))

    def miscount(self, row: Row) -> tuple[int, str]:
        """A ragged row's line, and the reason for leaving it out."""
        wanted = len(self.headers) if len(row.cells) == self.width else self.width
        return row.line, f"It has {len(row.cells)} cells, where {wanted} are expected."

    def column(self, index: int) -> list[Cell]:
        """The filled cells at the head of a column."""
        return [cell for cell in self.with_gaps(index) if cell is not None]

    def with_gaps(self, index: int) -> tuple[Cell, ...]:
        return self._columns[index] if index < len(self._columns) else ()

    @cached_property
    def _columns(self) -> list[tuple[Cell, ...]]:
        return list(zip_longest(*(row.cells for row in self.sample)))


@dataclass
class Block:
    """Some rows, by column. ``ragged`` are those set aside for their number of cells.

    ``rejected`` are lines left out for another reason. ``open_end`` is the row and the column of
    a cell with which the file breaks off, so that it may lack its last digits.
    """

    cells: list[Cells]
    lines: Lines
    ragged: list[Row] = field(default_factory=list)
    done: float = 1.0
    rejected: list[tuple[int, str]] = field(default_factory=list)
    open_end: tuple[int, int] | None = None

    def rows(self, places: NDArray[np.intp]) -> Iterator[Row]:
        picked = (
            [cells[n] for n in places] if isinstance(cells, list) else cells[places].to_list()
            for cells in self.cells
        )
        for line, *cells in zip(self.lines[places].tolist(), *picked, strict=True):
            yield Row(line, [tidy(cell) for cell in cells])


class Grid(Protocol):
    name: str
    head: list[Row]
    separator: str  # empty for a sheet

    def blocks(self, layout: Layout, numeric: Collection[int], mark: str | None) -> Iterator[Block]:
        """The data rows. ``numeric`` columns may come parsed, where ``mark`` leaves no doubt."""


def tidy(cell: Cell) -> Cell:
    return (cell.strip() or None) if isinstance(cell, str) else cell


def json_cell(value: Any) -> Cell:
    if type(value) is float or value is None:
        return value
    if isinstance(value, str):
        # JSON can hold half of a surrogate pair, which is no text.
        return value.replace("\0", "").strip().encode(errors="replace").decode() or None
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e300 else math.inf
    return json.dumps(value, default=str)[:80]


def text(cell: Cell) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell or ""


def texts(cells: Cells) -> pl.Series:
    """A column as trimmed text, with null for an empty cell."""
    import polars as pl

    if isinstance(cells, list):
        return pl.Series(listed(cells), dtype=pl.String)
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def listed(cells: Cells) -> list[str | None]:
    """As `texts`, in a list."""
    if isinstance(cells, list):
        return [text(cell).strip() or None for cell in cells]
    return texts(cells).to_list()


def filled_width(cells: list[Cell]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1] is not None), 0)
