"""Settles the channel and unit of each column: as given, else as saved, else by its name."""

from collections.abc import Sequence

from projects.reading.channels import CHANNELS, kind_of
from projects.reading.files.grid import Layout, text
from projects.reading.headers.column import GIVEN, RECOGNISED, SAVED, VITAL, Column, question
from projects.reading.headers.layout import is_text
from projects.reading.headers.names import Guess, family, recognise, take_apart, without_machine
from projects.reading.headers.time_columns import choose_time, time_shape
from projects.reading.historians.quality import Quality, quality_columns
from projects.reading.options import IGNORE, ColumnMap, Entry, header_key
from projects.reading.values.numbers import in_hundreds, is_number
from projects.reading.values.units import expression, factor, in_short_tons, is_imperial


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
    chosen: set[int] = set()
    for origin, mapping in (
        (SAVED, _by_stored_name(saved, layout.headers) | saved),
        (GIVEN, given),
    ):
        places = {key: place for place, key in enumerate(mapping)}
        for index, key in matches(mapping, layout.headers).items():
            _apply(columns[index], mapping[key], origin, layout.units[index], key)
            columns[index].rank = places[key]
            if "unit" in mapping[key]:
                chosen.add(index)
    _recognise(columns, layout)
    for marks in (columns[index] for index in quality_columns(layout.headers)):
        if marks.origin == RECOGNISED:
            marks.kind, marks.note = IGNORE, "A reading whose quality is bad is no value."
        if marks.kind == IGNORE:
            columns[marks.index - 1].bad = Quality(layout, marks.index).bad
    _follow_feet([column for column in columns if column.index not in chosen], layout)
    choose_time(columns, layout)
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
    names = without_machine(layout.headers) if open_ else []
    guesses = {c.index: recognise(names[c.index], layout.units[c.index]) for c in open_}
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
        if len(usable) > 1 and usable[0].kind == "time" and not time_shape(column, layout):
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


def _follow_feet(columns: list[Column], layout: Layout) -> None:
    """Beside feet, inches or pounds, a ton is 2,000 lb and a station counts hundreds of feet."""
    open_ = [
        c for c in columns if (c.unit and in_short_tons(c.unit) != c.unit) or _is_station(c, layout)
    ]
    stated = (
        *layout.units,
        *(take_apart(header).unit for header in layout.headers),
        *(c.unit for c in columns),
    )
    for column in open_ if open_ and any(map(is_imperial, stated)) else ():
        column.unit = in_short_tons(column.unit) if column.unit else "ft"
        meant = "feet" if column.kind == "chainage" else "short tons of 2,000 lb"
        column.note = f"“{column.header}” is read in {meant}, as the file has US units."


def _is_station(column: Column, layout: Layout) -> bool:
    """Whether the column has stations such as 12+90.00, and no unit for them."""
    if column.kind != "chainage" or column.unit:
        return False
    some = layout.column(column.index)[:20]
    return 2 * sum(map(in_hundreds, some)) > len(some)


def check_stations(columns: list[Column], layout: Layout) -> None:
    for column in columns:
        if not column.confirmed and _is_station(column, layout):
            first = text(layout.column(column.index)[0])
            doubt = f"“{column.header}” has stations such as {first}, in feet or in metres."
            raise question({column.index: doubt}, columns, "Give its unit: ft or m.")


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
            raise question(
                {column.index: doubt},
                columns,
                f"Give the column and unit of {column.kind} in the mapping.",
            )
        column.unmap(f"{doubt} It is kept under its own name.", questioned=True)
