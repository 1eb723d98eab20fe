"""Small tables that people fill in, whose columns are found by their headers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from projects.errors import Refusal
from projects.reading.files.grid import Cell
from projects.reading.files.packed import Opener
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.headers.mapping import matches
from projects.reading.headers.names import take_apart
from projects.reading.options import ColumnMap, Options, header_key
from projects.reading.values.cells import repeats_the_top
from projects.reading.values.conventions import Conventions

MAX_ROWS = 200_000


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

    def numbers(self, field: str) -> list[float]:
        """NaN where a cell holds none."""
        if field not in self.columns:
            return [np.nan] * len(self.lines)
        values, _ = self.conventions.numbers(self.source).read(
            self.cells[field], self.header(field)
        )
        return list(values.tolist())


def read_sheets(
    file: Opener,
    filename: str,
    fields: Mapping[str, Sequence[str]],
    given: ColumnMap,
    options: Options,
) -> Iterator[Sheet]:
    """`fields` has the headers that each field may go by, the likeliest first."""
    known = [header for headers in fields.values() for header in headers]
    with Upload(file, filename, options, [*given, *known]) as upload:
        conventions = Conventions(upload, options)
        for source in upload.sources():
            with reading(upload.member(source.grid.name)):
                columns = _find(source.layout.headers, fields, given)
                sheet = Sheet(source, conventions, columns, [], {name: [] for name in columns}, [])
                _fill(sheet)
                yield sheet


def _find(
    headers: Sequence[str], fields: Mapping[str, Sequence[str]], given: ColumnMap
) -> dict[str, int]:
    mapped = matches(given, headers)
    found = {str(given[key]["channel"]): index for index, key in mapped.items()}
    keys = [{header_key(h).rstrip(":"), header_key(take_apart(h).name)} for h in headers]
    for field, names in fields.items():
        for name in map(header_key, names):
            free = (n for n in range(len(keys)) if n not in mapped and n not in found.values())
            if (index := next((n for n in free if name in keys[n]), None)) is not None:
                found.setdefault(field, index)
    return {field: index for field, index in found.items() if field in fields}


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
                    sheet.cells[field].append(cell)
