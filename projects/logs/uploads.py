"""Taking a file in: keeping its original, previewing it, and queueing its import."""

from collections.abc import Collection
from typing import IO, Any, cast

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from projects import jobs
from projects.errors import Refusal
from projects.logs import originals
from projects.models import Job, Log, Tunnel, User
from projects.reading.channels import CHANNELS
from projects.reading.limits import check_size
from projects.reading.options import LABEL_CHANNELS, SHIFT_FIELDS, ColumnMap, Options, header_key

# Answers to the reader's questions: `sheet`, `day_first`, `decimal`.
type Answers = dict[str, Any]
REMEMBERED = ("day_first", "decimal")


def channels_of(kind: str) -> Collection[str]:
    """What a mapping may make of a column, in this kind of file."""
    if kind in (Log.Kind.FILE, Log.Kind.FEED):
        return CHANNELS
    return SHIFT_FIELDS if kind == Log.Kind.SHIFTS else LABEL_CHANNELS


def options(tunnel: Tunnel, answers: Answers, imported: bool = False) -> Options:
    return Options(
        **(tunnel.rows_clock or tunnel.clock) | tunnel.answers | answers,
        max_torque=tunnel.machine.max_torque if tunnel.machine else None,
        max_thrust=tunnel.machine.max_thrust if tunnel.machine else None,
        imported=imported,
    )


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
    return log


@transaction.atomic
def start_import(
    log: Log, by: User | None, mapping: ColumnMap | None = None, answers: Answers | None = None
) -> Job:
    """Import the log or, if it is in already, correct the way it was read."""
    waiting = Log.objects.filter(pk=log.pk).exclude(status=Log.Status.IMPORTED)
    waiting.update(status=Log.Status.IMPORTING)
    # As pairs, since order ranks the columns of one channel, and JSONB keeps no order of keys.
    pairs = list((mapping or {}).items())
    return jobs.enqueue(log.tunnel, Job.Kind.IMPORT, by, log, mapping=pairs, answers=answers or {})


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

    given = corrected(log.mapping, mapping)
    settings = options(log.tunnel, log.answers | answers, imported=bool(log.report))
    try:
        found = reader.preview(originals.opener(log), log.name, given, log.tunnel.mapping, settings)
    except Refusal as refusal:
        return {"columns": [], "question": None, "tables": [], "error": str(refusal)}
    return {**found, "error": None}


def needs_a_look(log: Log, found: dict[str, Any]) -> bool:
    """False when every column is one that the tunnel's saved mapping knows."""
    known = set(map(header_key, log.tunnel.mapping))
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
        return old is None or any(old.get(key) != value for key, value in new.items())

    return {header: entry for header, entry in changes.items() if differs(header)}
