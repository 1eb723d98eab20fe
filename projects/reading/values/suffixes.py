"""Units that are written in the cells, as in "1250 kNm", where a header would do."""

import re
from collections import Counter

from projects.reading.files.grid import Cell, Cells, Row
from projects.reading.values.numbers import is_number
from projects.reading.values.units import expression

# A lone letter hard against a digit is more likely a class, such as 3a, than a unit.
_QUANTITY = re.compile(r"(.*?\d)(?:\s+|(?=[m°]|\D\D))([^\d\s.,:+-].{0,11})")


def find_suffixes(rows: list[Row]) -> dict[int, str]:
    """The unit that most cells of a column end in, by a few of the later rows."""
    later = rows[len(rows) // 2 :]
    some = later[:: len(later) // 5 + 1]
    counts = Counter(
        (index, found[2])
        for row in some
        for index, cell in enumerate(row.cells)
        if isinstance(cell, str) and not cell[-1].isdecimal() and not is_number(cell)
        if (found := _QUANTITY.fullmatch(cell[:60])) and is_number(found[1])
    )
    return {n: unit for (n, unit), k in counts.items() if 2 * k > len(some) and expression(unit)}


def bare_row(row: Row, suffixes: dict[int, str]) -> Row:
    cells = enumerate(row.cells)
    return Row(row.line, [_bare(cell, suffixes[n]) if n in suffixes else cell for n, cell in cells])


def bare_column(cells: Cells, unit: str) -> Cells:
    """A cell in any other unit stays as it is, and so counts as unreadable."""
    return [_bare(cell, unit) for cell in (cells if isinstance(cells, list) else cells.to_list())]


def _bare(cell: Cell, unit: str) -> Cell:
    if not isinstance(cell, str):
        return cell
    number = cell.strip().removesuffix(unit).strip()
    return (number if is_number(number) else cell.strip()) or None
