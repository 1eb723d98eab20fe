"""Correcting how an imported log was read, and how the logs that were read alike were."""

from contextlib import nullcontext
from typing import NamedTuple

from projects.logs import clocks, imports, uploads
from projects.logs.uploads import CLOCK, Answers
from projects.models import Log
from projects.progress import Progress
from projects.reading.channels import CHANNELS
from projects.reading.headers.names import take_apart
from projects.reading.options import IGNORE, ColumnMap, Entry, header_key

# These say something of one file, and nothing of its logger's others.
OF_ONE_FILE = ("sheet", "first_half", "merge", "tags")
_ANSWERS = {
    "sheet": "the sheet “{}”",
    "time_zone": "times in {}",
    ("day_first", True): "dates with the day first",
    ("day_first", False): "dates with the day not first",
    ("year_first", True): "dates with the year first",
    ("decimal", "."): "a decimal point",
    ("decimal", ","): "a decimal comma",
    ("daylight_saving", True): "a clock that follows daylight saving",
    ("daylight_saving", False): "a clock without daylight saving",
    ("first_half", "am"): "a 12-hour clock that starts before noon",
    ("first_half", "pm"): "a 12-hour clock that starts after noon",
    ("first_half", "24"): "a 24-hour clock",
    ("empty_cells", "all"): "empty cells that take the last value",
    ("empty_cells", "ring"): "a ring that holds for the rows below it",
    ("empty_cells", "none"): "empty cells that stay empty",
    ("tags", True): "each tag as a column",
    ("tags", False): "each line as a row",
}


class Mend(NamedTuple):
    """Only what differs from how a log is read now."""

    mapping: ColumnMap
    answers: Answers


def of(log: Log, mapping: ColumnMap, answers: Answers) -> Mend | None:
    usual = {"tags": True, "year_first": False, "empty_cells": log.decisions.get("empty_cells")}
    now = usual | {"sheet": log.decisions.get("sheet")} | log.answers
    changed = {
        key: value for key, value in answers.items() if now.get(key) != value and key != "merge"
    }
    mend = Mend(uploads.differences(log.mapping, mapping), changed)
    return mend if any(mend) else None


def with_units_emptied(log: Log, mapping: ColumnMap) -> ColumnMap:
    """In a mend, an entry that only names its column's channel takes back the unit given before."""
    before = {header_key(header): entry for header, entry in log.mapping.items()}
    result = dict(mapping)
    for header, entry in mapping.items():
        old = before.get(header_key(header), {})
        same = entry == {"channel": old.get("channel")} and not take_apart(header).unit
        if same and old.keys() >= {"unit", "name"}:
            result[header] = entry | {"name": old["name"]}
    return result


def alike(log: Log, mend: Mend, logs: list[Log]) -> dict[Log, Mend]:
    """The other logs that were read as this one in what the mend changes, with their share."""
    if uploads.is_another_table(log, mend.answers):
        return {}
    wrong = {header_key(header): entry for header, entry in log.mapping.items()}
    found = {}
    for other in (other for other in logs if other != log):
        theirs = {header_key(header): entry for header, entry in other.mapping.items()}
        mapping = {
            header: entry
            for header, entry in mend.mapping.items()
            if theirs.get(key := header_key(header), {}) == wrong.get(key)
        }
        formats = {each.decisions.get("format") for each in (log, other)}
        one_logger = len(formats) == 1 if None not in formats else theirs.keys() <= wrong.keys()
        answers = {
            key: value
            for key, value in mend.answers.items()
            if one_logger and key not in OF_ONE_FILE and _said(other, key) == _said(log, key)
        }
        if mapping or answers:
            found[other] = Mend(mapping, answers)
    return found


def touched(log: Log, mapping: ColumnMap, answers: Answers) -> list[Log]:
    """The other logs that this correction could go to."""
    mendable = log.holds_rows and log.status == Log.Status.IMPORTED
    mend = of(log, mapping, answers) if mendable else None
    return list(alike(log, mend, imports.imported(log.tunnel))) if mend else []


def _said(log: Log, option: str) -> object:
    return log.answers.get(option, log.decisions.get(option))


def apply(log: Log, mend: Mend, also: list[int] | None, progress: Progress) -> list[Log]:
    """Reads the log anew, and those that are `alike` and chosen. Returns the others."""
    tunnel = log.tunnel
    logs = imports.imported(tunnel)
    others = {o: m for o, m in alike(log, mend, logs).items() if also is None or o.pk in also}
    moves = mend.answers.keys() & set(CLOCK)
    with clocks.changing(tunnel, logs, "that clock") if moves else nullcontext():
        for each in logs:
            if share := mend if each == log else others.get(each):
                if uploads.is_another_table(each, share.answers):
                    each.mapping, each.report = {}, None
                each.mapping = uploads.corrected(each.mapping, share.mapping)
                each.answers = uploads.answered(each, share.answers)
        uploads.dispute(tunnel, {header: _units(logs, header) for header in mend.mapping})
        imports.rebuild(tunnel, logs, progress, checked=log)
    return list(others)


def _units(logs: list[Log], header: str) -> set[str]:
    """Those that files were said to have under a header that states none."""
    files = (log for log in logs if log.kind == Log.Kind.FILE and not take_apart(header).unit)
    entries = (entry for log in files if (entry := log.mapping.get(header)))
    return {e.get("unit", CHANNELS[e["channel"]].unit) for e in entries if e["channel"] in CHANNELS}


def in_words(log: Log, mend: Mend) -> list[str]:
    """Each change, for a log that is still read the old way."""
    before = {header_key(header): entry for header, entry in log.mapping.items()}
    changes = []
    for header, entry in mend.mapping.items():
        old, new = before.get(header_key(header)), _entry_in_words(entry)
        was = f" (it was {_entry_in_words(old)})" if old and _entry_in_words(old) != new else ""
        changes.append(f"“{header}” {new}{was}{', confirmed' * entry.get('confirmed', False)}")
    for key, value in mend.answers.items():
        if words := _ANSWERS.get(key) or _ANSWERS.get((key, value)):
            changes.append(words.format(value))
    return changes


def _entry_in_words(entry: Entry) -> str:
    if (kind := entry["channel"]) is None or kind == IGNORE:
        return "left out" if kind else "under its own name"
    unit = entry.get("unit") or CHANNELS[kind].unit
    return f"as {CHANNELS[kind].label.lower()}{f' in {unit}' if unit else ''}"
