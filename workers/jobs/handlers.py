"""What is done for each kind of job."""

from collections.abc import Callable

from projects.models import Job
from projects.progress import Progress
from workers.jobs import imports, schedules
from workers.runs import gains, start
from workers.serving import live

# Returns the closing message, or None to go on later.
Handler = Callable[[Job, Progress], str | None]

HANDLERS: dict[Job.Kind, Handler] = {
    Job.Kind.IMPORT: imports.import_log,
    Job.Kind.REMOVE: imports.remove_log,
    Job.Kind.RESTORE: imports.restore_log,
    Job.Kind.REREAD: imports.reread_logs,
    Job.Kind.GO_LIVE: live.go_live,
    Job.Kind.REFIT: live.refit_retired,
    Job.Kind.RUN: start.perform,
    Job.Kind.TUNE: start.perform_part,
    Job.Kind.GAINS: gains.measure,
    Job.Kind.REPORTS: schedules.mail_reports,
    Job.Kind.PURGE: schedules.purge,
}
