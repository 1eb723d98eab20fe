"""Tells a table with a line per tag and time, or a time column per tag, from one of plain rows."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from projects.reading.channels import CHANNELS, PLACES, TABLE
from projects.reading.files.grid import Layout, text
from projects.reading.headers.column import Column
from projects.reading.headers.layout import is_text
from projects.reading.headers.names import plain_key, recognise, without_machine
from projects.reading.historians.quality import quality_columns
from projects.reading.options import IGNORE, ColumnMap
from projects.reading.values import dates, times
from projects.reading.values.numbers import is_number

_NO_NAME = re.compile(r"column \d+$| \(repeat \d+\)$")
_MOST_COLUMNS_OF_LINES = 20


@dataclass
class Group:
    """Columns whose cells share a time. With a `tag` column, that names each line's value.

    `named` has the columns that are a tag by themselves, with their names.
    """

    time: dict[str, int]
    named: dict[int, str] = field(default_factory=dict)
    tag: int | None = None
    values: list[int] = field(default_factory=list)
    quality: int | None = None
    unit: int | None = None
    machine: int | None = None


def find_groups(layout: Layout, columns: list[Column]) -> list[Group]:
    """None for a table of plain rows. `columns` are as they would be read in such a table."""
    timed = any(column.kind == "time" for column in columns)
    lines = _line_per_tag(layout, columns) if timed else None
    return [lines] if lines else _time_per_tag(layout)


def without_tags(layout: Layout, *mappings: ColumnMap) -> list[ColumnMap]:
    """The entry for a tag is none for the table's own column of the same name."""
    narrow = len(layout.headers) <= _MOST_COLUMNS_OF_LINES
    rows = [row.cells for row in layout.sample if narrow and any(map(is_number, row.cells))]
    tags = {cell for cells in rows for cell in cells if is_text(cell)}
    return [{key: entry for key, entry in each.items() if key not in tags} for each in mappings]


def _headed(layout: Layout, role: str, among: range | list[int]) -> list[int]:
    """The columns that have one of this role's headers, the best first."""
    keys = {n: plain_key(_NO_NAME.sub("", layout.headers[n])) for n in among}
    ranks = {key: rank for rank, key in enumerate(TABLE["tag_lines"][role])}
    return sorted((n for n in among if keys[n] in ranks), key=lambda n: ranks[keys[n]])


def _line_per_tag(layout: Layout, columns: list[Column]) -> Group | None:
    # Where the header is lost, a tag stands in its place and passes for a column's name.
    columns = [Column(c.index, c.header) if _recurs(c, layout) else c for c in columns]
    measured = (c for c in columns if c.kind in CHANNELS and c.kind not in (*PLACES, "counter"))
    free = [c.index for c in columns if c.kind not in (*PLACES, IGNORE)]
    values = _headed(layout, "value", free)
    if any(column.index not in values for column in measured):
        return None
    filled = [index for index in free if layout.column(index)]
    tag = next((index for index in filled if _names_channels(layout, index)), None)
    if tag is not None and not values:
        after = (index for index in filled if index > tag)
        values = [index for index in after if any(map(is_number, layout.column(index)))][:1]
    if tag is None:
        tag = next(iter(_headed(layout, "tag", filled)), None)
    if tag is None or not values:
        return None
    return Group(
        time={column.part: column.index for column in columns if column.kind == "time"},
        named={c.index: c.header for c in columns if c.kind in ("ring", "chainage")},
        tag=tag,
        values=values,
        quality=next(iter(_headed(layout, "quality", free)), None),
        unit=next(iter(_headed(layout, "unit", free)), None),
        machine=next((n for n in _headed(layout, "machine", free) if n != tag), None),
    )


def _recurs(column: Column, layout: Layout) -> bool:
    cells = layout.column(column.index)
    return column.kind != "time" and column.header in cells and all(map(is_text, cells[:3]))


def _names_channels(layout: Layout, index: int) -> bool:
    cells = layout.column(index)
    if not is_text(cells[0]):
        return False
    guesses = map(recognise, without_machine(list({text(cell)[:200] for cell in cells})))
    kinds = {found[0].kind for found in guesses if found and not found[0].symbol}
    return len(kinds - {"time", "ground_class", "counter"}) > 1


def _time_per_tag(layout: Layout) -> list[Group]:
    """Runs of columns, each with its own time, which are headed alike or go at different rates."""
    shapes = {n: _shape(layout, n) for n in range(len(layout.headers))}
    starts = [n for n, shape in shapes.items() if shape in ("stamp", "date", "epoch", "serial")]
    if len(starts) < 2:
        return []
    runs = [list(range(start + 1, end)) for start, end in pairwise([*starts, len(shapes)])]
    if starts[0] > 0 and not runs[-1]:
        # Each time stands after its values.
        runs = [list(range(start + 1, end)) for start, end in pairwise([-1, *starts])]
    groups, forms, qualities = [], set(), quality_columns(layout.headers)
    for start, rest in zip(starts, runs, strict=True):
        group = Group({"date": start})
        if rest and shapes[rest[0]] in ("clock", "fraction"):
            group.time["clock"] = rest.pop(0)
        own = [index for index in rest if index in qualities]
        group.quality = next(iter(_headed(layout, "quality", rest) or own), None)
        heading = _NO_NAME.sub("", layout.headers[start])
        for index in (n for n in rest if n != group.quality and layout.column(n)):
            bare = not _NO_NAME.sub("", layout.headers[index]) or _headed(layout, "value", [index])
            # Some exports write the tag above its times, and nothing of note above its values.
            above_times = bare and heading and not _is_time(heading) and not group.named
            group.named[index] = heading if above_times else layout.headers[index]
        if group.named:
            forms.add(frozenset(_words(heading) - _words(" ".join(group.named.values()))))
            groups.append(group)
    alike = len(forms - {frozenset()}) <= 1
    return groups if len(groups) > 1 and (alike or _rates_differ(layout, groups)) else []


def _rates_differ(layout: Layout, groups: list[Group]) -> bool:
    """A ring's start and end keep pace with each other, unlike the times of two tags."""
    steps = []
    for group in groups:
        cells = layout.column(group.time.get("clock", group.time["date"]))
        clocks = [clock for cell in cells if (clock := dates.split(text(cell)).clock) is not None]
        if len(clocks) > 5 and (step := median(abs(b - a) for a, b in pairwise(clocks))):
            steps.append(step)
    return bool(steps) and max(steps) >= 1.9 * min(steps) and min(steps) <= 600 * times.MICRO


def _shape(layout: Layout, index: int) -> str | None:
    """Numbers are times only under a header that says so."""
    if not (cells := layout.column(index)):
        return None
    if is_number(cells[0]) and not any(map(_is_time, _words(layout.headers[index]))):
        return None
    return times.shape(cells)


def _is_time(header: str) -> bool:
    return any(guess.kind == "time" for guess in recognise(header))


def _words(header: str) -> set[str]:
    return set(re.findall(r"[a-z]+|时间|時間|[^\W\d_]", _NO_NAME.sub("", header).casefold()))
