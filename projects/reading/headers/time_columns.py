"""Chooses the columns that hold the time, and the part of it that each holds.

The parts are "date" (which may be a whole stamp), "clock", "digits" (a clock such as 80010),
"half" (AM or PM), and those under [time_parts] in channels.toml.
"""

from itertools import pairwise

from projects.reading.channels import TABLE
from projects.reading.files.grid import Cell, Layout, text
from projects.reading.headers.column import RECOGNISED, Column
from projects.reading.headers.layout import is_text
from projects.reading.headers.names import plain_key, take_apart
from projects.reading.options import IGNORE
from projects.reading.values import dates, times
from projects.reading.values.numbers import is_number, readings
from projects.reading.values.units import expression

_WRITTEN = ("stamp", "date", "clock")
_PART_OF = {header: part for part, headers in TABLE["time_parts"].items() for header in headers}
_RANGES = {"year": (0, 2100), "month": (1, 12), "day": (1, 31)} | {
    part: (0, most) for part, (_, most) in times.COUNTED.items()
}
_CALENDAR = ("year", "month", "day")


def time_shape(column: Column, layout: Layout) -> str | None:
    shape = times.shape(layout.column(column.index))
    if shape in _WRITTEN or column.origin != RECOGNISED:
        return shape
    # A count of seconds or of running hours passes through the range of Excel's days.
    plainly_time = column.rank % 100 < 3 or column.rank < 0
    return (
        shape if shape == "epoch" or (plainly_time and not expression(column.unit or "")) else None
    )


def choose_time(columns: list[Column], layout: Layout) -> None:
    """Leaves as the time one column of stamps, or the columns that make up one."""
    parts = _named_parts(columns, layout)
    shapes: dict[int, str | None] = {}
    for column in (column for column in columns if column not in parts.values()):
        if column.kind == "time":
            shapes[column.index] = time_shape(column, layout)
        elif column.origin == RECOGNISED and column.kind in (None, "counter"):
            cells = layout.column(column.index)
            if not all(map(is_number, cells[:3])) and times.shape(cells) in _WRITTEN:
                column.kind, column.rank = "time", 1000
                shapes[column.index] = times.shape(cells)
    for index in [index for index, shape in shapes.items() if shape == "date"]:
        # Beside a date, 08.01.20 is a time of day.
        written = {text(cell) for cell in layout.column(index)}
        dotted = all(times.bare_digits(cell) != cell for cell in written)
        if (
            dotted
            and 2 * len(written) > len(layout.sample)
            and [*shapes.values()].count("date") > 1
        ):
            shapes[index] = None

    def merit(column: Column) -> tuple[bool, int, bool, int, int]:
        # An export's own time stamp is the same on every row, unlike the time of a sample.
        cells = layout.column(column.index)
        constant = len(set(cells)) == 1 and not _is_day(column, layout)
        coarse = shapes[column.index] == "date" and "clock" not in shapes.values()
        return times.is_rounded(cells), column.origin, constant or coarse, *column.precedence[1:]

    candidates = sorted((columns[index] for index in shapes), key=merit)
    dated = [c for c in candidates if shapes[c.index] in ("stamp", "date", "epoch", "serial")]
    clocks = [c for c in candidates if shapes[c.index] in ("clock", "fraction")]
    mapped = [c for c in candidates if c.origin != RECOGNISED and c not in clocks]
    chosen: dict[str, Column] = {}
    if not dated and parts.keys() >= set(_CALENDAR):
        chosen = {part: parts[part] for part in _CALENDAR}
    elif dated or mapped:
        chosen = {"date": (dated or mapped)[0]}
    if chosen and ("date" not in chosen or _is_day(chosen["date"], layout)):
        others = [c for c in candidates if c not in dated[:1] and c not in chosen.values()]
        chosen |= _time_of_day(clocks, others, parts, layout)
    chosen |= _finer_parts(chosen, parts, layout) if chosen else {}
    for part, column in chosen.items():
        column.kind, column.part, column.unit = "time", part, None
    first = next(iter(chosen.values()), None)
    for column in (*candidates, *(c for c in parts.values() if c.kind == "time")):
        if column not in chosen.values():
            _pass_over(
                column, "stamp" if column in dated else shapes.get(column.index), first, layout
            )


def _pass_over(column: Column, shape: str | None, chosen: Column | None, layout: Layout) -> None:
    cells = layout.column(column.index)
    if chosen and shape in _WRITTEN:
        column.kind, column.note = IGNORE, f"The time is read from “{chosen.header}”."
    elif shape == "clock":
        column.unmap(f"“{column.header}” has times of day but no dates, so it is not the time.")
    elif any(map(is_text, cells)) and column.rank < 3:
        column.unmap(f"“{column.header}” holds “{text(cells[0])}”, which is no date.", not chosen)
    else:
        lost = cells and not chosen and column.rank < 3 and not column.unit
        column.unmap(
            f"“{column.header}” holds “{text(cells[0])}”, which is no date." if lost else ""
        )
        column.kind = "counter" if cells and all(map(is_number, cells)) else None


def _named_parts(columns: list[Column], layout: Layout) -> dict[str, Column]:
    """The columns that may be parts of a time, by their headers and their values."""
    parts: dict[str, Column] = {}
    # As in PLC_Year and PLC_Month.
    keys = (plain_key(header) for header in layout.headers if header.lower().endswith("year"))
    prefix = next(keys, "").removesuffix("year")
    for column in columns:
        if column.kind != "time" and (
            column.origin != RECOGNISED or column.kind not in (None, "counter")
        ):
            continue
        if not (cells := layout.column(column.index)):
            continue
        header = column.header.partition(" (repeat ")[0]
        part = _PART_OF.get(key := plain_key(header).removeprefix(prefix)) or _PART_OF.get(
            plain_key(take_apart(header).name)
        )
        # MM is the month until there is one.
        part = "month" if key in ("m", "mm") and not parts.keys() & {"month", "hour"} else part
        part = "second_of_day" if part == "second" and _counts_up(cells, parts) else part
        if part:
            low, high = _RANGES[part]
            fits = sum(
                _is_count(cell, low, high, whole=not part.startswith("second")) for cell in cells
            )
            fits += part == "month" and sum(dates.month_named(text(cell)) > 0 for cell in cells)
        else:
            part, cells = "half", cells[:10]
            fits = sum(len(text(c)) > 1 and times.half_of(text(c)) is not None for c in cells)
        # A row of totals or of units may stand among them.
        if fits >= 0.8 * len(cells):
            parts.setdefault(part, column)
    return parts


def _counts_up(cells: list[Cell], parts: dict[str, Column]) -> bool:
    """Seconds that pass a minute and never fall, but at midnight, are the day's."""
    values = [readings(text(cell)).point or 0 for cell in cells]
    falls = any(0 < before - after < 43_200 for before, after in pairwise(values))
    return "minute" not in parts and len(values) > 5 and max(values) > 60 and not falls


def _is_count(cell: Cell, low: int, high: int, whole: bool) -> bool:
    both = readings(text(cell))
    value = both.comma if both.point is None else both.point
    return value is not None and low <= value <= high and (value.is_integer() or not whole)


def _time_of_day(
    clocks: list[Column], others: list[Column], parts: dict[str, Column], layout: Layout
) -> dict[str, Column]:
    if clocks:
        return {"clock": clocks[0]}
    if "second_of_day" in parts:
        return {"second_of_day": parts["second_of_day"]}
    if "hour" in parts and ("minute" in parts or plain_key(parts["hour"].header) != "hours"):
        return {part: parts[part] for part in ("hour", "minute", "second") if part in parts}
    for column in others:
        cells = [times.bare_digits(text(cell)) for cell in layout.column(column.index)]
        if cells and all(cell.isdecimal() and len(cell) <= 6 for cell in cells):
            clocked = all(
                int(c[-2:]) < 60 and int(c) % 10_000 < 6000 and int(c) < 240_000 for c in cells
            )
            # Fewer digits may as well be hours and minutes, or a count of seconds.
            if (
                clocked
                and not column.unit
                and (max(map(len, cells)) > 4 or column.origin != RECOGNISED)
            ):
                return {"digits": column}
    return {}


def _finer_parts(
    chosen: dict[str, Column], parts: dict[str, Column], layout: Layout
) -> dict[str, Column]:
    """AM or PM, and the seconds or their fractions that the chosen columns lack."""
    finest = list(chosen.values())[-1]
    cells = [text(cell) for cell in layout.column(finest.index)]
    if not (parts and cells) or (finest is chosen.get("date") and _is_day(finest, layout)):
        return {}
    clocks = [dates.split(cell).clock or 0 for cell in cells]
    lacks = {"half"}
    if not any(clock % times.MICRO for clock in clocks):
        lacks |= {"millisecond", "microsecond", "nanosecond"}
    repeats = len(set(cells)) < len(cells) or ("second" in parts and parts["second"].kind == "time")
    if repeats and ":" in cells[0] and not any(clock % (60 * times.MICRO) for clock in clocks):
        lacks.add("second")
    return {part: column for part, column in parts.items() if part in lacks}


def _is_day(column: Column, layout: Layout) -> bool:
    cells = layout.column(column.index)[:20]
    shape = times.shape(cells)
    return shape == "date" or (shape == "serial" and all(text(c).isdecimal() for c in cells))
