"""Tables of ground classes, by intervals of chainage, ring or time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal
from projects.reading.files.grid import Cell, Row, text
from projects.reading.files.packed import Opener
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.headers.names import take_apart
from projects.reading.labels.label_columns import LabelColumns, find_columns
from projects.reading.options import ColumnMap, Options
from projects.reading.values import times
from projects.reading.values.cells import class_spellings, repeats_the_top
from projects.reading.values.conventions import Conventions
from projects.reading.values.numbers import halves, scaled
from projects.reading.values.units import factor

MAX_ROWS = 1_000_000
_DAY = 86400


class Interval(NamedTuple):
    """``start`` <= ``end``, in metres, rings (both ends included) or seconds since 1970."""

    start: float
    end: float
    label: str
    line: int


@dataclass
class LabelFile:
    axis: str
    intervals: list[Interval] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_labels(
    file: Opener, filename: str, given: ColumnMap, options: Options, design: bool = False
) -> LabelFile:
    """The intervals of every table in the upload, with their classes as they are spelt."""
    result: LabelFile | None = None
    with Upload(file, filename, options, list(given)) as upload:
        conventions = Conventions(upload, options)
        for source in upload.sources():
            with reading(upload.member(source.grid.name)):
                columns = find_columns(source.layout, given, design)
                result = result or LabelFile(columns.axis)
                if columns.axis != result.axis:
                    raise Refusal(
                        f"This table goes by {columns.axis}, and the one before it by "
                        f"{result.axis}. Send them one at a time."
                    )
                result.notes += [note for note in columns.notes if note not in result.notes]
                _read_table(source, columns, conventions, result)
    if not result or not result.intervals:
        why = " Line {}: {}".format(*result.rejected[0]) if result and result.rejected else ""
        raise Refusal(f"No interval could be read.{why} Check the file and the mapping.")
    return result


def _rows(source: Source, columns: LabelColumns, result: LabelFile) -> Iterator[Row]:
    """Each row's class, positions and length."""
    layout, count = source.layout, 0
    for block in source.blocks():
        if (count := count + len(block.lines)) + len(result.intervals) > MAX_ROWS:
            raise Refusal(f"The file has over {MAX_ROWS:,} rows. If it is a log, send it as one.")
        result.rejected += [
            layout.miscount(row) for row in block.ragged if not repeats_the_top(row, layout)
        ]
        for row in block.rows(np.arange(len(block.lines))):
            cells = [row.cells[index] for index in (columns.label, *columns.positions)]
            cells += [] if columns.length is None else [row.cells[columns.length]]
            if any(cell is not None for cell in cells) and not repeats_the_top(row, layout):
                yield Row(row.line, cells)


def _read_table(
    source: Source, columns: LabelColumns, conventions: Conventions, result: LabelFile
) -> None:
    rows = list(_rows(source, columns, result))
    header = source.layout.headers[columns.label]
    labels = class_spellings([row.cells[0] for row in rows], header)
    written = [[row.cells[n] for row in rows] for n in range(1, len(columns.positions) + 1)]
    if columns.spans:
        written = [[(halves(cell) or (cell, cell))[side] for cell in written[0]] for side in (0, 1)]
    elif len(written) == 2:
        # An interval with no start of its own goes on from the one above.
        above = zip(written[0], [None, *written[1]], strict=False)
        written[0] = [before if cell is None else cell for cell, before in above]
    indices = (columns.positions * 2)[: len(written)]
    ends = [
        _positions(source, columns, conventions, cells, index)
        for cells, index in zip(written, indices, strict=True)
    ]
    start, end = ends[0], ends[-1]
    if len(ends) == 1 and columns.axis != "ring":
        end = _following(start)
        if columns.length is not None:
            metres, _ = conventions.numbers(source).read([row.cells[-1] for row in rows], "Length")
            unit = take_apart(source.layout.headers[columns.length]).unit
            metres *= (factor(unit or "m", "m") or 1) * (-1 if (end < start).any() else 1)
            end = np.where(end == start, start + np.nan_to_num(metres), end)
        result.notes.append("Each class is taken to hold from its own position to the next one.")
    elif turned := min(np.count_nonzero(start > end), np.count_nonzero(start < end)):
        result.notes.append(f"Intervals that run against the rest were turned round: {turned}.")
    start, end = np.minimum(start, end), np.maximum(start, end)
    if columns.axis == "time" and times.shape(written[-1]) == "date":
        end = _through_last_day(start, end)
    for row, label, low, high in zip(rows, labels, start.tolist(), end.tolist(), strict=True):
        if not np.isfinite(high - low):
            where = " to ".join(f"“{text(cell)[:40]}”" for cell in row.cells[1:])
            result.rejected.append((row.line, f"Its {columns.axis}, {where}, cannot be read."))
        elif label is None:
            result.rejected.append((row.line, "It has no class."))
        else:
            result.intervals.append(Interval(low, high, label, row.line))
    result.rejected.sort()


def _positions(
    source: Source, columns: LabelColumns, conventions: Conventions, cells: list[Cell], index: int
) -> Floats:
    if columns.axis == "time":
        return conventions.times(source, [index]).read(cells)
    values, _ = conventions.numbers(source).read(cells, source.layout.headers[index])
    return values if columns.factor == 1 else scaled(values, columns.factor)


def _following(positions: Floats) -> Floats:
    """The next position along, in the direction that the table runs; the last has only its own."""
    known = positions[np.isfinite(positions)]
    if not len(known):
        return positions
    sign = -1 if np.sign(np.diff(known)).sum() < 0 else 1
    along = np.unique(known * sign)
    after = np.searchsorted(along, positions * sign, side="right")
    return np.asarray(along[np.minimum(after, len(along) - 1)] * sign)


def _through_last_day(start: Floats, end: Floats) -> Floats:
    """A date at the end of an interval means all of that day, unless the next starts on it."""
    handed_on = np.isin(end, start) & (end > start)
    return np.where(handed_on, end, end + _DAY - 0.001)
