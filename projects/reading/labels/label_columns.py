"""Finds the class and the two ends of an interval among the columns of a label table."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from projects.reading.files.grid import Layout, text
from projects.reading.headers.layout import is_text
from projects.reading.headers.mapping import matches
from projects.reading.headers.names import recognise, take_apart, words
from projects.reading.labels.classes import guess_scheme
from projects.reading.options import ColumnMap, Entry, Question
from projects.reading.values import times
from projects.reading.values.numbers import halves, in_hundreds, readings
from projects.reading.values.units import factor

AXES = ("chainage", "ring", "time")
_ENDS = {"from": "start", "to": "end"}
_DESIGNED = re.compile(r"(?i)(design(ed)?|predicted|expected|baseline|planned|prognose|soll|设计)")
_MET = re.compile(r"(?i)\bas\b|(mapped|encountered|observed|built|angetroffen)")
_HOW = (
    'By API, name the columns in the mapping, as in {"Start": {"channel": "from", "unit": "m"}, '
    '"End": {"channel": "to"}, "Class": {"channel": "ground_class"}}. The unit may also be '
    '"ring" or "time".'
)


@dataclass
class LabelColumns:
    """``spans`` is for one column that holds both ends. ``length`` is beside a lone start."""

    label: int
    axis: str
    positions: list[int]
    factor: float = 1.0
    spans: bool = False
    length: int | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class _Position:
    index: int
    given: bool
    axis: str | None
    end: str | None
    unit: str | None


def find_columns(layout: Layout, given: ColumnMap, design: bool) -> LabelColumns:
    entries = {index: given[key] for index, key in matches(given, layout.headers).items()}
    if absent := given.keys() - set(matches(given, layout.headers).values()):
        raise Question(f"The mapping names “{min(absent)}”, which the file lacks.", hint=_HOW)
    filled = [index for index in range(len(layout.headers)) if layout.column(index)]
    found = [p for index in filled if (p := _position(layout, index, entries.get(index)))]
    chosen = _choose(found)
    if not chosen:
        raise Question(
            "No column says where the classes lie, by chainage, ring or time.", hint=_HOW
        )
    label = _label(
        layout, entries, [n for n in filled if n not in {p.index for p in found}], design
    )
    indices, notes = [position.index for position in chosen], []
    axis = next((position.axis for position in chosen if position.axis), None)
    if axis is None:
        axis = _axis_by_values(layout, indices)
        notes.append(f"The headers name no axis, so the positions are read as {axis}.")
    cells = [text(cell) for cell in layout.column(indices[0])]
    spans = len(chosen) == 1 and axis != "time" and any(map(halves, cells))
    unit = next((position.unit for position in chosen if position.unit), None)
    # A station such as 12+345 is in metres, whatever its header says.
    hundreds = any(in_hundreds(end) for cell in cells for end in halves(cell) or [cell])
    if hundreds and not unit:
        raise Question(
            f"Stations such as “{cells[0]}” may be in feet or in metres. Give the unit.", hint=_HOW
        )
    measured = axis == "chainage" and unit and (hundreds or not any("+" in cell for cell in cells))
    scale = factor(unit, "m") if unit and measured else 1.0
    if scale is None:
        raise Question(f"“{unit}” is not a unit of chainage.", hint=_HOW)
    where = " and ".join(f"“{layout.headers[index]}”" for index in indices)
    notes.insert(0, f"Classes are read from “{layout.headers[label]}”, placed by {where}.")
    lengths = (n for n in filled if words(take_apart(layout.headers[n]).name) == {"length"})
    length = next(lengths, None) if len(indices) == 1 and axis == "chainage" else None
    return LabelColumns(label, axis, indices, scale, spans, length, notes)


def _position(layout: Layout, index: int, entry: Entry | None) -> _Position | None:
    header, unit_below = layout.headers[index], layout.units[index]
    name, unit, _ = take_apart(header)
    unit = (entry and entry.get("unit")) or unit_below or unit
    guess = next((g for g in recognise(header, unit_below) if g.kind in AXES), None)
    said = words(name) or frozenset()
    end = next((word for word in _ENDS.values() if word in said), guess and guess.position)
    axis = guess.kind if guess else None
    # In a table of the ground, unlike in a log, "Ch" and "km" are the chainage.
    if said - {end} == {"cutterhead"} or re.fullmatch(r"(?i)\w*[ _]?km|km[ _]?\w*", name):
        axis, unit = "chainage", unit or (None if "cutterhead" in said else "km")
        end = next(iter((words(re.sub("(?i)km", "", name)) or set()) & {"start", "end"}), None)
    elif end and said - {end} in ({"number"}, {"segment"}):
        axis = "ring"
    elif not guess and said != {end}:
        end = None
    unit = unit or (guess and guess.unit)
    if entry:
        if entry["channel"] not in (*AXES, *_ENDS):
            return None
        axis = entry["channel"] if entry["channel"] in AXES else axis
        end = _ENDS.get(str(entry["channel"]), end)
    if unit in AXES:
        axis, unit = unit, None
    elif end and unit and factor(unit, "m") and (entry or not axis):
        axis = "chainage"
    return _Position(index, bool(entry), axis, end, unit) if axis or end else None


def _choose(found: list[_Position]) -> list[_Position]:
    """A start with an end, or else one column; those in the mapping first, then by axis."""
    given = [position for position in found if position.given]
    if len(given) == 2:
        return sorted(given, key=lambda position: position.end == "end")
    ranked = sorted(found, key=lambda p: (not p.given, (*AXES[:2], None, "time").index(p.axis)))
    for start in (position for position in ranked if position.end != "end"):
        ends = [p for p in ranked if p.end == "end" and p.axis in (start.axis, None)]
        if ends and (start.given or ends[0].given or not given):
            return [start, ends[0]]
    # A lone end, with no start beside it, would be misread as where a class begins.
    return [p for p in ranked if p.axis == "ring" or (p.end != "end" and (p.axis or p.given))][:1]


def _label(layout: Layout, entries: dict[int, Entry], others: list[int], design: bool) -> int:
    mapped = [index for index, entry in entries.items() if entry["channel"] == "ground_class"]
    free = [index for index in others if index not in entries]
    # One table may have the class as designed beside the class as met.
    named = sorted(
        (bool(_DESIGNED.search(layout.headers[index])) != design, guess.rank, index)
        for index in free
        for guess in recognise(_MET.sub("", _DESIGNED.sub("", layout.headers[index])))
        if guess.kind == "ground_class"
    )
    spellings = {index: [text(cell) for cell in layout.column(index)] for index in free}
    worded = [index for index in free if any(map(is_text, spellings[index]))]
    standard = [index for index in worded if guess_scheme(spellings[index]) != "own"]
    for candidates in (mapped, [index for *_, index in named[:1]], standard, free):
        if len(candidates) == 1:
            return candidates[0]
    raise Question("It is not clear which column holds the ground class.", hint=_HOW)


def _axis_by_values(layout: Layout, indices: list[int]) -> str:
    if times.shape(layout.column(indices[0])) in ("stamp", "date", "epoch"):
        return "time"
    ends = [[readings(text(cell)).point for cell in layout.column(n)] for n in indices]
    steps = [
        after[0] - before[-1]
        for before, after in pairwise(zip(*ends, strict=False))
        if after[0] is not None and before[-1] is not None
    ]
    # Chainages share their ends, whereas one run of rings starts a ring after the last.
    if 2 * sum(abs(step) == 1 for step in steps) > len(steps):
        raise Question(
            "The positions may be rings or chainages. Say which in their headers.", hint=_HOW
        )
    return "chainage"
