"""The jobs that change a tunnel's rows, each with everything that follows from the change."""

from collections.abc import Callable

from django.db.models import Q, QuerySet
from django.utils import timezone

from projects import audit, changes, deletion, retirement
from projects.drive import summaries
from projects.errors import Refusal
from projects.logs import clocks, imports, labels, mends, store
from projects.logs.report import outcome
from projects.logs.store import EVERYTHING, Span
from projects.logs.uploads import Answers
from projects.models import Job, Log, Tunnel
from projects.progress import Progress
from projects.reading.options import ColumnMap
from projects.stops import sheets

_NAMED = 10
# How each kind of file that holds no rows is read, and what it holds.
_TABLES: dict[Log.Kind, tuple[Callable[[Log, ColumnMap, Answers], None], str]] = {
    Log.Kind.MAPPED: (labels.import_labels, "ground intervals"),
    Log.Kind.DESIGN: (labels.import_labels, "ground intervals"),
    Log.Kind.SHIFTS: (sheets.import_sheet, "stops"),
}


def import_log(job: Job, progress: Progress) -> str:
    log = _locked(job)
    mapping, answers = dict(job.arguments["mapping"]), job.arguments["answers"]
    if not log.holds_rows:
        read, things = _TABLES[Log.Kind(log.kind)]
        read(log, mapping, answers)
        changes.look_again(tunnel=log.tunnel)
        return outcome(log, things)
    if log.status == Log.Status.IMPORTED:
        return _mend(job, log, mends.of(log, mapping, answers), progress)
    if clocks.is_misread(log, imports.import_log(log, mapping, answers, progress)):
        _reread(log.tunnel, progress)
        log.refresh_from_db()
        return f"{outcome(log)} The logs were read on {clocks.describe(log.tunnel)}."
    progress(0.95, "Finding cycles and rings")
    _summarise(log.tunnel)
    return outcome(log)


def _mend(job: Job, log: Log, mend: mends.Mend | None, progress: Progress) -> str:
    if mend is None:
        return "This file is imported already. Nothing was added."
    what = _some(mends.in_words(log, mend))
    others = mends.apply(log, mend, job.arguments.get("also"), progress)
    _after_rewriting(log.tunnel, EVERYTHING)
    too = f" So were those of {_some(list(map(str, others)))}." if others else ""
    mended = f"Mended {_some([str(log), *map(str, others)])} in {log.tunnel}, with {what}"
    audit.record(log.tunnel.project_id, job.created_by, mended)
    return f"The rows were read again with {what}.{too}"


def _some(things: list[str]) -> str:
    more = f", and {len(things) - _NAMED:,} more" if len(things) > _NAMED else ""
    return "; ".join(things[:_NAMED]) + more


def remove_log(job: Job, progress: Progress) -> str:
    log = _locked(job)
    if log.holds_labels and log.intervals.exists():
        retirement.labels_changed(log.tunnel, log.created_at)
    elif log.status == Log.Status.IMPORTED and log.holds_rows:
        _after_rewriting(log.tunnel, imports.withdraw(log, progress))
    changes.look_again(tunnel=log.tunnel)
    deletion.mark(log, timezone.now())
    return f"Removed {log}. It can be restored for {deletion.KEPT.days} days."


def restore_log(job: Job, progress: Progress) -> str:
    store.lock(tunnel := job.require_tunnel())
    log = Log.with_removed.filter(pk=job.log_id or 0).exclude(deleted_at=None).first()
    if log is None:
        raise Refusal("The log has been restored already, or erased.")
    deletion.mark(log, None)
    if log.status == Log.Status.IMPORTED and log.holds_rows:
        _reread(tunnel, progress)
    else:
        # The tunnel's clock may have changed in the meantime.
        _read_times_again(tunnel.logs.filter(pk=log.pk))
    changes.look_again(tunnel=tunnel)
    return f"Restored {log}."


def reread_logs(job: Job, progress: Progress) -> str:
    store.lock(tunnel := job.require_tunnel())
    _reread(tunnel, progress, job.arguments.get("as_set", False))
    return f"The logs were read again on {clocks.describe(tunnel)}."


def _locked(job: Job) -> Log:
    store.lock(tunnel := job.require_tunnel())
    if (log := tunnel.logs.filter(pk=job.log_id or 0).first()) is None:
        raise Refusal("The log has been removed.")
    return log


def _reread(tunnel: Tunnel, progress: Progress, as_set: bool = False) -> None:
    clocks.reread(tunnel, progress, as_set)
    _read_times_again(tunnel.logs.all())
    _after_rewriting(tunnel, EVERYTHING)


def _read_times_again(logs: QuerySet[Log]) -> None:
    timed = Q(intervals__axis="time") | Q(kind=Log.Kind.SHIFTS, status=Log.Status.IMPORTED)
    for log in logs.filter(timed).distinct().order_by("pk"):
        _TABLES[Log.Kind(log.kind)][0](log, {}, {})


def _summarise(tunnel: Tunnel, emptied: Span | None = None) -> None:
    summaries.update(tunnel, emptied)
    # Left to the sweep, as a figure worked out here would be remembered even if the job failed.
    changes.look_again(tunnel=tunnel)


def _after_rewriting(tunnel: Tunnel, emptied: Span) -> None:
    _summarise(tunnel, emptied)
    retirement.retire(tunnel.live_models.all(), "rows")
