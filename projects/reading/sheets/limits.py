"""A table of limits, and a list of tags."""

import math
from collections.abc import Iterator
from typing import Any

from projects.errors import Refusal
from projects.reading.files.grid import Cell
from projects.reading.files.packed import Opener
from projects.reading.headers.names import take_apart
from projects.reading.options import Options, header_key
from projects.reading.sheets.fields import Sheet, read_sheets
from projects.reading.values.units import factor

_SIDES = {
    "below": ("below", "min", "minimum", "lower", "low", "lower limit"),
    "above": ("above", "max", "maximum", "upper", "high", "upper limit"),
}
_BOUNDS = {
    f"{level} {side}".strip(): [
        f"{one} {other}".strip() for word in words for one, other in ((level, word), (word, level))
    ]
    for level in ("", "amber", "red")
    for side, words in _SIDES.items()
}
_PLACES = {
    "first_ring": ("first ring", "from ring", "ring from", "start ring"),
    "last_ring": ("last ring", "to ring", "ring to", "end ring"),
    "from_chainage": ("from chainage", "chainage from", "start chainage"),
    "to_chainage": ("to chainage", "chainage to", "end chainage"),
}
_LIMITS = {
    "column": ("channel", "column", "tag", "parameter", "formula", "name"),
    **_BOUNDS,
    **_PLACES,
    "level": ("level", "band", "colour", "color"),
    "unit": ("unit", "units"),
    "seconds": ("seconds", "duration", "minimum duration", "min duration", "for at least", "delay"),
    "minutes": ("minutes",),
    "figure": ("figure", "ring figure", "applies to"),
    "ground_class": ("ground class", "ground", "class", "rock class"),
    "while_boring": ("while boring", "only while boring"),
}
_REMARKS = {"remark": ("remark", "remarks", "note", "notes", "comment", "description", "no", "#")}
_WORDS: dict[str, dict[str, Any]] = {
    "level": {"": "red", "red": "red", "alarm": "red"}
    | dict.fromkeys(("amber", "yellow", "warning"), "amber"),
    "figure": {"": "", "row": "", "value": "", "increase": "increase"}
    | dict.fromkeys(("mean", "average"), "mean")
    | dict.fromkeys(("min", "least"), "min")
    | dict.fromkeys(("max", "greatest"), "max"),
    "while_boring": dict.fromkeys(("", "yes", "true", "1"), True)
    | dict.fromkeys(("no", "false", "0"), False),
}
_TAGS = {
    "tag": (
        "tag",
        "tag name",
        "tag id",
        "header",
        "column",
        "sensor",
        "id",
        "code",
        "number",
        "no",
    ),
    "label": ("label", "name", "description", "text", "designation", "bezeichnung", "名称"),
    "unit": ("unit", "units", "eng units", "einheit", "单位"),
}


def _text(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell or "").split())


def _sheets(file: Opener, name: str, fields: Any, *needed: tuple[str, ...]) -> Iterator[Sheet]:
    for sheet in read_sheets(file, name, fields, {}, Options(of_words=True)):
        for one_of in needed:
            if not sheet.columns.keys() & set(one_of):
                called = " or ".join(f"“{fields[field][0]}”" for field in one_of[:2])
                raise Refusal(f"The table needs a column headed {called}.")
        for line, why in sheet.rejected:
            raise Refusal(f"Line {line}: {why}")
        yield sheet


def read_tags(file: Opener, name: str) -> dict[str, dict[str, str]]:
    tags = {}
    for sheet in _sheets(file, name, _TAGS, ("tag",), ("label", "unit")):
        for key, label, unit in zip(*(map(_text, sheet.column(f)) for f in _TAGS), strict=True):
            given = {"label": label, "unit": unit.strip("[]").removeprefix("-")}
            if key and any(given.values()):
                tags[key] = {part: words for part, words in given.items() if words}
    return tags


def read_limits(file: Opener, name: str) -> Iterator[tuple[int, dict[str, Any], dict[str, str]]]:
    """Each limit's line, its fields, and the unit in which each bound is written, if any."""
    for sheet in _sheets(file, name, _LIMITS | _REMARKS, ("column",), tuple(_BOUNDS)):
        # A column that was passed over could be a condition, without which a limit is wrong.
        for index, header in enumerate(sheet.source.layout.headers):
            if index not in sheet.columns.values() and not header.lower().startswith("column "):
                known = ", ".join(headers[0] for headers in (_LIMITS | _REMARKS).values())
                raise Refusal(
                    f"The column “{header}” is not understood. A table may have: {known}."
                )
        numbers = {field: _numbers(sheet, field) for field in (*_BOUNDS, *_PLACES)}
        times = _numbers(sheet, "seconds", "s"), _numbers(sheet, "minutes", "min")
        for n, line in enumerate(sheet.lines):
            minutes = times[1][n]
            shared = {field: _word(sheet, field, n) for field in _WORDS}
            shared |= {field: _text(sheet.column(field)[n]) for field in ("column", "ground_class")}
            shared |= {field: numbers[field][n] for field in _PLACES}
            shared["seconds"] = times[0][n] if minutes is None else 60 * minutes
            given = {field for field in _BOUNDS if numbers[field][n] is not None}
            for level in sorted({field.rpartition(" ")[0] for field in given} or {""}):
                fields = {side: f"{level} {side}".strip() for side in _SIDES}
                units = {
                    side: _text(sheet.column("unit")[n])
                    or take_apart(sheet.header(field)).unit
                    or ""
                    for side, field in fields.items()
                    if field in given
                }
                bounds = {side: numbers[field][n] for side, field in fields.items()}
                yield line, shared | bounds | {"level": level or shared["level"]}, units


def _word(sheet: Sheet, field: str, n: int) -> Any:
    text, known = _text(sheet.column(field)[n]), _WORDS[field]
    if header_key(text) not in known:
        words = ", ".join(filter(None, known))
        raise Refusal(f"Line {sheet.lines[n]}: “{text}” is none of {words}.")
    return known[header_key(text)]


def _numbers(sheet: Sheet, field: str, unit: str = "") -> list[float | None]:
    written = unit and field in sheet.columns and take_apart(sheet.header(field)).unit
    scale = (factor(written, unit) if written else None) or 1
    values = sheet.numbers(field)
    for line, cell, value in zip(sheet.lines, sheet.column(field), values, strict=True):
        if not math.isfinite(value) and _text(cell).strip("-–"):
            raise Refusal(f"Line {line}: “{_text(cell)}” is not a number.")
    return [value * scale if math.isfinite(value) else None for value in values]
