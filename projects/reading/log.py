"""The doors to reading a log file: a preview, or the whole of it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypedDict

from projects.errors import Refusal
from projects.reading.batches import Converter
from projects.reading.channels import CHANNELS
from projects.reading.files.grid import Layout, text
from projects.reading.files.packed import Opener
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.headers.mapping import GIVEN, SAVED, Column, check_names, matches, resolve
from projects.reading.headers.plausibility import Evidence, is_judged
from projects.reading.headers.stored_names import name_columns
from projects.reading.options import ColumnMap, Options, Question
from projects.reading.table import Plan, Table
from projects.reading.values.cells import is_numeric, measure
from projects.reading.values.conventions import Conventions

_PREVIEW_BLOCKS = 2
_LISTED = 8


class PreviewColumn(TypedDict):
    header: str
    channel: str | None
    unit: str | None
    name: str | None
    samples: list[str]
    note: str
    questioned: bool


class Preview(TypedDict):
    columns: list[PreviewColumn]
    question: dict[str, Any] | None
    tables: list[str]


def read_log(
    file: Opener, filename: str, given: ColumnMap, saved: ColumnMap, options: Options
) -> Iterator[Table]:
    """The tables of an upload. Read each one's batches before asking for the next.

    A Refusal can come as late as after the last table, so keep nothing until this is exhausted.
    """
    with Upload(file, filename, options, [*given, *saved]) as upload:
        reader = _Reader(upload, given, saved, options)
        noted: set[str] = set()
        read, rows, rejected = False, 0, None
        for source in upload.sources():
            with reading(upload.member(source.grid.name)):
                table = reader.table(source)
            if skipped := [name for name in upload.skipped if name not in noted]:
                table.notes.append(f"Skipped, as no table with rows: {_listed(skipped)}.")
                noted.update(skipped)
            yield table
            read, rows = read or table.read, rows + table.rows
            rejected = rejected or table.first_rejected
        if skipped := [name for name in upload.skipped if name not in noted]:
            table.notes.append(f"Skipped, as no table with rows: {_listed(skipped)}.")
        for plan in reader.plans.values():
            plan.evidence.judge(may_yield=False)
        if read and not rows:
            why = " Line {}: {}".format(*rejected) if rejected else ""
            raise Refusal(
                f"No row of the file could be read.{why} Check the export and the mapping."
            )


def preview(
    file: Opener, filename: str, given: ColumnMap, saved: ColumnMap, options: Options
) -> Preview:
    """How the first table would be read, judged by its first blocks."""
    result = Preview(columns=[], question=None, tables=[])
    with Upload(file, filename, options, [*given, *saved]) as upload:
        reader = _Reader(upload, given, saved, options, _PREVIEW_BLOCKS)
        source = None
        try:
            source = next(upload.sources())
            with reading(upload.member(source.grid.name)):
                next(reader.table(source).batches(), None)
        except Question as asked:
            choices = [list(choice) for choice in asked.choices]
            result["question"] = {"option": asked.option, "message": str(asked), "choices": choices}
        members = [name for name, *_ in upload.members]
        result["tables"] = members if upload.member(filename) else upload.sheets or members
    if source:
        result["columns"] = [_previewed(column, source.layout) for column in reader.columns]
    return result


def _previewed(column: Column, layout: Layout) -> PreviewColumn:
    reason = {GIVEN: "As you mapped it.", SAVED: "As in earlier files."}.get(column.origin)
    if column.text:
        reason = "Text is not kept."
    elif reason is None:
        reason = "Recognised by its name." if column.kind else "Kept under its own name."
    if column.kind in CHANNELS and (unit := CHANNELS[column.kind].unit):
        if not column.unit:
            reason += f" No unit is stated, so it is taken in {unit}."
        elif column.factor != 1:
            reason += f" Converted from {column.unit} to {unit}."
    samples = dict.fromkeys(text(cell)[:40] for cell in layout.column(column.index))
    return PreviewColumn(
        header=column.header,
        channel=column.kind,
        unit=column.entry().get("unit"),
        name=column.name,
        samples=list(samples)[:5],
        note=column.note or reason,
        questioned=column.questioned,
    )


class _Reader:
    """Settles each distinct set of headers in an upload once."""

    def __init__(
        self,
        upload: Upload,
        given: ColumnMap,
        saved: ColumnMap,
        options: Options,
        depth: int | None = None,
    ) -> None:
        self._upload, self._given, self._saved = upload, given, dict(saved)
        self._options, self._depth = options, depth
        self._conventions = Conventions(upload, options, depth)
        self.plans: dict[object, Plan] = {}
        self.columns: list[Column] = []

    def table(self, source: Source) -> Table:
        layout = source.layout
        new = _signature(layout) not in self.plans
        if new:
            self.plans[_signature(layout)] = self._plan(source)
        plan = self.plans[_signature(layout)]
        timed = [column for column in plan.columns if column.kind == "time"]
        times = self._conventions.times(source, [column.index for column in timed])
        for column in timed:
            if not column.clock:
                times.settle(layout.column(column.index))
        converter = Converter(plan.columns, layout, self._conventions.numbers(source), times)
        table = Table(source, self._upload.member(source.grid.name), plan, converter, self._options)
        table.notes += self._notes(plan.columns, layout) if new else []
        return table

    def _plan(self, source: Source) -> Plan:
        layout = source.layout
        self.columns = columns = resolve(layout, self._given, self._saved)
        if self._given and not self.plans and not matches(self._given, layout.headers):
            raise Refusal(
                f"None of the mapping's columns ({_listed(list(self._given))}) is in the file, "
                f"which has {_listed(list(layout.headers))}. Correct the mapping, or send none."
            )
        try:
            check_names(columns)
            self._survey(source, columns).judge(may_yield=True)
        finally:
            name_columns(columns, self._saved)
        if not any(is_numeric(column) or column.kind == "ground_class" for column in columns):
            raise Refusal("No column of numbers is left to store. Check the file and the mapping.")
        mapping = {column.header: column.entry() for column in columns}
        self._saved |= {header: entry for header, entry in mapping.items() if "name" in entry}
        return Plan(columns, Evidence(columns, self._options), mapping)

    def _survey(self, first: Source, columns: list[Column]) -> Evidence:
        """Reads on, through later members too, until the machine has been seen at work."""
        evidence, judged = Evidence(columns, self._options), list(filter(is_judged, columns))
        numeric = {column.index for column in columns if is_numeric(column)}
        for source in islice(self._like(first), self._depth and 10 * self._depth):
            numbers = self._conventions.numbers(source)
            with reading(self._upload.member(source.grid.name)):
                blocks = source.blocks(numeric, numbers.mark)
                for block in islice(blocks, self._depth if judged else 0):
                    measured = measure(block, judged, numbers)
                    evidence.add(measured.values, measured.words(block))
                    if evidence.enough:
                        break
            if evidence.enough:
                break
        return evidence

    def _like(self, first: Source) -> Iterator[Source]:
        yield first
        if len(self._upload.members) > 1:
            # A member that cannot be read is refused in its turn.
            with suppress(Refusal):
                for source in self._upload.sources():
                    later = source.before > first.before
                    if later and _signature(source.layout) == _signature(first.layout):
                        yield source

    def _notes(self, columns: list[Column], layout: Layout) -> list[str]:
        notes = [column.note for column in columns if column.note and not column.name]
        notes += [column.note for column in columns if column.questioned and column.name]
        if texts := [c.header for c in columns if c.text and layout.column(c.index)]:
            notes.append(f"Text columns are not kept: {_listed(texts)}.")
        if absent := self._given.keys() - set(matches(self._given, layout.headers).values()):
            notes.append(
                f"The mapping names columns that the file lacks: {_listed(sorted(absent))}."
            )
        if not any(column.kind == "torque" for column in columns):
            notes.append("No column is known to be the cutterhead's torque. If one is, map it.")
        return list(dict.fromkeys(notes))


def _signature(layout: Layout) -> object:
    return layout.headers, layout.units


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(f"“{name[:60]}”" for name in names[:_LISTED]) + more
