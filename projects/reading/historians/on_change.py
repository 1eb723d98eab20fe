"""Tables in which a cell is empty for as long as its value is unchanged."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

import numpy as np

from projects.columns import Floats, length
from projects.errors import Refusal
from projects.reading.batches import Batch
from projects.reading.channels import LOADS, PLACES
from projects.reading.files.grid import Block, Cell, Layout, texts
from projects.reading.headers.column import Column
from projects.reading.limits import MAX_READINGS
from projects.reading.values.cells import Measured, is_numeric

NOTES = {
    "all": "As the file is logged on change or at several rates, empty cells take the last value.",
    "ring": "The ring is written only where it changes, so it holds for the rows below.",
}
_BLANKS = (None, "NULL", "null", "(null)", "\\N", "None", "NaN", "nan", "-")


def blank_of(layout: Layout) -> str | None:
    """What a database writes for an empty cell, if this table has that in place of them."""
    counts = Counter(cell for row in layout.sample for cell in row.cells if cell in _BLANKS)
    return max(_BLANKS, key=counts.__getitem__)


def empty_blanks(block: Block, blank: str, numeric: Iterable[int]) -> None:
    for index in numeric:
        if isinstance(cells := block.cells[index], list):
            block.cells[index] = [None if cell == blank else cell for cell in cells]
        elif not cells.dtype.is_float():
            block.cells[index] = texts(cells).replace(blank, None)


def find_hold(layout: Layout, columns: list[Column]) -> str:
    """Whose empty cells repeat the value before them: "all", "ring" or "none".

    A sensor that fails leaves one long gap, or gaps beside columns that go on repeating their
    values. A logger that writes only changes leaves lone values, and repeats none.
    """
    blank = blank_of(layout)
    if len({tuple(cell == blank for cell in row.cells) for row in layout.sample}) == 1:
        return "none"
    heads = {
        c.index: tuple(None if cell == blank else cell for cell in layout.with_gaps(c.index))
        for c in columns
        if is_numeric(c)
    }
    filled = {index: len(cells) - cells.count(None) for index, cells in heads.items()}
    gapped = [
        c
        for c in columns
        if c.index in heads and 5 * heads[c.index].count(None) >= len(layout.sample)
    ]
    sparse = [column for column in gapped if _is_sparse(heads[column.index])]
    if not sparse:
        return "none"
    rings = next((heads[column.index] for column in columns if column.kind == "ring"), ())
    if len(set(rings) - {None}) > 0.9 * len(layout.sample):
        return "none"
    sensors = [c for c in columns if c.index in heads and c.kind not in (*PLACES, "counter")]
    lone = [column for column in sparse if column in sensors]
    repeats = sum(_repeats(heads[column.index]) for column in sensors)
    on_change = repeats <= 0.05 * sum(filled[column.index] for column in sensors)
    telling = any(column.kind for column in lone) or 3 * len(lone) >= len(sensors) > 1
    slower = any(
        c.kind in LOADS and 1 < filled[c.index] <= len(layout.sample) / 2 + 1 for c in lone
    )
    ring_once = any(c.kind == "ring" for c in sparse) and not _repeats(rings)
    # Busy sensors leave few cells empty, each in rows of its own.
    gaps = {tuple(cell is None for cell in heads[column.index]) for column in sensors}
    telling = telling or (ring_once and len(gaps) > 2)
    if any(column.kind == "time" for column in columns) and ((on_change and telling) or slower):
        return "all"
    return "ring" if ring_once else "none"


def _is_sparse(cells: tuple[Cell, ...]) -> bool:
    runs = [len(list(run)) for filled, run in groupby(cell is not None for cell in cells) if filled]
    if len(runs) > 1:
        return sum(runs) <= 4 * len(runs)
    return runs == [1] and len(cells) > 3 and (cells[0] is not None or cells[-1] is not None)


def _repeats(cells: tuple[Cell, ...]) -> int:
    return sum(cell is not None and cell == below for cell, below in pairwise(cells))


def filled(
    converted: Iterable[tuple[Batch, Measured]], columns: list[Column], hold: str
) -> Iterator[Batch]:
    """The batches, with values held in the direction of time."""
    carried: dict[str, float] = {}
    label: str | None = None
    waiting: list[tuple[Batch, Measured]] = []

    def fill(batch: Batch, measured: Measured, way: int) -> Batch:
        nonlocal label
        for column in columns:
            if column.index in measured.values and (hold == "all" or column.kind == "ring"):
                values, name = measured.values[column.index][::way], str(column.name)
                spoilt = measured.failed.get(column.index, np.zeros(len(values), bool))[::way]
                values[:] = _held(values, ~np.isnan(values) | spoilt, carried.get(name, np.nan))
                carried[name] = values[-1]
        ground = batch.ground or []
        for row in range(len(ground))[::way]:
            label = ground[row] = ground[row] or label
        return batch

    for batch, measured in converted:
        time = batch.columns.get("time", np.empty(0))
        if hold == "none" or not length(batch.columns):
            yield batch
        elif waiting or (hold == "all" and not carried and np.sign(np.diff(time)).sum() < 0):
            waiting.append((batch, measured))
            if sum(len(b.lines) * len(b.columns) for b, _ in waiting) > MAX_READINGS:
                raise Refusal(
                    f"A file that is logged on change and lists the newest row first may have "
                    f"{MAX_READINGS:,} cells. Export it with the oldest first."
                )
        else:
            yield fill(batch, measured, 1)
    for batch, measured in reversed(waiting):
        yield fill(batch, measured, -1)


def _held(values: Floats, written: np.ndarray, before: float) -> Floats:
    source = np.maximum.accumulate(np.where(written, np.arange(len(values)), -1))
    return np.where(source < 0, before, values[source])
