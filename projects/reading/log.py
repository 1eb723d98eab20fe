"""The doors to reading a log file: a preview, or the whole of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, TypedDict

from projects.errors import Refusal
from projects.reading.batches import Converter
from projects.reading.channels import CHANNELS
from projects.reading.files.delimited import TextGrid
from projects.reading.files.grid import Layout, text
from projects.reading.files.json_lines import JsonGrid
from projects.reading.files.packed import Opener
from projects.reading.files.upload import Source, Upload, reading
from projects.reading.files.workbook import SheetGrid
from projects.reading.headers import fitness
from projects.reading.headers.column import GIVEN, RECOGNISED, SAVED, Column
from projects.reading.headers.mapping import check_names, check_stations, matches, resolve
from projects.reading.headers.plausibility import Evidence, is_judged
from projects.reading.headers.stored_names import name_columns
from projects.reading.historians import on_change
from projects.reading.historians.readings import Readings
from projects.reading.historians.rows import TagGrid
from projects.reading.historians.shapes import find_groups, without_tags
from projects.reading.options import ColumnMap, Options, Question
from projects.reading.table import Decisions, Origin, PlainLines, Plan, Table
from projects.reading.values.cells import is_numeric, measure
from projects.reading.values.conventions import Conventions, format_of
from projects.reading.values.numbers import Numbers
from projects.reading.values.times import Times

_PREVIEW_BLOCKS = 2
_LISTED = 8
_SHAPES = {
    "lines": "The file has a line for each tag and time. Each tag is read as a column.",
    "columns": "Each tag has its own time column. Their readings are laid side by side by time.",
    **on_change.NOTES,
}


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
    decisions: Decisions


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
    result = Preview(columns=[], question=None, tables=[], decisions={})
    with Upload(file, filename, options, [*given, *saved]) as upload:
        reader = _Reader(upload, given, saved, options, _PREVIEW_BLOCKS)
        try:
            source = next(upload.sources())
            with reading(upload.member(source.grid.name)):
                table = reader.table(source)
                next(table.batches(), None)
                result["decisions"] = table.decisions
        except Question as asked:
            choices = [list(choice) for choice in asked.choices]
            result["question"] = {"option": asked.option, "message": asked.text, "choices": choices}
        members = [name for name, *_ in upload.members]
        result["tables"] = members if upload.member(filename) else upload.sheets or members
    if layout := reader.layout:
        result["columns"] = [_previewed(column, layout) for column in reader.columns]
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
        self.layout: Layout | None = None
        self._plain: set[object] = set()

    def table(self, source: Source) -> Table:
        source, origin = self._as_rows(source)
        layout = source.layout
        new = _signature(layout) not in self.plans
        if new:
            self.plans[_signature(layout)] = self._plan(source)
        plan = self.plans[_signature(layout)]
        timed = [column for column in plan.columns if column.kind == "time"]
        numbers, times = self._readers(source, timed)
        if origin is None:
            if plan.hold != "all" and not isinstance(source.grid, JsonGrid):
                plan.hold = on_change.find_hold(layout, plan.columns)
            origin = self._origin(source, numbers, times, self._options.empty_cells or plan.hold)
        converter = Converter(plan.columns, layout, numbers, times)
        member = self._upload.member(source.grid.name)
        table = Table(source, member, plan, converter, origin, self._options)
        table.notes += self._notes(plan.columns, layout) if new else []
        if note := _SHAPES.get(origin.decisions.get("tags", origin.decisions["empty_cells"])):
            table.notes.append(note)
        return table

    def _readers(self, source: Source, timed: list[Column]) -> tuple[Numbers, Times]:
        times = self._conventions.times(source, [column.index for column in timed], in_order=True)
        for column in timed:
            if column.part == "date":
                times.settle(source.layout.column(column.index))
        return self._conventions.numbers(source), times

    def _origin(self, source: Source, numbers: Numbers, times: Times, hold: str) -> Origin:
        decisions = Decisions(format=format_of(source.layout), empty_cells=hold)
        grid, layout = source.grid, source.layout
        if isinstance(grid, SheetGrid):
            decisions["sheet"], decisions["sheets"] = self._upload.sheets[0], grid.among
        plain = hold == "none" and grid.separator != " " and not layout.suffixes
        plain = plain and self._options.first_half in (None, "24")
        if isinstance(grid, TextGrid) and plain and not self._upload.member(grid.name):
            decisions["lines"] = PlainLines(
                encoding=grid.encoding, separator=grid.separator, headers=list(layout.headers)
            )
        if self._options.first_half:
            decisions["first_half"] = self._options.first_half
        return Origin(numbers, times, decisions)

    def _as_rows(self, source: Source) -> tuple[Source, Origin | None]:
        """A historian's table as plain rows, with what that was made from. Others as they are."""
        layout = source.layout
        if self._options.tags is False or _signature(layout) in self._plain:
            return source, None
        columns = resolve(layout, *without_tags(layout, self._given, self._saved))
        if not (groups := find_groups(layout, columns)):
            self._plain.add(_signature(layout))
            return source, None
        if groups[0].tag is None:
            # The tags with the fewest readings end first.
            source = source._replace(layout=replace(layout, least=2))
        timed = [column for column in columns if column.kind == "time"]
        origin = self._origin(
            source, *self._readers(source, timed), self._options.empty_cells or "all"
        )
        origin.decisions["tags"] = "columns" if groups[0].tag is None else "lines"
        origin.decisions.pop("lines", None)
        readings = Readings(layout, groups, origin.numbers, origin.times)
        numeric = {index for group in groups for index in (*group.values, *group.named)}
        for block in islice(source.blocks(numeric, origin.numbers.mark), self._depth):
            readings.add(block)
        header = next((c.header for c in timed if c.origin != RECOGNISED), "Time")
        grid = TagGrid(
            source.grid.name, header, readings, origin.decisions["empty_cells"] != "none"
        )
        return source._replace(grid=grid, layout=grid.layout), origin

    def _plan(self, source: Source) -> Plan:
        self.layout = layout = source.layout
        self.columns = columns = resolve(layout, self._given, self._saved)
        new = not self._options.imported
        try:
            if new and self._given and not self.plans and not self._mapping_fits(layout):
                raise Question(
                    f"None of the mapping's columns ({_listed(list(self._given))}) is in the file, "
                    f"which has {_listed(list(layout.headers))}. Correct the mapping, or send none."
                )
            check_names(columns)
            if new:
                fitness.check_formulas(columns, layout)
                fitness.check_time(columns, layout)
                fitness.check_units(columns, self._options.disputed)
                fitness.check_other_times(columns, layout)
                check_stations(columns, layout)
            self._survey(source, columns).judge(may_yield=True)
            if new and not self.plans and any(map(is_numeric, columns)):
                fitness.check_is_log(columns, layout, is_sheet=not source.grid.separator)
        finally:
            name_columns(columns, self._saved)
        if not any(is_numeric(column) or column.kind == "ground_class" for column in columns):
            raise Refusal("No column of numbers is left to store. Check the file and the mapping.")
        mapping = {column.header: column.entry() for column in columns}
        self._saved |= {header: entry for header, entry in mapping.items() if "name" in entry}
        return Plan(columns, Evidence(columns, self._options), mapping)

    def _mapping_fits(self, first: Layout) -> bool:
        """Whether the given mapping names a column of this table, or of a later one in the zip."""
        if matches(self._given, first.headers):
            return True
        later = self._upload.sources() if len(self._upload.members) > 1 else ()
        return any(matches(self._given, source.layout.headers) for source in later)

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
        if len(self._upload.members) > 1 and not isinstance(first.grid, TagGrid):
            # A member that cannot be read is refused in its turn.
            with suppress(Refusal):
                for source in self._upload.sources():
                    later = source.before > first.before
                    if later and _signature(source.layout) == _signature(first.layout):
                        yield source

    def _notes(self, columns: list[Column], layout: Layout) -> list[str]:
        notes = [column.note for column in columns if column.note]
        if texts := [c.header for c in columns if c.text and layout.column(c.index)]:
            notes.append(f"Text columns are not kept: {_listed(texts)}.")
        if absent := self._given.keys() - set(matches(self._given, layout.headers).values()):
            notes.append(
                f"The mapping names columns that the file lacks: {_listed(sorted(absent))}."
            )
        notes += filter(None, [fitness.lacking({column.kind for column in columns})])
        return list(dict.fromkeys(notes))


def _signature(layout: Layout) -> object:
    return layout.headers, layout.units


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(f"“{name[:60]}”" for name in names[:_LISTED]) + more
