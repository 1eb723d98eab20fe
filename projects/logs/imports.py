"""From originals to stored rows. Each function here runs in one transaction: all or nothing."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace

from projects.errors import Refusal
from projects.logs import originals, replay, uploads
from projects.logs.intake import add
from projects.logs.report import Tally
from projects.logs.store import EVERYTHING, Span
from projects.logs.uploads import REMEMBERED, Answers
from projects.logs.writer import Writer
from projects.models import Log, Order, Tunnel
from projects.progress import Progress
from projects.reading.log import read_log
from projects.reading.options import ColumnMap, Options, header_key


def import_log(log: Log, mapping: ColumnMap, answers: Answers, progress: Progress) -> Tally:
    log.mapping, log.answers = mapping, log.answers | answers
    writer = Writer(log.tunnel)
    tally = _read_file(writer, log, uploads.options(log.tunnel, log.answers), progress)
    writer.close()
    return tally


def correct(log: Log, changes: ColumnMap, answers: Answers, progress: Progress) -> bool:
    """Read the log anew, and the others that were read in the same wrong way.

    Returns False if that would change nothing.
    """
    changes = uploads.differences(log.mapping, changes)
    if not changes and log.answers | answers == log.answers:
        return False
    wrong = {header_key(header): entry for header, entry in log.mapping.items()}
    logs = imported(log.tunnel)
    for other in logs:
        theirs = {header_key(header): entry for header, entry in other.mapping.items()}
        alike = {
            header: entry
            for header, entry in changes.items()
            if other == log or theirs.get(key := header_key(header), {}) == wrong.get(key)
        }
        other.mapping = uploads.corrected(other.mapping, alike)
        other.answers |= {
            key: value
            for key, value in answers.items()
            if other == log
            or (key in REMEMBERED and other.answers.get(key) == log.answers.get(key))
        }
    rebuild(log.tunnel, logs, progress, checked=log)
    return True


def withdraw(log: Log, progress: Progress) -> Span:
    """Leave the rows as if the log had never come. Returns the span of positions it emptied."""
    tunnel, span = log.tunnel, (log.first, log.last)
    others = [other for other in imported(tunnel) if other != log]
    # Any order but time, and any spelling of a class, may have been the removed log's doing.
    timed = tunnel.order == Order.TIME
    labelled = any(entry["channel"] == "ground_class" for entry in log.mapping.values())
    if not timed or labelled or not others or span[0] is None or span[1] is None:
        rebuild(tunnel, others, progress)
        return EVERYTHING
    first, last = span[0], span[1]
    writer = Writer(tunnel)
    writer.remove(first, last)
    overlapping = tunnel.logs.filter(first__lte=last, last__gte=first).values_list("pk", flat=True)
    again = [other for other in others if other.pk in overlapping]
    reports = [other.report for other in again]
    _replay(writer, again, progress)
    # Most of their rows were never removed, and would now be reported as repeats.
    for other, report in zip(again, reports, strict=True):
        Log.objects.filter(pk=other.pk).update(report=report)
    tunnel.answers = {k: v for other in others for k, v in other.answers.items() if k in REMEMBERED}
    tunnel.mapping = {h: entry for other in others for h, entry in other.mapping.items()}
    names = {entry.get("name") for entry in tunnel.mapping.values()}
    tunnel.columns = [name for name in tunnel.columns if name in names]
    tunnel.edition += 1
    writer.close()
    return first, last


def imported(tunnel: Tunnel) -> list[Log]:
    kinds = (Log.Kind.FILE, Log.Kind.FEED)
    return list(tunnel.logs.filter(status=Log.Status.IMPORTED, kind__in=kinds).order_by("pk"))


def rebuild(
    tunnel: Tunnel, logs: list[Log], progress: Progress, checked: Log | None = None
) -> list[Tally]:
    """Make the rows anew from these logs. Only the `checked` one is judged against the machine."""
    tunnel.chunks.all().delete()
    tunnel.order, tunnel.columns, tunnel.ground_spellings = "", [], []
    tunnel.mapping, tunnel.answers = {}, {}
    tunnel.edition += 1
    tunnel.revision += 1
    writer = Writer(tunnel)
    tallies = _replay(writer, logs, progress, checked)
    writer.close()
    return tallies


def _replay(
    writer: Writer, logs: list[Log], progress: Progress, checked: Log | None = None
) -> list[Tally]:
    tallies = []
    for done, log in enumerate(logs):

        def step(fraction: float, message: str, done: int = done) -> None:
            progress((done + fraction) / len(logs), message)

        options = uploads.options(writer.tunnel, log.answers, imported=True)
        if log != checked:
            # What was accepted once is not questioned again for a later change of machine.
            options = replace(options, max_torque=None, max_thrust=None)
        try:
            read = _read_feed if log.kind == Log.Kind.FEED else _read_file
            tallies.append(read(writer, log, options, step))
        except Refusal as refusal:
            if log == checked:
                raise
            raise Refusal(f"Nothing was changed, because of {log.name}: {refusal}") from refusal
    return tallies


def _read_file(writer: Writer, log: Log, options: Options, progress: Progress) -> Tally:
    tunnel, tally = writer.tunnel, Tally()
    given, log.mapping = log.mapping, {}
    units: dict[str, set[str | None]] = defaultdict(set)
    for table in read_log(originals.opener(log), log.name, given, tunnel.mapping, options):
        tally.table = table.name
        add(writer, table.batches(), tally, progress)
        tally.notes |= dict.fromkeys(table.notes)
        log.mapping |= table.mapping
        for header, entry in table.mapping.items():
            units[header].add(entry.get("unit"))
        log.answers |= table.learnt
    # Files that were skipped after the last table are noted only once the reader has ended.
    tally.notes |= dict.fromkeys(table.notes)
    _record(tunnel, log, tally, options)
    # Where the files of a zip state different units, each must keep its own when read again.
    if mixed := [header for header in units if len(units[header]) > 1]:
        log.mapping = deepcopy(log.mapping)
        for header in mixed:
            log.mapping[header].pop("unit", None)
        log.save(update_fields=["mapping"])
    return tally


def _read_feed(writer: Writer, log: Log, options: Options, progress: Progress) -> Tally:
    tally = Tally()
    for batch in replay.batches(log, options, lambda: tally.ranges.get("time", (None, None))[1]):
        add(writer, [batch], tally, progress, live=True)
    # A batch that is sent again steps back in time too, so that proves nothing here.
    tally.daylight_saving = False if tally.daylight_saving is False else None
    _record(writer.tunnel, log, tally, options)
    return tally


def _record(tunnel: Tunnel, log: Log, tally: Tally, options: Options) -> None:
    settled = {key: getattr(options, key) for key in (*REMEMBERED, *tunnel.clock)}
    log.answers = {key: value for key, value in settled.items() if value is not None} | log.answers
    log.first, log.last = tally.span or (None, None)
    log.status, log.report = Log.Status.IMPORTED, tally.report()
    log.save()
    tunnel.mapping = tunnel.mapping | log.mapping
    tunnel.answers |= {key: log.answers[key] for key in REMEMBERED if key in log.answers}
