"""Rows posted as JSON, read by the same rules as the rows of a file."""

import json
import math
from typing import Any

import numpy as np

from projects.errors import Refusal
from projects.reading.batches import Batch, Converter
from projects.reading.channels import CHANNELS
from projects.reading.files.grid import HEAD_ROWS, Block, Cells, Layout, Row, json_cell, text
from projects.reading.headers.column import RECOGNISED, VITAL, Column
from projects.reading.headers.layout import distinct, is_text
from projects.reading.headers.mapping import check_names, resolve
from projects.reading.headers.plausibility import Evidence, is_judged
from projects.reading.headers.stored_names import name_columns
from projects.reading.limits import BATCH_CELLS, check_width
from projects.reading.options import ColumnMap, Options
from projects.reading.values import dates
from projects.reading.values.cells import Measured
from projects.reading.values.numbers import Numbers, is_number, proven_mark
from projects.reading.values.times import Times
from projects.reading.values.zones import Zone

Records = list[dict[str, Any]]

# Columns by headers and saved mapping, for the headers whose reading no value can change.
_settled: dict[tuple[tuple[str, ...], str], list[Column]] = {}
_MOST_SETTLED = 64
# A batch sent again steps back in time too, though by less than the clocks do.
_RESENT = 1800


def read_records(
    records: Records,
    saved: ColumnMap,
    options: Options,
    after: float | None = None,
    given: ColumnMap | None = None,
    confirmed: bool = False,
) -> tuple[ColumnMap, Batch]:
    """The mapping of the rows' keys, and the rows. ``lines`` counts them from 1.

    ``after`` is the tunnel's latest stored time, which places rows in an hour that comes twice.
    ``given`` maps keys that ``saved`` does not have yet, and ``confirmed`` vouches for all those.
    """
    keys = _keys(records)
    cells: list[Cells] = [[json_cell(record.get(key)) for record in records] for key in keys]
    block = Block(cells, np.arange(1, len(records) + 1))
    memo = keys, json.dumps([saved, given])
    columns = _settled.get(memo)
    if columns and any(is_number(cell) for c in columns if c.text for cell in cells[c.index]):
        columns = None
    headers = tuple(c.header for c in columns) if columns else distinct(list(keys))
    head = [list(row) for row in zip(*(column[:HEAD_ROWS] for column in cells), strict=True)]
    sample = [Row(line, row) for line, row in enumerate(head, 1)]
    layout = Layout(headers, (None,) * len(keys), [], sample, len(keys), len(keys))
    if columns is None:
        columns = _resolve(layout, saved, given or {})
        if all(column.origin != RECOGNISED for column in columns):
            if len(_settled) >= _MOST_SETTLED:
                _settled.clear()
            _settled[memo] = columns
    batch, measured = _convert(block, layout, columns, options, after)
    _check_cells(block, columns, measured, batch)
    if not confirmed and _yields(columns, saved, measured):
        for column in columns:
            column.name = None if column.origin == RECOGNISED else column.name
        name_columns(columns, saved)
        batch, _ = _convert(block, layout, columns, options, after)
    return {column.header: column.entry() for column in columns}, batch


def _keys(records: Records) -> tuple[str, ...]:
    if not isinstance(records, list) or not records:
        raise Refusal("Send “rows” as a list of one or more objects, keyed by column name.")
    keys: dict[str, Any] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict) or not record:
            raise Refusal(f"Row {number} must be an object with a value for each column name.")
        keys |= record
    check_width(len(keys))
    if len(keys) * len(records) > BATCH_CELLS:
        raise Refusal(
            f"The rows hold over {BATCH_CELLS:,} values. Send fewer at a time, or a file."
        )
    return tuple(keys)


def _resolve(layout: Layout, saved: ColumnMap, given: ColumnMap) -> list[Column]:
    # A program that writes "rpm" means the channel, whatever its first few values may be.
    taken = {entry.get("name") for entry in saved.values()}
    channels: ColumnMap = {
        key: {"channel": key, "name": key}
        for key in layout.headers
        if key in CHANNELS.keys() - taken
    }
    columns = resolve(layout, given, channels | saved)
    check_names(columns)
    name_columns(columns, saved)
    return columns


def _convert(
    block: Block, layout: Layout, columns: list[Column], options: Options, after: float | None
) -> tuple[Batch, Measured]:
    timed = [column for column in columns if column.kind == "time"]
    said = " ".join(column.header for column in timed)
    written = (dates.split(text(cell)).date for c in timed for cell in block.cells[c.index])
    order = dates.DayOrder(
        dates.order_in(said), options.day_first, lambda: written, options.year_first
    )
    latest = -math.inf if after is None else after - _RESENT
    zone = Zone(options.time_zone, options.daylight_saving, latest)
    every = (cell for cells in block.cells for cell in cells)
    numbers = Numbers(None, options.decimal, lambda: proven_mark(every), options.decimal != ",")
    times = Times(order, zone, dates.offset_in(said))
    return Converter(columns, layout, numbers, times).convert(block)


def _yields(columns: list[Column], saved: ColumnMap, measured: Measured) -> bool:
    """Judges the values of new columns, and says whether one has lost its channel by them.

    An overload or a failing sensor must not stop the stream. So a column that is mapped already is
    not judged, and none is judged by the machine's rating.
    """
    new = {column.name for column in columns} - {entry.get("name") for entry in saved.values()}
    judged = [c for c in columns if c.name in new and (c.origin == RECOGNISED or c.kind in VITAL)]
    judged = [column for column in judged if column.kind]
    evidence = Evidence(judged, Options(imported=True))
    evidence.add(measured.values, {})
    evidence.judge(may_yield=True)
    return any(column.kind is None for column in judged)


def _check_cells(block: Block, columns: list[Column], measured: Measured, batch: Batch) -> None:
    """Refuses what a file's report would list, since nobody reads a report on live rows."""
    if batch.rejected:
        raise Refusal("Row {} cannot be stored. {}".format(*batch.rejected[0]))
    if len(batch.lines) < len(block.lines):
        raise Refusal(f"Row {np.setdiff1d(block.lines, batch.lines)[0]} holds no numbers.")
    for index, spoilt in measured.spoilt.items():
        for row in np.flatnonzero(spoilt).tolist() if is_judged(columns[index]) else ():
            if is_text(cell := block.cells[index][row]):
                raise Refusal(
                    f"Row {row + 1} has “{text(cell)[:40]}” for “{columns[index].header}”. "
                    "Send a number, or null for no value."
                )
