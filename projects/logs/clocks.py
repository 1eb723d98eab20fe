"""Reading a tunnel's logs by another clock, with no row lost and no label moved off its rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Sum

from projects.errors import Refusal
from projects.logs import imports, uploads
from projects.logs.report import Tally
from projects.models import Correction, GroundInterval, Log, StopEntry, Tunnel
from projects.progress import Progress
from projects.reading.values.zones import tzinfo

Clock = dict[str, Any]
# An end beyond these stands for “ever since” or “from then on”.
_EARLIEST, _LATEST = 0, 2**33


class _Reading(NamedTuple):
    """How a log was read, and where that put its rows."""

    clock: Clock
    first: float
    last: float


def is_misread(log: Log, tally: Tally) -> bool:
    proved = tally.daylight_saving
    return proved not in (None, log.answers["daylight_saving"]) and "own_clock" not in log.answers


def reread(tunnel: Tunnel, progress: Progress, as_set: bool = False) -> None:
    """What the logs prove of daylight saving comes before the tunnel's setting, unless `as_set`."""
    logs = imports.imported(tunnel)
    with changing(tunnel, logs, describe(tunnel)):
        tunnel.rows_clock = tunnel.clock
        for log in logs:
            log.answers |= {} if "own_clock" in log.answers else tunnel.clock
        tallies = imports.rebuild(tunnel, logs, progress)
        if not as_set and any(map(is_misread, logs, tallies, strict=True)):
            if tunnel.daylight_saving:
                uploads.stop_daylight_saving(tunnel)
            for log, tally in zip(logs, tallies, strict=True):
                if "own_clock" not in log.answers:
                    log.answers["daylight_saving"] = bool(tally.daylight_saving)
            imports.rebuild(tunnel, logs, progress)


@contextmanager
def changing(tunnel: Tunnel, logs: list[Log], clock: str) -> Iterator[None]:
    """Around reading the logs on another clock, which is given in words."""
    before = [_Reading(_clock_of(log), log.first or 0, log.last or 0) for log in logs]
    moments, clashes = _count(tunnel, logs)
    yield
    moments_now, clashes_now = _count(tunnel, logs)
    # Rows that come to agree with others are the same rows, sent twice.
    if moments_now < moments and clashes_now > clashes:
        raise Refusal(
            f"On {clock}, {moments - moments_now:,} rows would fall on the times of "
            "others. So the clock is left as it was, and nothing was changed."
        )
    after = [
        _clock_of(log) if log.decisions["wall_clock"] else reading.clock
        for log, reading in zip(logs, before, strict=True)
    ]
    _move_what_was_typed(tunnel, list(zip(before, after, strict=True)))


def describe(tunnel: Tunnel) -> str:
    return f"{tunnel.time_zone} time{'' if tunnel.daylight_saving else ' without daylight saving'}"


def _clock_of(log: Log) -> Clock:
    return {key: log.answers.get(key, usual) for key, usual in Tunnel().clock.items()}


def _count(tunnel: Tunnel, logs: list[Log]) -> tuple[int, int]:
    """The distinct positions, and the rows that have another row's position with other values."""
    positions = tunnel.chunks.aggregate(n=Sum("positions", default=0))["n"]
    conflicts = sum((log.report or {}).get("rows_in_conflict", 0) for log in logs)
    return positions, conflicts + tunnel.row_count - positions


def _move_what_was_typed(tunnel: Tunnel, moves: list[tuple[_Reading, Clock]]) -> None:
    """Each end goes where the rows of the nearest log have gone."""

    def moved(time: float) -> float:
        old, new = min(moves, key=lambda move: max(move[0].first - time, time - move[0].last))
        if old.clock == new or not _EARLIEST < time < _LATEST:
            return time
        year = datetime.fromtimestamp(time, UTC).year
        shown = datetime.fromtimestamp(time, tzinfo(**old.clock, year=year))
        return shown.replace(tzinfo=tzinfo(**new, year=year)).timestamp()

    for typed in (
        GroundInterval.with_removed.filter(tunnel=tunnel, log=None, axis="time"),
        Correction.with_removed.filter(tunnel=tunnel, axis="time"),
        StopEntry.with_removed.filter(tunnel=tunnel, log=None),
    ):
        for record in typed if moves else ():
            record.start, record.end = moved(record.start), record.end and moved(record.end)
            record.end = record.end and max(record.start, record.end)
            record.save(update_fields=["start", "end"])
    for alert in tunnel.alerts.exclude(last=None) if moves and tunnel.axis == "time" else ():
        alert.spans = sorted(sorted(map(moved, span)) for span in alert.spans)
        alert.last = moved(alert.last or 0)
        alert.save(update_fields=["spans", "last"])
