"""Taking a live model out of use when what it learnt from is gone, and saying why."""

from datetime import datetime

from django.db import transaction
from django.db.models import F, Q, QuerySet

from projects import audit, jobs
from projects.models import Job, LiveModel, Task, Tunnel

# Why a run can no longer be trusted. Each ends a sentence.
REASONS = {
    "rows": "logs were removed, restored or read again",
    "labels": "ground labels were removed or changed",
    "source": "a source that it started from was withdrawn",
    "format": "this version of Cutterhead cannot load it",
}


@transaction.atomic
def retire(models: QuerySet[LiveModel], reason: str) -> None:
    """They answer no more, and are fitted again."""
    for model in models.select_for_update(of=["self"]).defer("state"):
        tunnel, task = model.tunnel, model.task
        former = {"run": model.run_id, "task": task, "chosen_in": model.chosen_in}
        model.delete()
        jobs.enqueue(tunnel, Job.Kind.REFIT, None, log=None, parent=None, reason=reason, **former)
        what = f"Took the {task} model of {tunnel} out of use, as {REASONS[reason]}"
        audit.note(tunnel.project_id, what)


def refresh(tunnel: Tunnel) -> None:
    """The live models are fitted again, and go on answering meanwhile."""
    waiting = tunnel.jobs.filter(status=Job.Status.QUEUED)
    for run, task, chosen_in in tunnel.live_models.values_list("run", "task", "chosen_in"):
        if not waiting.filter(Q(run__task=task) | Q(arguments__task=task)).exists():
            former = {"run": run, "task": task, "chosen_in": chosen_in, "reason": "rows"}
            jobs.enqueue(tunnel, Job.Kind.REFIT, None, log=None, parent=None, **former)


def labels_changed(tunnel: Tunnel, added_at: datetime) -> None:
    """Labels that had been there since `added_at` are now gone, or say something else."""
    if tunnel.runs.filter(task=Task.GROUND).exclude(job__finished_at__lt=added_at).exists():
        Tunnel.objects.filter(pk=tunnel.pk).update(labels_edition=F("labels_edition") + 1)
        retire(tunnel.live_models.filter(task=Task.GROUND), "labels")


def notice(tunnel: Tunnel, task: str) -> str:
    """Why a tunnel that had a live model has none now. Empty if that is not so."""
    job = tunnel.jobs.filter(kind=Job.Kind.REFIT, arguments__task=task).first()
    if job is None or tunnel.live_models.filter(task=task).exists():
        return ""
    why = f"The {task} model was taken out of use, as {REASONS[job.arguments['reason']]}."
    latest = tunnel.jobs.filter(run__task=task, pk__gt=job.pk).first() or job
    if latest.is_open:
        return f"{why} It is being fitted again."
    return f"{why} It could not be fitted again: {latest.message}"
