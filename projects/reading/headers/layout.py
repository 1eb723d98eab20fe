"""Finds the header among the titles, groups and units at the top of a table."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from projects.errors import Refusal
from projects.reading.channels import TABLE
from projects.reading.files.grid import Cell, Grid, Layout, Row, filled_width, text
from projects.reading.headers.names import OTHER_PART, plain_key, recognise, take_apart, words
from projects.reading.options import header_key
from projects.reading.values import dates
from projects.reading.values.numbers import halves, is_no_value, is_number
from projects.reading.values.suffixes import bare_row, find_suffixes
from projects.reading.values.units import expression

MOST_ABOVE = 100
# What a row of units has under the columns that have no unit.
_NO_UNIT = re.compile(
    r"[-–—/]*|1|units?|einheit|单位|単位|rings?|环|no\.?|nr\.?|#|date|time|text|utc.*|[ymdhstj]{2}[-/.:].*",
    re.IGNORECASE,
)


class NoTable(Refusal):
    """``empty`` is for a file with no rows at all, which does no harm among others."""

    def __init__(self, message: str, empty: bool = False) -> None:
        super().__init__(message)
        self.empty = empty


def is_value(cell: Cell) -> bool:
    return is_number(cell) or (isinstance(cell, str) and bool(dates.shape(cell) or halves(cell)))


def is_text(cell: Cell) -> bool:
    return cell is not None and not is_value(cell) and not is_no_value(cell)


def find_layout(grid: Grid, known: Callable[[str], bool], like: Layout | None = None) -> Layout:
    """``known`` tells a header that the user has mapped; ``like`` is the layout before."""
    rows = [row for row in grid.head if filled_width(row.cells)]
    if like and not like.suffixes and like.heads(rows):
        sample = rows[len(like.above) :]
        if len(sample[0].cells) == like.width and any(map(is_number, sample[0].cells)):
            return replace(like, sample=sample)
    if len(rows) < 2:
        what = "has a header but no rows of data" if rows else "is empty"
        raise NoTable(f"The file {what}. Check the export, and send it again.", empty=True)
    if suffixes := find_suffixes(rows):
        rows = [bare_row(row, suffixes) for row in rows]
    valued = _value_columns(rows)
    if not valued:
        raise NoTable(
            "No rows of numbers were found. Send a table with a header row, and with commas, "
            "semicolons or tabs between its columns.",
            empty=len(rows) <= 3 and len(rows[-1].cells) > 1,
        )
    first_data = next((n for n, row in enumerate(rows) if _is_data(row, valued)), len(rows) - 1)
    # Bare tag numbers look like data, until a mapping says that they are headers.
    tags = [text(cell) for cell in rows[first_data].cells if cell is not None]
    if _numbers_columns(rows[first_data : first_data + 3]) and not any(
        len(row.cells) == len(tags) for row in rows[:first_data]
    ):
        known = set(tags).__contains__
    if sum(map(known, tags)) > (first_data > 0):
        first_data += 1
    at = _header_row(rows[: min(first_data, MOST_ABOVE)], rows[first_data:], valued, known)
    headers, start = _headers(rows, at, valued), at + 1
    if start < first_data and _completes(rows[start], rows[at], valued):
        headers, start = _headers(rows, start, valued), start + 1
    units: list[Cell] = []
    while start < len(rows) and (_is_units(rows[start]) or not _has_values(rows[start], valued)):
        if start >= first_data or any(map(is_no_value, rows[start].cells)) > _is_units(rows[start]):
            break
        units = rows[start].cells if _is_units(rows[start]) else units
        start += 1
    if not (sample := rows[start:]):
        raise NoTable("The file has a header but no rows of data. Check the export.", empty=True)
    layout = _measured(grid, headers, units, rows[:start], sample)
    stated = tuple(suffixes.get(index, unit) for index, unit in enumerate(layout.units))
    inside = {index: unit for index, unit in suffixes.items() if index < len(stated)}
    return replace(layout, units=stated, suffixes=inside)


def named_layout(grid: Grid, known: Callable[[str], bool]) -> Layout | None:
    """For a table that may hold no number: the first row with two known names heads the rest."""
    rows = [row for row in grid.head if filled_width(row.cells)]
    for at, row in enumerate(rows[: min(MOST_ABOVE, len(rows) - 1)]):
        names = [" ".join(text(cell).split()) for cell in row.cells]
        if sum(known(take_apart(name).name.rstrip(".:")) for name in names) > 1:
            return _measured(grid, names, [], rows[: at + 1], rows[at + 1 :])
    return None


def _numbers_columns(rows: list[Row]) -> bool:
    """Whether the first row counts 1, 2, 3 or has whole numbers above dates, as no data would."""
    cells = [text(cell) for cell in rows[0].cells[: filled_width(rows[0].cells)]]
    if len(rows) < 2 or len(cells) < 3 or not all(c.isdecimal() and len(c) < 8 for c in cells):
        return False
    counts = [int(cell) - n for n, cell in enumerate(cells)] in ([0] * len(cells), [1] * len(cells))
    return counts or all(
        any(isinstance(c, str) and dates.shape(c) for c in row.cells) for row in rows[1:]
    )


def _at(row: Row, index: int) -> Cell:
    return row.cells[index] if index < len(row.cells) else None


def _value_columns(rows: list[Row]) -> list[int]:
    """Where the numbers and dates are, by a few of the later rows."""
    later = rows[len(rows) // 2 :]
    some = [*later[:: len(later) // 3 + 1], later[-1]]
    counts = Counter(n for row in some for n, cell in enumerate(row.cells) if is_value(cell))
    return sorted(n for n, count in counts.items() if 2 * count >= max(counts.values()))


def _has_values(row: Row, valued: list[int]) -> bool:
    return any(is_value(_at(row, index)) for index in valued)


def _is_data(row: Row, valued: list[int]) -> bool:
    cells = [_at(row, index) for index in valued]
    return 2 * sum(map(is_value, cells)) > len(valued) and not any(map(is_text, cells))


def _is_units(row: Row) -> bool:
    cells = [text(cell).strip("()[] ") for cell in row.cells if cell is not None]
    units = [cell for cell in cells if expression(cell)]
    others = [cell for cell in cells if not expression(cell) and not _NO_UNIT.fullmatch(cell)]
    return len(units) > len(others) and not any(recognise(c) or is_number(c) for c in others)


def _header_row(
    rows: list[Row], below: list[Row], valued: list[int], known: Callable[[str], bool]
) -> int:
    def merit(index: int) -> tuple[bool, bool, int, int, int]:
        row = rows[index]
        # A tag's line with a bad time is still data, as its tag comes again further down.
        again = (other for other in below if other.cells[0] == row.cells[0])
        recurs = is_text(row.cells[0]) and any(_is_data(other, valued) for other in again)
        cells = {text(cell) for cell in row.cells if cell is not None}
        named = sum(known(cell) or bool(recognise(cell)) for cell in cells)
        names = sum(cell.isdecimal() or is_text(cell) for cell in cells)
        # Below such a header, the cells that name channels are tags.
        keys = set(map(plain_key, cells))
        named += len(cells) * all(keys & set(TABLE["tag_lines"][role]) for role in ("tag", "value"))
        below_header = index > 0 and len(rows[index - 1].cells) > 1 and _is_units(row)
        return not recurs, not below_header, named, names, sum(map(is_text, row.cells))

    wide = [
        index
        for index, row in enumerate(rows)
        if 2 * sum(_at(row, n) is not None for n in valued) >= min(len(valued), 6)
        and any(is_text(cell) or known(text(cell)) for cell in row.cells)
        # Dates and fractions are data, even in a row that has a stray word.
        and 2 * sum(is_value(cell) and not text(cell).isdecimal() for cell in row.cells)
        < len(valued)
    ]
    if not wide:
        raise NoTable("The file has no header row. Add a first row that names the columns.")
    return wide[0] if len(wide) == 1 else max(reversed(wide), key=merit)


def _completes(lower: Row, upper: Row, valued: list[int]) -> bool:
    """Whether the lower row names columns that the upper one only groups."""
    if _is_units(lower) or _has_values(lower, valued):
        return False
    return any(_at(upper, n) is None and is_text(_at(lower, n)) for n in valued)


def _headers(rows: list[Row], at: int, valued: list[int]) -> list[str]:
    """The header row, with the group above a name wherever the name needs it."""
    names = [" ".join(text(cell).split()) for cell in rows[at].cells]
    if at == 0 or _has_values(rows[at - 1], valued):
        return names
    groups = [" ".join(text(cell).split()) for cell in rows[at - 1].cells]
    if not any(groups[1:]):
        return names
    repeats, group = Counter(map(header_key, names)), ""
    for index, name in enumerate(names):
        own = groups[index] if index < len(groups) else ""
        group = own or group
        if not name:
            names[index] = own
        elif group and (repeats[header_key(name)] > 1 or _qualifies(group, name)):
            names[index] = f"{group} {name}"
    return names


def _qualifies(group: str, name: str) -> bool:
    alone = recognise(name)
    if OTHER_PART.search(group.lower()) and not (words(name) or set()) & {"cutterhead", "thrust"}:
        return bool(alone) and alone[0].kind in ("torque", "rpm")
    return not alone and bool(recognise(f"{group} {name}"))


def _measured(
    grid: Grid, headers: list[str], units: list[Cell], above: list[Row], sample: list[Row]
) -> Layout:
    named = filled_width([header or None for header in headers])
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    beyond = [row for row in sample if filled_width(row.cells) > len(headers)]
    if grid.separator and 2 * len(beyond) > len(sample):
        raise Refusal(
            f"Line {beyond[0].line} has {len(beyond[0].cells)} cells, but the header has "
            f"{len(headers)}. If numbers hold commas, export them in quotes or with semicolons "
            "between the columns; otherwise name every column."
        )
    used = max(named, *(min(filled_width(row.cells), len(headers)) for row in sample))
    stated = [text(cell).strip("()[] ") for cell in (units + [None] * used)[:used]]
    return Layout(
        headers=distinct(headers[:used]),
        units=tuple(
            None if _NO_UNIT.fullmatch(unit) and not _is_format(unit) else unit for unit in stated
        ),
        above=above,
        sample=sample,
        width=width,
        least=min(width, named),
    )


def _is_format(unit: str) -> bool:
    return dates.order_in(unit) is not None or dates.offset_in(unit) is not None


def distinct(headers: list[str]) -> tuple[str, ...]:
    """The headers, with a name for each blank one and a number after each repeat."""
    result: dict[str, str] = {}
    for index, header in enumerate(headers, 1):
        printable = "".join(filter(str.isprintable, header))
        # An export puts an apostrophe before what a spreadsheet would run as a formula.
        printable = re.sub("^'(?=[-=+@])", "", printable)
        name = first = printable if header_key(printable) else f"column {index}"
        count = 1
        while header_key(name) in result:
            name = f"{first} (repeat {(count := count + 1)})"
        result[header_key(name)] = name
    return tuple(result.values())
