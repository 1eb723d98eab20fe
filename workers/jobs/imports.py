"""The jobs that change a tunnel's rows, each with everything that follows from the change."""

from projects import changes
from projects.drive import summaries
from projects.errors import Refusal
from projects.logs import imports, labels, store
from projects.logs.store import EVERYTHING, Span
from projects.models import Job, Log, Tunnel
from projects.progress import Progress
from workers.serving import live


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
    imports.import_log(log, mapping, answers, progress)
    progress(0.95, "Finding cycles and rings")
    summaries.update(log.tunnel)
    return _outcome(log, "rows")


def remove_log(job: Job, progress: Progress) -> str:
    log = _locked(job)
    if log.status == Log.Status.IMPORTED and not log.holds_labels:
        _after_rewriting(log.tunnel, imports.withdraw(log, progress))
    changes.look_again(tunnel=log.tunnel)
    # Last, because it locks this job's row, and the heartbeat would wait for that.
    log.delete()
    return f"Removed {log.name}."


def reread_logs(job: Job, progress: Progress) -> str:
    store.lock(job.tunnel)
    imports.reread(job.tunnel, progress)
    for log in job.tunnel.logs.filter(intervals__axis="time").distinct().order_by("pk"):
        labels.import_labels(log, {}, {})
    _after_rewriting(job.tunnel, EVERYTHING)
    return f"The logs were read again in {job.tunnel.time_zone}."


def _locked(job: Job) -> Log:
    store.lock(job.tunnel)
    if (log := job.tunnel.logs.filter(pk=job.log_id or 0).first()) is None:
        raise Refusal("The log has been removed.")
    return log


def _after_rewriting(tunnel: Tunnel, emptied: Span) -> None:
    summaries.update(tunnel, emptied)
    live.retire(tunnel)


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
