"""The jobs that change a tunnel's rows, each with everything that follows from the change."""

from django.utils import timezone

from projects import changes, deletion, retirement
from projects.drive import summaries
from projects.errors import Refusal
from projects.logs import clocks, imports, labels, store
from projects.logs.store import EVERYTHING, Span
from projects.models import Job, Log, Tunnel
from projects.progress import Progress


def import_log(job: Job, progress: Progress) -> str:
    log = _locked(job)
    mapping, answers = dict(job.arguments["mapping"]), job.arguments["answers"]
    if log.holds_labels:
        labels.import_labels(log, mapping, answers)
        changes.look_again(tunnel=log.tunnel)
        return _outcome(log, "ground intervals")
    if log.status == Log.Status.IMPORTED:
        if not imports.correct(log, mapping, answers, progress):
            return "This file is imported already. Nothing was added."
        _after_rewriting(log.tunnel, EVERYTHING)
        return "The rows were read again with the correction."
    if clocks.is_misread(log, imports.import_log(log, mapping, answers, progress)):
        clocks.reread(log.tunnel, progress)
        _after_rewriting(log.tunnel, EVERYTHING)
        log.refresh_from_db()
        return f"{_outcome(log, 'rows')} The logs were read on {clocks.describe(log.tunnel)}."
    progress(0.95, "Finding cycles and rings")
    summaries.update(log.tunnel)
    return _outcome(log, "rows")


def remove_log(job: Job, progress: Progress) -> str:
    log = _locked(job)
    if log.holds_labels and log.intervals.exists():
        retirement.labels_changed(log.tunnel, log.created_at)
    elif log.status == Log.Status.IMPORTED and not log.holds_labels:
        _after_rewriting(log.tunnel, imports.withdraw(log, progress))
    changes.look_again(tunnel=log.tunnel)
    deletion.mark(log, timezone.now())
    return f"Removed {log.name}. It can be restored for {deletion.KEPT.days} days."


def restore_log(job: Job, progress: Progress) -> str:
    store.lock(tunnel := job.require_tunnel())
    log = Log.with_removed.filter(pk=job.log_id or 0).exclude(deleted_at=None).first()
    if log is None:
        raise Refusal("The log has been restored already, or erased.")
    deletion.mark(log, None)
    if log.status == Log.Status.IMPORTED and not log.holds_labels:
        clocks.reread(tunnel, progress)
        _after_rewriting(tunnel, EVERYTHING)
    elif log.intervals.filter(axis="time").exists():
        # The tunnel's clock may have changed in the meantime.
        labels.import_labels(log, {}, {})
    changes.look_again(tunnel=tunnel)
    return f"Restored {log.name}."


def reread_logs(job: Job, progress: Progress) -> str:
    store.lock(tunnel := job.require_tunnel())
    clocks.reread(tunnel, progress, job.arguments.get("as_set", False))
    _after_rewriting(tunnel, EVERYTHING)
    return f"The logs were read again on {clocks.describe(tunnel)}."


def _locked(job: Job) -> Log:
    store.lock(tunnel := job.require_tunnel())
    if (log := tunnel.logs.filter(pk=job.log_id or 0).first()) is None:
        raise Refusal("The log has been removed.")
    return log


def _after_rewriting(tunnel: Tunnel, emptied: Span) -> None:
    summaries.update(tunnel, emptied)
    retirement.retire(tunnel.live_models.all(), "rows")


def _outcome(log: Log, things: str) -> str:
    report = log.report or {}
    parts = [
        f"{report[key]:,} {words}"
        for key, words in (
            ("rows_repeated", "were stored already"),
            ("rows_in_conflict", "are in conflict"),
            ("rows_rejected", "were rejected"),
        )
        if report[key]
    ]
    return "; ".join([f"Imported {report['rows_kept']:,} {things}", *parts]) + "."
