"""Small tables that people fill in, whose columns are found by their headers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from projects.errors import Refusal
from projects.reading.files.grid import Cell, text
from projects.reading.files.packed import Opener
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.headers.mapping import matches
from projects.reading.headers.names import plain_key, take_apart
from projects.reading.options import ColumnMap, Options
from projects.reading.values.cells import repeats_the_top
from projects.reading.values.conventions import Conventions
from projects.reading.values.units import expression, factor

MAX_ROWS = 200_000
_DITTO = re.compile(r'-?["“”〃]+-?|ditto|dto\.?|同上', re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.*?\d) ?([^\d\s.,:+-].{0,11})")
_HOURS_AND_MINUTES = re.compile(r"(\d+) ?(?:h|hrs?|hours?|:) ?(\d\d?) ?(?:m|mins?|:(\d\d))?")
_SECONDS = {
    "h|hrs?|hours?|std|stunden|小时": 3600,
    "m|mins?|minute[sn]?|分钟": 60,
    "s|sec(ond)?s?|秒": 1,
}


@dataclass
class Sheet:
    source: Source
    conventions: Conventions
    # The column of each field that the table has.
    columns: dict[str, int]
    lines: list[int]
    cells: dict[str, list[Cell]]
    rejected: list[tuple[int, str]]

    def header(self, field: str) -> str:
        return self.source.layout.headers[self.columns[field]]

    def column(self, field: str) -> list[Cell]:
        return self.cells.get(field) or [None] * len(self.lines)

    def filled_down(self, field: str) -> list[Cell]:
        above: Cell = None
        return [above := above if cell is None else cell for cell in self.column(field)]

    def numbers(self, field: str, cells: list[Cell]) -> list[tuple[float, str]]:
        """Each cell's number, or NaN, and the unit that it or its column states, if any."""
        if field not in self.columns:
            return [(np.nan, "")] * len(cells)
        header = self.header(field)
        stated = self.source.layout.units[self.columns[field]] or take_apart(header).unit or ""
        pairs: list[tuple[Cell, str]] = []
        for cell in cells:
            found = _WITH_UNIT.fullmatch(text(cell))
            known = found and (expression(found[2]) or _seconds_in(found[2]))
            pairs.append((found[1], found[2]) if found and known else (cell, stated))
        values, _ = self.conventions.numbers(self.source).read([cell for cell, _ in pairs], header)
        return [(value, unit) for value, (_, unit) in zip(values.tolist(), pairs, strict=True)]

    def seconds(self, field: str, usual: int) -> list[float]:
        """Durations such as 1:30, 1h 30m or 90 min. A bare number counts `usual` seconds."""
        cells = self.column(field)
        # "Min duration" is the least one.
        header = self.header(field).lower() if field in self.columns else ""
        said = re.findall(r"[a-z]+|小时|分钟", re.sub(r"^min\W+(?=\w)", "", header))
        usual = next(filter(None, map(_seconds_in, said)), usual)
        result = []
        for cell, (value, unit) in zip(cells, self.numbers(field, cells), strict=True):
            if found := _HOURS_AND_MINUTES.fullmatch(text(cell).lower()):
                result.append(3600.0 * int(found[1]) + 60 * int(found[2]) + int(found[3] or 0))
            elif unit:
                result.append(value * (_seconds_in(unit) or factor(unit, "s") or np.nan))
            else:
                result.append(value * usual)
        return result


def _seconds_in(unit: str) -> int | None:
    return next((n for words, n in _SECONDS.items() if re.fullmatch(words, unit.lower())), None)


def read_sheets(
    file: Opener,
    filename: str,
    fields: Mapping[str, Sequence[str]],
    given: ColumnMap,
    options: Options,
) -> Iterator[Sheet]:
    """`fields` has the headers that each field may go by, the likeliest first.

    One that begins with * may be any part of a header.
    """
    known = [header.lstrip("*") for headers in fields.values() for header in headers]
    with Upload(file, filename, options, [*given, *known]) as upload:
        conventions = Conventions(upload, options)
        for source in upload.sources():
            with reading(upload.member(source.grid.name)):
                columns = _find(source.layout.headers, fields, given)
                # A typed line ends with its last filled cell.
                typed = source._replace(
                    layout=replace(source.layout, least=min(3, source.layout.least))
                )
                sheet = Sheet(typed, conventions, columns, [], {name: [] for name in columns}, [])
                _fill(sheet)
                yield sheet


def _find(
    headers: Sequence[str], fields: Mapping[str, Sequence[str]], given: ColumnMap
) -> dict[str, int]:
    mapped = matches(given, headers)
    found = {str(given[key]["channel"]): index for index, key in mapped.items()}
    keys = [{_key(h), _key(take_apart(h).name)} for h in headers]
    for field, names in fields.items():
        for name in names:
            free = (n for n in range(len(keys)) if n not in mapped and n not in found.values())
            if (index := next((n for n in free if _fits(name, keys[n])), None)) is not None:
                found.setdefault(field, index)
    return {field: index for field, index in found.items() if field in fields}


def _key(header: str) -> str:
    return plain_key(header) or header


def _fits(name: str, keys: set[str]) -> bool:
    return any(name[1:] in key for key in keys) if name[0] == "*" else _key(name) in keys


def _fill(sheet: Sheet) -> None:
    layout = sheet.source.layout
    for block in sheet.source.blocks():
        if len(sheet.lines) + len(block.lines) > MAX_ROWS:
            raise Refusal(f"The file has over {MAX_ROWS:,} rows. If it is a log, send it as one.")
        sheet.rejected += [
            layout.miscount(row) for row in block.ragged if not repeats_the_top(row, layout)
        ]
        for row in block.rows(np.arange(len(block.lines))):
            cells = {field: row.cells[index] for field, index in sheet.columns.items()}
            if any(cell is not None for cell in cells.values()) and not repeats_the_top(
                row, layout
            ):
                sheet.lines.append(row.line)
                for field, cell in cells.items():
                    above = sheet.cells[field]
                    above.append(above[-1] if above and _DITTO.fullmatch(text(cell)) else cell)
