"""When a live model is fitted again without being asked."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from projects.models import Job, Run, Task, Tunnel
from workers.runs.start import refit
from workers.serving import live

_FEWEST_NEW_ROWS, _ROWS_BEFORE_JUDGING = 100, 1_000
_PAUSE_AFTER_FAILURE = timedelta(hours=6)


def start_due(tunnel: Tunnel) -> None:
    """Refit a model that the drive has outgrown, and a torque model that has fallen behind."""
    grown = tunnel.live_models.filter(rows_since_fit__gte=_FEWEST_NEW_ROWS)
    for task, run, chosen_in, new_rows, rows, skill in grown.values_list(
        "task",
        "run",
        "chosen_in",
        "rows_since_fit",
        "run__result__span__rows",
        "run__result__skill",
    ):
        judged = task == Task.TORQUE and new_rows >= _ROWS_BEFORE_JUDGING
        due = new_rows >= rows or (judged and _is_behind(tunnel, skill or 0))
        if due and not _must_wait(tunnel, task):
            refit(Run.objects.get(pk=run), chosen_in)


def _is_behind(tunnel: Tunnel, skill: float) -> bool:
    """Worse than the last value. A model that never beat it is behind only when it gets worse."""
    error = live.model_of(tunnel, Task.TORQUE)[1].running_error()
    return bool((error["mae"] or 0) > max(1, 1 - skill) * (error["last_value_mae"] or 0))


def _must_wait(tunnel: Tunnel, task: str) -> bool:
    failed = Q(job__status__in=(Job.Status.FAILED, Job.Status.CANCELLED))
    lately = Q(created_at__gt=timezone.now() - _PAUSE_AFTER_FAILURE)
    return tunnel.runs.filter(Q(job__status__in=Job.OPEN) | failed & lately, task=task).exists()
