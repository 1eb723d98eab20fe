"""Rows that arrive a batch at a time. Each day's batches form a log, with its own original."""

import json
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from projects.columns import column
from projects.errors import Refusal
from projects.faults import check_room
from projects.logs import intake, originals, store, uploads
from projects.logs.pieces import Pieces
from projects.logs.report import Report, Tally, combined
from projects.logs.writer import Writer
from projects.models import Log, Order, Tunnel, User
from projects.reading.batches import Batch
from projects.reading.options import ColumnMap
from projects.reading.records import read_records

MAX_ROWS = 10_000
LOOSE_ENDS = 30
_DAYS_AHEAD = 7

Records = list[dict[str, Any]]


def parse(tunnel: Tunnel, records: Records) -> tuple[ColumnMap, Batch]:
    if len(records) > MAX_ROWS:
        raise Refusal(f"A batch may have {MAX_ROWS:,} rows. Send more as a file, or in turns.")
    clocks_change = tunnel.order == Order.TIME and tunnel.time_zone != "UTC"
    latest = store.last_position(tunnel) if clocks_change else None
    return read_records(records, tunnel.mapping, uploads.options(tunnel, {}), latest)


@transaction.atomic
def store_rows(tunnel: Tunnel, records: Records, by: User | None) -> Report:
    """Rows that are stored already are left as they are, so a batch can safely be sent again."""
    check_room()
    store.lock(tunnel, wait_seconds=20)
    mapping, batch = parse(tunnel, records)
    writer, tally = Writer(tunnel), Tally()
    if tunnel.order == Order.TIME and writer.pieces.all:
        _check_clock(batch, writer.pieces.all[-1].last)
    intake.add(writer, [batch], tally, live=True)
    tunnel.mapping |= mapping
    tunnel.answers |= batch.learnt
    tunnel.fed_at = timezone.now()
    writer.close(compact=False)

    log, _ = tunnel.logs.get_or_create(
        kind=Log.Kind.FEED,
        name=f"rows-{timezone.now().date()}.jsonl",
        defaults={"status": Log.Status.IMPORTED, "created_by": by},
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
        answers={"time_zone": tunnel.time_zone} | tunnel.answers | log.answers,
        report=combined(log.report, report),
    )
    return report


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
