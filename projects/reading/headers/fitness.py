"""Whether a table is fit to be a log at all, and what it lacks."""

from collections.abc import Mapping, Sequence

from projects.errors import Refusal
from projects.reading.channels import LABELLED_BY
from projects.reading.files.grid import Layout, text
from projects.reading.headers.column import GIVEN, RECOGNISED, SAVED, Column, question
from projects.reading.headers.names import take_apart, words
from projects.reading.options import IGNORE, header_key
from projects.reading.values import times
from projects.reading.values.cells import is_numeric

# What rings, cycles and models need, and the channels that can give each.
NEEDED = {
    "the cutterhead's torque": ("torque",),
    "the thrust": ("thrust",),
    "the advance speed": ("advance_speed", "penetration"),
}
_SHORT_TABLE = 100


def check_formulas(columns: list[Column], layout: Layout) -> None:
    for column in (columns[index] for index in sorted(layout.uncalculated)):
        doubt = f"“{column.header}” holds formulas that were never calculated."
        if column.kind not in (None, IGNORE):
            raise Refusal(
                f"{doubt} Open the workbook in Excel or LibreOffice, save it, and send it again."
            )
        column.kind, column.name, column.note = IGNORE, None, f"{doubt} It is left out."


def check_time(columns: list[Column], layout: Layout) -> None:
    for column in columns:
        cells = layout.column(column.index) if column.kind == "time" else []
        if not column.confirmed and times.is_rounded(cells):
            doubt = (
                f"“{column.header}” holds times such as {text(cells[0])}, which a spreadsheet has "
                "rounded to a few digits."
            )
            advice = "Send the file as the logger wrote it, or leave this column out."
            raise question({column.index: doubt}, columns, advice)


def check_other_times(columns: list[Column], layout: Layout) -> None:
    """Questions a second column of times under the same header, unless it repeats the first."""
    for column in (c for c in columns if c.kind == "time" and c.origin == RECOGNISED):
        for twin in (c for c in columns if c.header.startswith(f"{column.header} (repeat ")):
            if twin.kind == IGNORE and layout.column(twin.index) != layout.column(column.index):
                doubt = (
                    f"Several columns are headed “{column.header}” and hold different times, but "
                    "it is not clear which values go with each."
                )
                advice = "Put each before its values, or confirm that the first holds for all."
                raise question({column.index: doubt}, columns, advice)


def check_units(columns: list[Column], disputed: Mapping[str, Sequence[str]]) -> None:
    doubts = {
        column.index: f"Earlier logs have “{column.header}” both in {' and in '.join(units)}."
        for column in columns
        if column.origin == SAVED and (units := disputed.get(header_key(column.header)))
    }
    if doubts:
        raise question(doubts, columns, "Give its unit in this file, or confirm the one shown.")


def check_is_log(columns: list[Column], layout: Layout, is_sheet: bool) -> None:
    """Questions a table in which no column is known to be a measurement, if it has other signs."""
    kinds = {column.kind for column in columns} - {None, IGNORE, "counter"}
    stored = [column for column in columns if is_numeric(column)]
    if kinds - set(LABELLED_BY) or any(column.origin == GIVEN for column in columns):
        return
    new = all(column.origin == RECOGNISED for column in stored)
    worded = any(column.text and layout.column(column.index) for column in columns)
    suspect = (is_sheet and worded) if kinds else (is_sheet or worded)
    ends = any("end" in (words(take_apart(column.header).name) or ()) for column in columns)
    if "ground_class" in kinds and ends:
        doubt = "This looks like a table of ground intervals, which goes under Ground labels."
    elif new and suspect and "ground_class" not in kinds and len(layout.sample) < _SHORT_TABLE:
        doubt = "This does not look like a TBM's log: no column is known to be a reading of one."
    else:
        return
    if not any(column.confirmed for column in columns):
        advice = "If it is a log, choose a channel for a column, or confirm one as it is."
        raise question({stored[0].index: doubt}, columns, advice)


def lacking(kinds: set[str | None]) -> str | None:
    """A sentence that names the main channels that are not among these."""
    absent = [name for name, sources in NEEDED.items() if not kinds.intersection(sources)]
    if not absent:
        return None
    listed = " or ".join(filter(None, (", ".join(absent[:-1]), absent[-1])))
    return f"No column is known to be {listed}. If one is, map it."
