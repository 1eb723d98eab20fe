"""The names that columns are stored under, which must hold from one file to the next."""

from collections.abc import Iterator
from itertools import count

from projects.reading.channels import CHANNELS, kind_of
from projects.reading.headers.column import GIVEN, Column
from projects.reading.limits import MAX_NAME
from projects.reading.options import IGNORE, ColumnMap, header_key


def name_columns(columns: list[Column], saved: ColumnMap) -> None:
    """Fills in ``name`` for every column that is stored, and clears it for the rest."""
    present = {header_key(column.header) for column in columns}
    elsewhere = {
        entry["name"]
        for header, entry in saved.items()
        if "name" in entry and header_key(header) not in present
    }
    ranked = sorted(columns, key=lambda column: column.precedence)
    taken: set[str] = set()
    for column in ranked:
        if column.kind == "time":
            column.name = "time"
        elif column.name and _may_keep(column, column.name) and column.name not in taken:
            taken.add(column.name)
        else:
            column.name = None
    for kind, channel in CHANNELS.items():
        if kind != "time" and not channel.several:
            _put_best_first([c for c in ranked if c.kind == kind], kind, taken, kind in elsewhere)
    for column in ranked:
        if column.name or column.kind == IGNORE or column.text:
            continue
        if column.kind is None:
            column.name = own_name(column.header, taken)
        else:
            # Two counters or two indices are of one kind without being one quantity.
            barred = taken | elsewhere if CHANNELS[column.kind].pattern else taken
            column.name = next(name for name in _numbered(column.kind) if name not in barred)
        taken.add(column.name)


def _may_keep(column: Column, name: str) -> bool:
    if column.kind is None:
        return name == own_name(name, set())
    return kind_of(name) == column.kind


def _put_best_first(rivals: list[Column], kind: str, taken: set[str], held: bool) -> None:
    """Gives the kind's own name to the column just mapped to it, or to the best if it is free."""
    if not rivals:
        return
    holder = next((column for column in rivals if column.name == kind), None)
    best = rivals[0]
    if holder and (holder.origin == GIVEN or best.origin != GIVEN):
        return
    if best.name and held and best.origin != GIVEN:
        return
    if holder:
        holder.name = None
    taken.discard(best.name or "")
    taken.add(kind)
    best.name = kind


def _numbered(kind: str) -> Iterator[str]:
    yield kind
    yield from (f"{kind}_{number}" for number in count(2))


def own_name(header: str, taken: set[str]) -> str:
    """A header as a stored name. Names of channels, and those that begin with "_", are reserved."""
    printable = "".join(filter(str.isprintable, " ".join(header.split())))
    name = printable.lstrip("_ ")[:MAX_NAME].strip() or "column"
    if kind_of(name.lower()):
        name += " (as logged)"
    repeats = (f"{name[: MAX_NAME - 8]} ({number})" for number in count(2))
    return name if name not in taken else next(other for other in repeats if other not in taken)
