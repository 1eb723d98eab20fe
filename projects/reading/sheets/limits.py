"""A table of limits, and a list of tags."""

import math
import re
from collections.abc import Iterator
from typing import Any

from projects.errors import Refusal
from projects.reading.files.grid import Cell
from projects.reading.files.packed import Opener
from projects.reading.headers.names import take_apart
from projects.reading.options import Options, header_key
from projects.reading.sheets.fields import Sheet, read_sheets
from projects.reading.values.numbers import halves, is_no_value, is_number
from projects.reading.values.units import factor

_SIDES = {
    "below": ("below", "min", "minimum", "lower", "low", "lo", "untergrenze", "下限"),
    "above": ("above", "max", "maximum", "upper", "high", "hi", "obergrenze", "上限"),
}
_LEVELS = {
    "amber": ("amber", "yellow", "orange", "warning", "warnung", "gelb", "预警"),
    "red": ("red", "alarm", "rot", "报警"),
}
_BOUNDS = {
    f"{level} {side}".strip(): [
        f"{one} {other}{tail}".strip()
        for word in words
        for colour in _LEVELS.get(level, [""])
        for one, other in ((colour, word), (word, colour))
        for tail in ("", " limit")
    ]
    for level in ("", *_LEVELS)
    for side, words in _SIDES.items()
}
# A control system's outer pair.
_BOUNDS["red below"] += ["lolo", "low low", "ll"]
_BOUNDS["red above"] += ["hihi", "high high", "hh"]
# One cell for both sides, such as 3.0-4.2, >40 or ±50.
_BANDS = {
    level: [f"{colour}{tail}" for colour in colours for tail in ("", " limit", " band", " level")]
    for level, colours in _LEVELS.items()
}
_UNIT = ("unit", "units", "uom", "eng units", "*engineeringunit", "einheit", "单位")
_PLACES = {
    "first_ring": ("first ring", "from ring", "ring from", "start ring"),
    "last_ring": ("last ring", "to ring", "ring to", "end ring"),
    "from_chainage": ("from chainage", "chainage from", "start chainage"),
    "to_chainage": ("to chainage", "chainage to", "end chainage"),
}
_LIMITS = {
    "column": ("channel", "column", "tag", "parameter", "formula", "name", "signal", "参数"),
    **_BOUNDS,
    **_BANDS,
    **_PLACES,
    "rings": ("rings", "ring", "ring range"),
    "level": ("level", "band", "colour", "color"),
    "unit": _UNIT,
    "seconds": ("seconds", "minutes", "*duration", "for at least", "delay", "dauer"),
    "figure": ("figure", "ring figure", "applies to"),
    "ground_class": ("ground class", "ground", "class", "rock class"),
    "while_boring": ("while boring", "only while boring"),
}
_REMARK = re.compile(
    r"column \d|(remark|note|comment|description|no|#|target|action|response|bemerkung)s?\b|备注"
)
_OPEN = re.compile(r"all|end|start|launch", re.IGNORECASE)
_WORDS: dict[str, dict[str, Any]] = {
    "level": {"": "red"} | {word: level for level, words in _LEVELS.items() for word in words},
    "figure": {"": "", "row": "", "value": "", "increase": "increase"}
    | dict.fromkeys(("mean", "average"), "mean")
    | dict.fromkeys(("min", "least"), "min")
    | dict.fromkeys(("max", "greatest"), "max"),
    "while_boring": dict.fromkeys(("", "yes", "true", "1"), True)
    | dict.fromkeys(("no", "false", "0"), False),
}
_TAGS = {
    "tag": (
        *("tag", "tag name", "tag id", "tag no", "tag number", "header", "column", "sensor"),
        *("variable", "address", "位号", "id", "code", "number", "no"),
    ),
    "label": ("label", "name", "text", "designation", "bezeichnung", "名称"),
    "description": ("*description", "comment", "beschreibung", "描述"),
    "unit": _UNIT,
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
    for sheet in _sheets(file, name, _TAGS, ("tag", "label"), ("label", "unit", "description")):
        keys, labels, descriptions, units = (map(_text, sheet.column(field)) for field in _TAGS)
        if "tag" not in sheet.columns:
            keys, labels = labels, map(_text, sheet.column("description"))
        for key, label, description, unit in zip(keys, labels, descriptions, units, strict=True):
            given = {"label": label or description, "unit": unit.strip("[]").removeprefix("-")}
            if key and any(given.values()):
                tags[key] = {part: words for part, words in given.items() if words}
    return tags


def read_limits(file: Opener, name: str) -> Iterator[tuple[int, dict[str, Any], dict[str, str]]]:
    """Each limit's line, its fields, and the unit in which each bound is written, if any."""
    for sheet in _sheets(file, name, _LIMITS, ("column",), (*_BOUNDS, *_BANDS)):
        # A column that was passed over could be a condition, without which a limit is wrong.
        for index, header in enumerate(sheet.source.layout.headers):
            if index not in sheet.columns.values() and not _REMARK.match(header.lower()):
                known = ", ".join(headers[0] for headers in _LIMITS.values())
                raise Refusal(
                    f"The column “{header}” is not understood. A table may have: {known}, remark."
                )
        for level in _LEVELS:
            _take_apart(sheet, level, f"{level} below", f"{level} above")
        _take_apart(sheet, "rings", "first_ring", "last_ring")
        numbers = {field: _numbers(sheet, field) for field in (*_BOUNDS, *_PLACES)}
        seconds, columns = sheet.seconds("seconds", 1), sheet.filled_down("column")
        for n, line in enumerate(sheet.lines):
            shared = {field: _word(sheet, field, n) for field in _WORDS}
            shared["column"] = column = _text(columns[n])
            shared["ground_class"] = re.sub(
                "(?i)^(all|any|-)$", "", _text(sheet.column("ground_class")[n])
            )
            if (duration := _text(sheet.column("seconds")[n])).count(":") == 1:
                raise Refusal(f"Line {line}: write {duration} with its unit, as in 30 s or 2 min.")
            shared["seconds"] = _checked(seconds[n], duration, line)
            for field in _PLACES:
                value, unit = numbers[field][n]
                station = "+" in _text(sheet.column(field)[n])
                shared[field] = value and value * (1 if station else factor(unit or "m", "m") or 1)
            given = {field for field in _BOUNDS if numbers[field][n][0] is not None}
            levels = {field.rpartition(" ")[0] for field in given}
            # Low and High beside LoLo and HiHi are the inner band.
            plain = "amber" if "red" in levels and "level" not in sheet.columns else shared["level"]
            line_unit = _text(sheet.column("unit")[n]).strip("-[]") or take_apart(column).unit or ""
            for level in sorted(levels or {""}):
                sides = {side: numbers[f"{level} {side}".strip()][n] for side in _SIDES}
                bounds = {side: value for side, (value, _) in sides.items()}
                units = {s: unit or line_unit for s, (v, unit) in sides.items() if v is not None}
                yield line, shared | bounds | {"level": level or plain}, units


def _take_apart(sheet: Sheet, field: str, low: str, high: str) -> None:
    """Makes a column for each end of the ranges in this one."""
    if field not in sheet.columns:
        return
    ends: list[tuple[Cell, Cell]] = []
    for line, cell in zip(sheet.lines, sheet.column(field), strict=True):
        written = _text(cell)
        rest = written.lstrip("<>≤≥=±+/- ")
        if written.startswith(("±", "+/-")):
            ends.append((f"-{rest}", rest))
        elif written.startswith(("<", "≤", ">", "≥")):
            bound = written.lstrip("<>≤≥= ")
            ends.append((bound, None) if written[0] in "<≤" else (None, bound))
        elif (both := halves(written)) or field == "rings" or not is_number(cell):
            ends.append(both or (cell, cell))
        else:
            raise Refusal(
                f"Line {line}: {written} may be a least or a greatest value. Write it as "
                f"<{written} or >{written}."
            )
    for name, cells in zip((low, high), zip(*ends, strict=True), strict=False):
        sheet.columns[name], sheet.cells[name] = sheet.columns[field], list(cells)


def _word(sheet: Sheet, field: str, n: int) -> Any:
    text, known = _text(sheet.column(field)[n]), _WORDS[field]
    if header_key(text) not in known:
        words = ", ".join(filter(None, known))
        raise Refusal(f"Line {sheet.lines[n]}: “{text}” is none of {words}.")
    return known[header_key(text)]


def _numbers(sheet: Sheet, field: str) -> list[tuple[float | None, str]]:
    cells = sheet.column(field)
    read = zip(sheet.lines, cells, sheet.numbers(field, cells), strict=True)
    return [(_checked(value, cell, line), unit) for line, cell, (value, unit) in read]


def _checked(value: float, cell: Cell, line: int) -> float | None:
    if math.isfinite(value):
        return value
    # A spreadsheet's error is a limit that was lost.
    written = _text(cell)
    if written and not (_OPEN.fullmatch(written) or (is_no_value(cell) and written[0] != "#")):
        raise Refusal(f"Line {line}: “{written}” is not a number.")
    return None
