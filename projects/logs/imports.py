"""From originals to stored rows. Each function here runs in one transaction: all or nothing."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from typing import cast

from projects.errors import Refusal
from projects.logs import originals, replay, uploads
from projects.logs.intake import add, ahead
from projects.logs.report import LISTED, Tally
from projects.logs.store import EVERYTHING, Span
from projects.logs.uploads import CLOCK, REMEMBERED, Answers
from projects.logs.writer import Writer
from projects.models import Log, Order, Tunnel
from projects.progress import Progress
from projects.reading.log import read_log
from projects.reading.options import ColumnMap, Options, Question


def import_log(log: Log, mapping: ColumnMap, answers: Answers, progress: Progress) -> Tally:
    log.mapping, log.answers = mapping, uploads.answered(log, answers)
    writer = Writer(log.tunnel)
    options = uploads.options(log.tunnel, log.answers, by_format=True)
    tally = _read_file(writer, log, options, progress)
    _check_drive(log, tally)
    uploads.dispute(log.tunnel, {header: set() for header in log.mapping})
    writer.close()
    return tally


def _check_drive(log: Log, tally: Tally) -> None:
    """Another drive has the same rings or times, and its further rows would pass for new ones."""
    if tally.added and 2 * tally.unrelated > tally.repeated and not log.answers.get("merge"):
        raise Question(
            f"{tally.unrelated:,} of these rows lie where the tunnel has rows already, with "
            f"readings that bear no likeness to those, and {tally.added:,} more would be added. "
            "If the file is of another drive, send it to a tunnel of its own.",
            "merge",
            [(True, "It is of this drive: keep the stored rows, and add the new ones")],
        )


def withdraw(log: Log, progress: Progress) -> Span:
    """Leave the rows as if the log had never come. Returns the span of positions it emptied."""
    tunnel = log.tunnel
    others = [other for other in imported(tunnel) if other != log]
    # Any order but time, and any spelling of a class, may have been the removed log's doing.
    timed = tunnel.order == Order.TIME
    labelled = any(entry["channel"] == "ground_class" for entry in log.mapping.values())
    if not timed or labelled or not others or log.first is None or log.last is None:
        rebuild(tunnel, others, progress)
        return EVERYTHING
    again, (first, last) = _overlapping(others, log.first, log.last)
    writer = Writer(tunnel)
    writer.remove(first, last)
    _replay(writer, again, progress)
    uploads.forget(tunnel)
    for other in others:
        uploads.remember(tunnel, other)
    names = {entry.get("name") for other in others for entry in other.mapping.values()}
    tunnel.columns = [name for name in tunnel.columns if name in names]
    tunnel.edition += 1
    writer.close()
    return first, last


def _overlapping(logs: list[Log], first: float, last: float) -> tuple[list[Log], Span]:
    """The logs that reach into a span or into each other, and the span that they all cover.

    Each is read again whole, so that its report counts the rows that it now holds.
    """
    spans = {log: (log.first, log.last) for log in logs if None not in (log.first, log.last)}
    ordered = sorted(cast(dict[Log, Span], spans).items(), key=lambda item: item[1])
    found = set()
    for log, (start, end) in (*ordered, *sorted(ordered, key=lambda item: -item[1][1])):
        if start <= last and end >= first:
            found.add(log)
            first, last = min(first, start), max(last, end)
    return [log for log in logs if log in found], (first, last)


def imported(tunnel: Tunnel) -> list[Log]:
    kinds = (Log.Kind.FILE, Log.Kind.FEED)
    return list(tunnel.logs.filter(status=Log.Status.IMPORTED, kind__in=kinds).order_by("pk"))


def rebuild(
    tunnel: Tunnel, logs: list[Log], progress: Progress, checked: Log | None = None
) -> list[Tally]:
    """Make the rows anew from these logs. Only the `checked` one is judged against the machine."""
    tunnel.chunks.all().delete()
    tunnel.order, tunnel.columns, tunnel.ground_spellings = "", [], []
    uploads.forget(tunnel)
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

        is_file = log.kind == Log.Kind.FILE
        options = uploads.options(writer.tunnel, log.answers, bool(log.report), is_file)
        if log != checked:
            # What was accepted once is not questioned again for a later change of machine.
            options = replace(options, max_torque=None, max_thrust=None)
        try:
            read = _read_file if is_file else _read_feed
            tallies.append(read(writer, log, options, step))
        except Refusal as refusal:
            if log == checked:
                raise
            raise Refusal(f"Nothing was changed, because of {log}: {refusal}") from refusal
    return tallies


def _read_file(writer: Writer, log: Log, options: Options, progress: Progress) -> Tally:
    tunnel, tally = writer.tunnel, Tally()
    given, log.mapping, log.decisions = log.mapping, {}, {}
    units: dict[str, set[str | None]] = defaultdict(set)
    for table in read_log(originals.opener(log), log.name, given, tunnel.mapping, options):
        tally.table = table.name
        add(writer, ahead(table.batches()), tally, progress)
        tally.notes |= dict.fromkeys(table.notes)
        log.mapping |= table.mapping
        for header, entry in table.mapping.items():
            units[header].add(entry.get("unit"))
        log.answers |= table.learnt
        log.decisions |= table.decisions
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
    log.answers = {k: v for k in REMEMBERED if (v := getattr(options, k)) is not None} | log.answers
    _record(writer.tunnel, log, tally, options)
    return tally


def _record(tunnel: Tunnel, log: Log, tally: Tally, options: Options) -> None:
    log.answers = {key: getattr(options, key) for key in CLOCK} | log.answers
    log.decisions |= {"wall_clock": tally.wall_clock}
    log.first, log.last = tally.span or (None, None)
    log.status, log.report = Log.Status.IMPORTED, tally.report()
    log.open_ends = tally.open_ends[-LISTED:]
    log.save()
    uploads.remember(tunnel, log)
