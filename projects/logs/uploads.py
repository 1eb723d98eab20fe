"""Taking a file in: keeping its original, previewing it, and queueing its import."""

from collections.abc import Collection, Iterable
from typing import IO, Any, cast

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from projects import audit, jobs
from projects.errors import Refusal
from projects.logs import originals, quota
from projects.models import Job, Log, Tunnel, User
from projects.reading.channels import CHANNELS
from projects.reading.limits import check_size
from projects.reading.options import (
    ANY_KNOWN_FORMAT,
    LABEL_CHANNELS,
    SHIFT_FIELDS,
    ColumnMap,
    Options,
    header_key,
)

# The `READING` options as given for one log. With "own_clock", it does not follow the tunnel's
# clock, and with "merge", it is of the tunnel's drive whatever its values.
type Answers = dict[str, Any]
CLOCK = ("time_zone", "daylight_saving")
# A tunnel keeps these for each format of file, and the latest for rows sent by API.
REMEMBERED = ("day_first", "year_first", "decimal")
READING = ("sheet", *REMEMBERED, "first_half", "empty_cells", "tags", *CLOCK)


def channels_of(kind: str) -> Collection[str]:
    """What a mapping may make of a column, in this kind of file."""
    if kind in (Log.Kind.FILE, Log.Kind.FEED):
        return CHANNELS
    return SHIFT_FIELDS if kind == Log.Kind.SHIFTS else LABEL_CHANNELS


def stop_daylight_saving(tunnel: Tunnel) -> None:
    """Later rows are read on standard time at once, and earlier ones by `clocks.reread`."""
    tunnel.rows_clock = (tunnel.rows_clock or tunnel.clock) | {"daylight_saving": False}
    tunnel.daylight_saving = False
    tunnel.save(update_fields=["daylight_saving", "rows_clock"])
    audit.note(
        tunnel.project_id,
        f"Turned daylight saving off for {tunnel}, as it has rows in the hour that the clocks skip",
    )


def options(
    tunnel: Tunnel, answers: Answers, imported: bool = False, by_format: bool = False
) -> Options:
    """A log's file is read `by_format`: it takes no answers that were given for another logger."""
    said = (tunnel.rows_clock or tunnel.clock) | ({} if by_format else tunnel.answers) | answers
    # Posted rows are never judged by the machine's rating.
    machine = tunnel.machine if by_format else None
    return Options(
        **{option: said[option] for option in READING if option in said},
        remembered=tunnel.answers.get("formats", {}) if by_format else {},
        disputed=tunnel.answers.get("disputed", {}),
        max_torque=machine.max_torque if machine else None,
        max_thrust=machine.max_thrust if machine else None,
        imported=imported,
    )


def remember(tunnel: Tunnel, log: Log) -> None:
    """Keeps a log's mapping and answers for the tunnel's next files and rows."""
    said = {key: log.answers[key] for key in REMEMBERED if key in log.answers}
    formats = tunnel.answers.get("formats", {})
    if said and log.kind == Log.Kind.FILE:
        key = log.decisions.get("format", ANY_KNOWN_FORMAT)
        formats = formats | {key: formats.get(key, {}) | said}
    tunnel.mapping = tunnel.mapping | log.mapping
    tunnel.answers = tunnel.answers | said | ({"formats": formats} if formats else {})


def forget(tunnel: Tunnel) -> None:
    """Drops what the logs can tell the tunnel again."""
    tunnel.mapping = {}
    tunnel.answers = {key: said for key, said in tunnel.answers.items() if key == "disputed"}


def dispute(tunnel: Tunnel, units: dict[str, set[str]]) -> None:
    """A header that now has several units is asked about in the next file, and no other."""
    said = tunnel.answers.pop("disputed", {}) | {header_key(h): sorted(u) for h, u in units.items()}
    if disputed := {header: some for header, some in said.items() if len(some) > 1}:
        tunnel.answers["disputed"] = disputed


def answered(log: Log, answers: Answers) -> Answers:
    """The log's answers with these in their place."""
    merged = log.answers | answers
    if "day_first" in answers and "year_first" not in answers:
        merged.pop("year_first", None)
    if is_another_table(log, answers) and "empty_cells" not in answers:
        merged.pop("empty_cells", None)
    if answers.keys() & set(CLOCK):
        merged.pop("own_clock", None)
        if any(merged.get(key, usual) != usual for key, usual in log.tunnel.clock.items()):
            merged = log.tunnel.clock | merged | {"own_clock": True}
    return merged


def is_another_table(log: Log, answers: Answers) -> bool:
    """Whether these answers give an imported log other columns than its mapping has."""
    sheet = log.answers.get("sheet", log.decisions.get("sheet"))
    tags = log.answers.get("tags", True)
    return answers.get("sheet", sheet) != sheet or answers.get("tags", tags) != tags


@transaction.atomic
def keep(
    tunnel: Tunnel, upload: UploadedFile, kind: Log.Kind, by: User | None, sheet: str | None = None
) -> Log:
    """The log that holds this file, which is the earlier one if the file was sent before."""
    check_size(upload.size or 0)
    file = cast(IO[bytes], upload.file)
    sha256 = originals.checksum(file)
    for twin in tunnel.logs.filter(sha256=sha256, kind=kind):
        if twin.answers.get("sheet") == sheet:
            return twin
    log = Log.objects.create(
        tunnel=tunnel,
        kind=kind,
        name=upload.name or "log.csv",
        size=upload.size or 0,
        sha256=sha256,
        status=Log.Status.PREVIEW,
        answers={"sheet": sheet} if sheet else {},
        created_by=by,
    )
    originals.save(log, file)
    quota.check(tunnel.project_id)
    return log


@transaction.atomic
def start_import(
    log: Log,
    by: User | None,
    mapping: ColumnMap | None = None,
    answers: Answers | None = None,
    also: list[int] | None = None,
) -> Job:
    """Import the log or, if it is in already, correct the way it was read.

    A correction `also` goes to these other logs. With None, it goes to all that were read alike.
    """
    waiting = Log.objects.filter(pk=log.pk).exclude(status=Log.Status.IMPORTED)
    waiting.filter(kind=Log.Kind.FILE).update(mapping=mapping or {})
    waiting.update(status=Log.Status.IMPORTING)
    # As pairs, since order ranks the columns of one channel, and JSONB keeps no order of keys.
    pairs = list((mapping or {}).items())
    return jobs.enqueue(
        log.tunnel, Job.Kind.IMPORT, by, log, mapping=pairs, answers=answers or {}, also=also
    )


def last_failure(log: Log) -> Job | None:
    """The latest try to import or mend the log, unless that succeeded."""
    latest = log.jobs.filter(kind=Job.Kind.IMPORT).first()
    return latest if latest and latest.status in (Job.Status.FAILED, Job.Status.CANCELLED) else None


def with_last_try(log: Log, mapping: ColumnMap, answers: Answers) -> tuple[ColumnMap, Answers]:
    """These, on top of what a failed try was given."""
    before: dict[str, Any] = failed.arguments if (failed := last_failure(log)) else {}
    replaced = set(map(header_key, mapping))
    kept = {h: entry for h, entry in before.get("mapping", ()) if header_key(h) not in replaced}
    return mapping | kept, before.get("answers", {}) | answers


@transaction.atomic
def receive(
    tunnel: Tunnel,
    upload: UploadedFile,
    kind: Log.Kind,
    by: User | None,
    mapping: ColumnMap | None = None,
    answers: Answers | None = None,
) -> Job:
    log = keep(tunnel, upload, kind, by, (answers or {}).get("sheet"))
    return start_import(log, by, mapping, answers)


def start_removal(log: Log, by: User | None) -> Job:
    return jobs.enqueue(log.tunnel, Job.Kind.REMOVE, by, log)


def start_restoring(log: Log, by: User) -> Job:
    return jobs.enqueue(log.tunnel, Job.Kind.RESTORE, by, log)


def preview(log: Log, mapping: ColumnMap, answers: Answers) -> dict[str, Any]:
    """What the reader makes of the head of the file, or `error` if it makes nothing of it."""
    from projects.reading import log as reader

    known = log.status == Log.Status.IMPORTED and not is_another_table(log, answers)
    given = corrected(log.mapping if known else {}, mapping)
    settings = options(log.tunnel, answered(log, answers), known, log.kind == Log.Kind.FILE)
    try:
        found = reader.preview(originals.opener(log), log.name, given, log.tunnel.mapping, settings)
    except Refusal as refusal:
        return {
            "columns": [],
            "question": None,
            "tables": [],
            "decisions": {},
            "error": str(refusal),
        }
    return {**found, "error": None}


def needs_a_look(found: dict[str, Any], checked: Iterable[str]) -> bool:
    """False when a preview asks nothing, and has only headers that were `checked` before."""
    known = set(map(header_key, checked))
    new = any(header_key(column["header"]) not in known for column in found["columns"])
    return bool(new or found["question"] or found["error"])


def corrected(mapping: ColumnMap, changes: ColumnMap) -> ColumnMap:
    """The mapping with these entries in place of its own.

    A column that is given a channel with one place, such as torque, takes that place.
    """
    changed = differences(mapping, changes)
    replaced = set(map(header_key, changed))
    claimed = {entry["channel"] for entry in changed.values()}
    freed = {e["channel"] for header, e in mapping.items() if header_key(header) in replaced}
    # By stored name, torque_2 before torque_10, as the database has lost their order.
    ranked = sorted(mapping, key=lambda h: (len(name := mapping[h].get("name", "")), name))
    kept = {header: mapping[header] for header in ranked if header_key(header) not in replaced}
    for header, entry in kept.items():
        kind = entry["channel"]
        if kind in claimed | freed and kind in CHANNELS and not CHANNELS[kind].several:
            kept[header] = entry = entry.copy()
            entry.pop("name", None)
    return changed | kept


def differences(mapping: ColumnMap, changes: ColumnMap) -> ColumnMap:
    """The changes that would alter how a column is read."""
    before = {header_key(header): entry for header, entry in mapping.items()}

    def differs(header: str) -> bool:
        old, new = before.get(header_key(header)), changes[header]
        if old and "name" in new and old.get("unit") != new.get("unit"):
            return True
        return old is None or any(old.get(key) != value for key, value in new.items())

    return {header: entry for header, entry in changes.items() if differs(header)}
