"""What the cells of a block hold: measurements, ground classes, or the header over again."""

import re
from dataclasses import dataclass, field

import numpy as np

from projects.columns import Floats, Mask
from projects.errors import Refusal
from projects.reading.files.grid import Block, Cells, Layout, Row, listed, text, texts
from projects.reading.headers.column import Column
from projects.reading.options import IGNORE, header_key
from projects.reading.values import sentinels
from projects.reading.values.numbers import Numbers, is_no_value, scaled


@dataclass
class Measured:
    """By column index: values in channel units, and the cells that gave none though not empty."""

    values: dict[int, Floats]
    spoilt: dict[int, Mask]
    # As `spoilt`, among the rows that are kept.
    failed: dict[int, Mask] = field(default_factory=dict)

    def words(self, block: Block) -> dict[int, int]:
        """How many cells hold text, in the columns that hold no number."""
        return {
            index: sum(not is_no_value(cell) for cell in distinct_texts(block.cells[index], spoilt))
            for index, spoilt in self.spoilt.items()
            if np.isnan(self.values[index]).all()
        }


def is_numeric(column: Column) -> bool:
    return column.kind not in ("time", "ground_class", IGNORE) and not column.text


def measure(block: Block, columns: list[Column], numbers: Numbers) -> Measured:
    matrix = np.empty((len(columns), len(block.lines)))
    spoilt: dict[int, Mask] = {}
    for values, column in zip(matrix, columns, strict=True):
        values[:], unread = numbers.read(block.cells[column.index], column.header)
        if column.bad:
            values[bad := column.bad(block.cells[column.index + 1])] = np.nan
            unread = bad if unread is None else unread | bad
        if unread is not None and unread.any():
            spoilt[column.index] = unread
    lows = np.fmin.reduce(matrix, axis=1, initial=np.inf).tolist()
    highs = np.fmax.reduce(matrix, axis=1, initial=-np.inf).tolist()
    for values, column, low, high in zip(matrix, columns, lows, highs, strict=True):
        failed = sentinels.find(values, column, low, high) if low <= high else None
        if failed is not None and failed.any():
            values[failed] = np.nan
            spoilt[column.index] = failed | spoilt.get(column.index, False)
        if column.kind is None:
            continue
        if column.kind == "torque":
            np.abs(values, out=values)
        elif column.kind == "ring":
            values[values == -1] = np.nan
        if column.factor != 1:
            values[:] = scaled(values, column.factor)
    return Measured({c.index: values for c, values in zip(columns, matrix, strict=True)}, spoilt)


def distinct_texts(cells: Cells, rows: Mask) -> list[str]:
    if isinstance(cells, list):
        return list(
            {cell for cell, row in zip(cells, rows, strict=True) if row and type(cell) is str}
        )
    return texts(cells.filter(rows)).unique().to_list() if not cells.dtype.is_float() else []


def repeats_the_top(row: Row, layout: Layout) -> bool:
    """Whether a row is the title, header or units again, as in files joined end to end."""
    if not layout.above:
        return False
    keys = _keys(row)
    above = [_keys(top) for top in layout.above]
    if keys in above:
        return True
    known = {key for top in above for key in top if key and not key.isdecimal()}
    if len(known & set(keys)) >= max(2, len(set(keys) - {""}) / 2) and len(keys) > 2:
        raise Refusal(
            f"Line {row.line} starts another table, whose columns or units differ from those at "
            "the top. Send each table as a file of its own."
        )
    return False


def _keys(row: Row) -> list[str]:
    keys = [header_key(text(cell).strip('\ufeff"')) for cell in row.cells]
    while keys and not keys[-1]:
        keys.pop()
    return keys


def class_spellings(cells: Cells, header: str) -> list[str | None]:
    """Ground classes as text, with 3.0 as 3 and n/a as none."""
    written = listed(cells)
    tidied = {
        cell: None if is_no_value(cell) else re.sub(r"^(\d+)[.,]0+$", r"\1", cell)
        for cell in filter(None, set(written))
    }
    if any("\ufffd" in cell for cell in tidied):
        raise Refusal(f"“{header}” has characters that cannot be read. Save the file as UTF-8.")
    return [tidied[cell] if cell else None for cell in written]
