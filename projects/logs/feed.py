"""Rows that arrive a batch at a time. Each day's batches form a log, with its own original."""

import json

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from projects import changes, jobs
from projects.columns import column
from projects.errors import Refusal
from projects.faults import check_room
from projects.logs import intake, originals, store, uploads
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
    tunnel: Tunnel, records: Records, given: ColumnMap | None = None, confirmed: bool = False
) -> tuple[ColumnMap, Batch]:
    if len(records) > MAX_ROWS:
        raise Refusal(f"A batch may have {MAX_ROWS:,} rows. Send more as a file, or in turns.")
    options = uploads.options(tunnel, {})
    clocks_change = tunnel.order == Order.TIME and options.time_zone != "UTC"
    latest = store.last_position(tunnel) if clocks_change else None
    return read_records(records, tunnel.mapping, options, latest, given, confirmed)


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
    store.lock_briefly(tunnel, wait_seconds=20)
    given = _new_entries(tunnel, given or {})
    mapping, batch = parse(tunnel, records, given, confirmed)
    if batch.daylight_saving is False and uploads.options(tunnel, {}).daylight_saving:
        changes.stop_daylight_saving(tunnel)
        jobs.enqueue(tunnel, Job.Kind.REREAD, None)
        mapping, batch = parse(tunnel, records, given, confirmed)
    writer, tally = Writer(tunnel), Tally()
    if tunnel.order == Order.TIME and writer.pieces.all:
        _check_clock(batch, writer.pieces.all[-1].last)
    intake.add(writer, [batch], tally, live=True)
    tunnel.mapping |= mapping
    tunnel.answers |= batch.learnt
    tunnel.fed_at = timezone.now()
    writer.close(compact=False)

    today = {"kind": Log.Kind.FEED, "name": f"rows-{timezone.now().date()}.jsonl"}
    log = tunnel.logs.filter(**today).first() or tunnel.logs.create(
        **today, status=Log.Status.IMPORTED, created_by=by
    )
    line = json.dumps(records, separators=(",", ":")).encode() + b"\n"
    originals.append(log, line)
    report = tally.report()
    span = [at for at in (log.first, log.last, *(tally.span or ())) if at is not None]
    Log.objects.filter(pk=log.pk).update(
        size=F("size") + len(line),
        first=min(span, default=None),
        last=max(span, default=None),
        mapping=log.mapping | mapping,
        answers=tunnel.rows_clock | tunnel.answers | log.answers,
        report=combined(log.report, report),
    )
    return report


def _new_entries(tunnel: Tunnel, given: ColumnMap) -> ColumnMap:
    """A gateway may send its mapping with every batch, but cannot change a column's reading so."""
    saved = {header_key(header): entry for header, entry in tunnel.mapping.items()}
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
