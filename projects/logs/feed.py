"""Rows that arrive a batch at a time. Each day's batches form a log, with its own original."""

import json

from django.db import transaction
from django.utils import timezone

from projects import jobs, sql
from projects.columns import column
from projects.errors import Refusal
from projects.faults import check_room
from projects.logs import intake, originals, quota, store, uploads
from projects.logs.pieces import Pieces
from projects.logs.report import Report, Tally, combined
from projects.logs.writer import Writer
from projects.models import Job, Log, Order, Tunnel, User
from projects.reading.batches import Batch
from projects.reading.options import ColumnMap, header_key
from projects.reading.records import Records, read_records

MAX_ROWS = 10_000
LOOSE_ENDS = 30
_DAYS_AHEAD = 7


def parse(
    tunnel: Tunnel,
    records: Records,
    given: ColumnMap | None = None,
    confirmed: bool = False,
    like: Log | None = None,
) -> tuple[ColumnMap, Batch]:
    """A feed goes on being read `like` its latest log, though a file with its headers is mended."""
    if len(records) > MAX_ROWS:
        raise Refusal(f"A batch may have {MAX_ROWS:,} rows. Send more as a file, or in turns.")
    options = uploads.options(tunnel, _own_answers(like))
    saved = _saved(tunnel, like)
    clocks_change = tunnel.order == Order.TIME and options.time_zone != "UTC"
    latest = store.last_position(tunnel) if clocks_change else None
    return read_records(records, saved, options, latest, given, confirmed)


def latest_log(tunnel: Tunnel) -> Log | None:
    latest = "tunnel_id = %s AND kind = 'feed' AND deleted_at IS NULL ORDER BY id DESC LIMIT 1"
    return next(iter(sql.load(Log, latest, [tunnel.pk])), None)


def _saved(tunnel: Tunnel, log: Log | None) -> ColumnMap:
    """The tunnel's mapping, with the feed's own units."""
    own = log.mapping if log else {}
    return {
        header: own[header]
        if header in own and own[header].get("name") == entry.get("name")
        else entry
        for header, entry in tunnel.mapping.items()
    }


def _own_answers(log: Log | None) -> uploads.Answers:
    answers = log.answers if log else {}
    kept = (*uploads.REMEMBERED, *(("own_clock", *uploads.CLOCK) if "own_clock" in answers else ()))
    return {key: answers[key] for key in kept if key in answers}


@transaction.atomic
def store_rows(
    tunnel: Tunnel,
    records: Records,
    by: User | None,
    given: ColumnMap | None = None,
    confirmed: bool = False,
) -> Report:
    """Rows that are stored already are left as they are, so a batch can safely be sent again."""
    check_room()
    quota.check(tunnel.project_id, posted=True)
    store.lock_briefly(tunnel, wait_seconds=20)
    last = latest_log(tunnel)
    own = _own_answers(last)
    given = _new_entries(_saved(tunnel, last), given or {})
    mapping, batch = parse(tunnel, records, given, confirmed, last)
    follows = "own_clock" not in own and uploads.options(tunnel, {}).daylight_saving
    if batch.daylight_saving is False and follows:
        uploads.stop_daylight_saving(tunnel)
        jobs.enqueue(tunnel, Job.Kind.REREAD, None)
        mapping, batch = parse(tunnel, records, given, confirmed, last)
    writer, tally = Writer(tunnel), Tally()
    if tunnel.order == Order.TIME and writer.pieces.all:
        _check_clock(batch, writer.pieces.all[-1].last)
    intake.add(writer, [batch], tally, live=True)
    tunnel.mapping |= mapping
    tunnel.answers |= batch.learnt
    tunnel.fed_at = timezone.now()
    writer.close(compact=False)

    name = f"rows-{timezone.now().date()}.jsonl"
    log = last if last and last.name == name else None
    log = log or tunnel.logs.create(
        kind=Log.Kind.FEED, name=name, status=Log.Status.IMPORTED, created_by=by
    )
    line = json.dumps(records, separators=(",", ":")).encode() + b"\n"
    originals.append(log, line)
    report = tally.report()
    span = [at for at in (log.first, log.last, *(tally.span or ())) if at is not None]
    log.first, log.last = min(span, default=None), max(span, default=None)
    log.size += len(line)
    log.mapping |= mapping
    log.answers = tunnel.rows_clock | own | batch.learnt | log.answers
    log.report = combined(log.report, report)
    sql.save(log, ["first", "last", "size", "mapping", "answers", "report"])
    return report


def _new_entries(mapping: ColumnMap, given: ColumnMap) -> ColumnMap:
    """A gateway may send its mapping with every batch, but cannot change a column's reading so."""
    saved = {header_key(header): entry for header, entry in mapping.items()}
    for header, entry in given.items():
        reading = entry.items() - {("confirmed", True)}
        if (settled := saved.get(header_key(header))) and not reading <= settled.items():
            raise Refusal(
                f"This tunnel reads “{header}” as {json.dumps(settled)}. To change that, mend the "
                "mapping of its log, so that the stored rows change too."
            )
    return {header: entry for header, entry in given.items() if header_key(header) not in saved}


def _check_clock(batch: Batch, latest: float) -> None:
    """One row from a clock gone wrong would leave every later row behind the live models."""
    horizon = max(latest, timezone.now().timestamp()) + _DAYS_AHEAD * 86_400
    if (column(batch.columns, "time") > horizon).any():
        raise Refusal(f"A row's time is over {_DAYS_AHEAD} days ahead. Check the sender's clock.")


def compact(tunnel: Tunnel) -> None:
    """Join the small chunks that batches leave, once there are enough. Call with the lock."""
    pieces = Pieces(tunnel)
    if pieces.loose_ends() >= LOOSE_ENDS:
        pieces.save(compact=True)
        for log in tunnel.logs.filter(kind=Log.Kind.FEED).only("pk", "tunnel")[:2]:
            originals.compact(log)
