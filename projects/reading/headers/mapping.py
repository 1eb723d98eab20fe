"""Settles the channel and unit of each column: as given, else as saved, else by its name."""

from collections.abc import Sequence
from dataclasses import dataclass

from projects.reading.channels import CHANNELS, kind_of
from projects.reading.files.grid import Layout, text
from projects.reading.headers.layout import is_text
from projects.reading.headers.names import Guess, family, recognise, take_apart
from projects.reading.options import IGNORE, ColumnMap, Entry, Question, header_key
from projects.reading.values import times
from projects.reading.values.numbers import is_number
from projects.reading.values.units import expression, factor

GIVEN, SAVED, RECOGNISED = range(3)
# Without these a log is of little use, so doubt about them is put to the user.
VITAL = ("torque", "thrust")
_WRITTEN_TIMES = ("stamp", "date", "clock")


@dataclass
class Column:
    """``text`` marks a column that is not stored, since its head holds no numbers."""

    index: int
    header: str
    origin: int = RECOGNISED
    kind: str | None = None
    unit: str | None = None
    name: str | None = None
    rank: int = 0
    confirmed: bool = False
    text: bool = False
    clock: bool = False
    note: str = ""
    questioned: bool = False

    @property
    def factor(self) -> float:
        wanted = CHANNELS[self.kind].unit if self.kind in CHANNELS else ""
        return (factor(self.unit, wanted) or 1.0) if self.unit else 1.0

    @property
    def precedence(self) -> tuple[int, int, int]:
        return self.origin, self.rank, self.index

    def entry(self) -> Entry:
        entry: Entry = {"channel": self.kind}
        if self.unit and self.kind in CHANNELS and CHANNELS[self.kind].unit:
            entry["unit"] = self.unit
        if self.name:
            entry["name"] = self.name
        if self.confirmed:
            entry["confirmed"] = True
        return entry

    def unmap(self, note: str, questioned: bool = False) -> None:
        self.kind, self.unit, self.name = None, None, None
        self.note, self.questioned = note, questioned


def matches(mapping: ColumnMap, headers: Sequence[str]) -> dict[int, str]:
    """The key of the mapping for each column that has one, which may lack the tag or the unit."""
    keys = {header_key(key): key for key in mapping}
    found = {n: keys.pop(key) for n, h in enumerate(headers) if (key := header_key(h)) in keys}
    for index, header in enumerate(headers):
        name, _, aside = take_apart(header)
        if keys and index not in found and not aside and header_key(name) in keys:
            found[index] = keys.pop(header_key(name))
    # Of headers that differ only in case, the very one is the better match.
    return found | {n: header for n, header in enumerate(headers) if header in mapping}


def resolve(layout: Layout, given: ColumnMap, saved: ColumnMap) -> list[Column]:
    """The columns, before their values have been judged and their stored names chosen."""
    columns = [Column(index, header) for index, header in enumerate(layout.headers)]
    for origin, mapping in (
        (SAVED, _by_stored_name(saved, layout.headers) | saved),
        (GIVEN, given),
    ):
        places = {key: place for place, key in enumerate(mapping)}
        for index, key in matches(mapping, layout.headers).items():
            _apply(columns[index], mapping[key], origin, layout.units[index], key)
            columns[index].rank = places[key]
    _recognise(columns, layout)
    _choose_time(columns, layout)
    grounds = sorted((c for c in columns if c.kind == "ground_class"), key=lambda c: c.precedence)
    for column in grounds[1:]:
        # A second spelling of the class would hand a model its answer.
        column.kind, column.note = IGNORE, f"The ground class is read from “{grounds[0].header}”."
    for column in columns:
        if column.kind is None and not column.name:
            cells = layout.column(column.index)
            some = cells[:: len(cells) // 20 + 1]
            unnamed = column.header == f"column {column.index + 1}"
            seen_as_text = not cells and (column.origin == SAVED or unnamed)
            column.text = seen_as_text or sum(map(is_text, some)) > sum(map(is_number, some))
    return columns


def _by_stored_name(saved: ColumnMap, headers: Sequence[str]) -> ColumnMap:
    """In an export, "torque" is in kN·m, even where the site's own "Torque" is in another unit."""
    present = set(headers)
    found: ColumnMap = {}
    for header, entry in saved.items():
        if (name := entry.get("name", "")) in present and header not in present:
            found[name] = entry.copy()
            found[name].pop("unit", None)
    return found


def _apply(column: Column, entry: Entry, origin: int, unit_below: str | None, key: str) -> None:
    kind = entry["channel"]
    same = kind == column.kind and column.origin == SAVED
    # A saved unit belongs to its header, and says nothing against one that this file adds.
    added = unit_below or header_key(key) != header_key(column.header)
    settled = origin == SAVED and not added and "unit" in entry
    stated = None if settled else _stated_unit(column.header, unit_below, kind)
    if origin == SAVED and added and stated and not entry.get("confirmed"):
        column.unit = stated
    else:
        # An entry with a name records a whole reading, which later files must not alter.
        inherited = column.unit if same and "name" not in entry else None
        column.unit = entry.get("unit") or stated or inherited
    column.name = entry.get("name") or (column.name if same else None)
    column.confirmed = entry.get("confirmed", False) or (same and column.confirmed)
    column.kind, column.origin = kind, origin


def _stated_unit(header: str, unit_below: str | None, kind: str | None) -> str | None:
    """The unit that the file gives a column, if it is one of this channel."""
    if kind not in CHANNELS or not (wanted := CHANNELS[kind].unit):
        return None
    guess = next((g for g in recognise(header, unit_below) if g.kind == kind), None)
    stated = guess.unit if guess else unit_below or take_apart(header).unit
    return stated if stated and factor(stated, wanted) else None


def _recognise(columns: list[Column], layout: Layout) -> None:
    open_ = [column for column in columns if column.origin == RECOGNISED]
    guesses = {c.index: recognise(c.header, layout.units[c.index]) for c in open_}
    # Lone letters are a notation, rather than chance, once three channels are named that way.
    short = (take_apart(column.header).name.lower().removeprefix("total ") for column in columns)
    notation = len({g.kind for name in short if len(name) <= 2 for g in recognise(name)[-1:]}) >= 3
    for column in open_:
        stored_kind = kind_of(column.header)
        if stored_kind and (stored_kind == column.header or stored_kind in layout.headers):
            # The product's own exports come back as they went out.
            column.kind, column.unit = stored_kind, layout.units[column.index]
            column.rank = -1 if stored_kind == column.header else 0
            column.name = None if stored_kind == column.header else column.header
            if not column.unit or factor(column.unit, CHANNELS[stored_kind].unit):
                guesses[column.index] = ()
                continue
            column.unmap("")
        usable = tuple(guess for guess in guesses[column.index] if notation or not guess.symbol)
        if len(usable) > 1 and usable[0].kind == "time" and not _time_shape(column, layout):
            usable = usable[1:]
        guesses[column.index] = usable
        if usable:
            _adopt(column, usable[0])
        else:
            column.kind = family(column.header)
            column.rank = 2000
    for column in open_:
        # "Penetration rate" is a speed, except beside a column that is plainly the speed.
        rivals = (c for c in columns if c.kind == column.kind)
        if len(guesses[column.index]) > 1 and min(rivals, key=lambda c: c.precedence) is not column:
            _adopt(column, guesses[column.index][1])
        cells = layout.column(column.index)[:20]
        measured = column.kind not in (None, "time", "ground_class", *VITAL)
        if measured and any(map(is_text, cells)) and not any(map(is_number, cells)):
            column.unmap("")


def _adopt(column: Column, guess: Guess) -> None:
    column.kind, column.unit, column.rank = guess.kind, guess.unit, guess.rank


def check_names(columns: list[Column]) -> None:
    """Questions a recognised column whose unit is unknown, or whose header comes twice."""
    repeated = {header_key(c.header.rpartition(" (repeat ")[0]): c for c in columns}
    for column in sorted(columns, key=lambda c: c.precedence):
        if column.origin != RECOGNISED or column.kind not in CHANNELS:
            continue
        channel = CHANNELS[column.kind]
        best = not any(c.kind == column.kind and c.precedence < column.precedence for c in columns)
        twin = repeated.get(header_key(column.header))
        if column.unit and channel.unit and not expression(column.unit):
            doubt = f"“{column.header}” has the unit “{column.unit}”, which is not known."
        elif twin and twin.origin == RECOGNISED and column.kind in (*VITAL, "rpm") and best:
            doubt = f"Two columns are headed “{column.header}”; the second is “{twin.header}”."
        else:
            continue
        if best and (column.kind in VITAL or twin):
            column.note, column.questioned = doubt, True
            raise Question(f"{doubt} Give the column and unit of {column.kind} in the mapping.")
        column.unmap(f"{doubt} It is kept under its own name.", questioned=True)


def _time_shape(column: Column, layout: Layout) -> str | None:
    shape = times.shape(layout.column(column.index))
    if shape in _WRITTEN_TIMES or column.origin != RECOGNISED:
        return shape
    # A count of seconds or of running hours passes through the range of Excel's days.
    plainly_time = column.rank % 100 < 3 or column.rank < 0
    return (
        shape if shape == "epoch" or (plainly_time and not expression(column.unit or "")) else None
    )


def _choose_time(columns: list[Column], layout: Layout) -> None:
    """Leaves as the time one column of stamps, or one of dates with one of clock times."""
    shapes: dict[int, str | None] = {}
    for column in columns:
        if column.kind == "time":
            shapes[column.index] = _time_shape(column, layout)
        elif column.origin == RECOGNISED and column.kind in (None, "counter"):
            cells = layout.column(column.index)
            if not all(map(is_number, cells[:3])) and times.shape(cells) in _WRITTEN_TIMES:
                column.kind, column.rank = "time", 1000
                shapes[column.index] = times.shape(cells)

    def merit(column: Column) -> tuple[int, bool, int, int]:
        # An export's own time stamp is the same on every row, unlike the time of a sample.
        constant = len(set(layout.column(column.index))) == 1
        coarse = shapes[column.index] == "date" and "clock" not in shapes.values()
        return (
            column.origin,
            (constant and not _is_day(column, layout)) or coarse,
            *column.precedence[1:],
        )

    candidates = sorted((columns[index] for index in shapes), key=merit)
    dated = [c for c in candidates if shapes[c.index] in ("stamp", "date", "epoch", "serial")]
    clocks = [c for c in candidates if shapes[c.index] in ("clock", "fraction")]
    chosen = dated[:1] or [c for c in candidates if c.origin != RECOGNISED and c not in clocks][:1]
    if chosen and clocks and _is_day(chosen[0], layout):
        clocks[0].clock = True
        chosen.append(clocks[0])
    for column in candidates:
        if column in chosen:
            continue
        if chosen and (shapes[column.index] in _WRITTEN_TIMES or column in dated):
            column.kind, column.note = IGNORE, f"The time is read from “{chosen[0].header}”."
        elif shapes[column.index] == "clock":
            column.unmap(f"“{column.header}” has times of day but no dates, so it is not the time.")
        elif any(map(is_text, cells := layout.column(column.index))) and column.rank < 3:
            column.unmap(
                f"“{column.header}” holds “{text(cells[0])}”, which is no date.", not chosen
            )
        else:
            column.unmap("")
            column.kind = "counter" if cells and all(map(is_number, cells)) else None


def _is_day(column: Column, layout: Layout) -> bool:
    cells = layout.column(column.index)[:20]
    shape = times.shape(cells)
    return shape == "date" or (shape == "serial" and all(text(c).isdecimal() for c in cells))
