"""When a live model is fitted again without being asked."""

from datetime import timedelta

import numpy as np
from django.db.models import Q
from django.utils import timezone

from projects.columns import column, length
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import Job, Run, Task, Tunnel
from projects.reading.channels import LABELLED_BY
from workers.runs import results
from workers.runs.start import refit
from workers.serving import live

_FEWEST_NEW_ROWS, _ROWS_BEFORE_JUDGING = 100, 1_000
# Samples, and a share of those learnt from.
_FEWEST_NEW_LABELS, _SHARE_OF_NEW_LABELS, _MOST_NEW_SAMPLES = 20, 0.1, 1_000
_LABELS_TO_REPLACE_A_LENDER = 100
_PAUSE_AFTER_FAILURE = timedelta(hours=6)


def start_due(tunnel: Tunnel) -> None:
    """Refit a model that the drive has outgrown, a torque model that has fallen behind, and a
    ground model that has new labels to learn from.
    """
    for task, run, chosen_in, saved_rows, rows, skill in tunnel.live_models.values_list(
        "task",
        "run",
        "chosen_in",
        "rows_since_fit",
        "run__result__span__rows",
        "run__result__skill",
    ):
        new_rows = saved_rows + live.unsaved_rows(tunnel, task)
        judged = task == Task.TORQUE and new_rows >= _ROWS_BEFORE_JUDGING
        due = new_rows >= max(rows, _FEWEST_NEW_ROWS) or (judged and _is_behind(tunnel, skill or 0))
        if task == Task.GROUND:
            due = (due and rows > 0) or _has_more_to_learn(tunnel)
        if due and not _must_wait(tunnel, task):
            refit(Run.objects.get(pk=run), chosen_in)


def _is_behind(tunnel: Tunnel, skill: float) -> bool:
    """Worse than the last value. A model that never beat it is behind only when it gets worse."""
    error = live.model_of(tunnel, Task.TORQUE)[1].running_error()
    return bool((error["mae"] or 0) > max(1, 1 - skill) * (error["last_value_mae"] or 0))


def _has_more_to_learn(tunnel: Tunnel) -> bool:
    """More ground is mapped, or the model has carried many samples in its state since its study."""
    try:
        run, model = live.model_of(tunnel, Task.GROUND)
    except Refusal:
        return False
    studied = results.series_of(run)["ground"]
    samples = model.carry_on({name: column(studied, name) for name in ("mapped", *LABELLED_BY)})
    labels, learnt = Ground(tunnel), np.isfinite(samples["mapped"])
    mapped = labels.mapped(samples)
    # The study has weighed the labels that it had, and found some to cover too little of a sample.
    started = Run.objects.values_list("created_at", flat=True).get(pk=run)
    relabelled = any(interval.created_at > started for interval in labels.intervals)
    new = np.count_nonzero(((mapped >= 0) & ~learnt)[0 if relabelled else length(studied) :])
    if not length(studied):  # the model is another tunnel's
        return bool(new >= _LABELS_TO_REPLACE_A_LENDER and np.ptp(mapped[mapped >= 0]))
    wanted = max(_FEWEST_NEW_LABELS, _SHARE_OF_NEW_LABELS * learnt.sum())
    return bool(new >= wanted or len(mapped) - length(studied) >= _MOST_NEW_SAMPLES)


def _must_wait(tunnel: Tunnel, task: str) -> bool:
    failed = Q(job__status__in=(Job.Status.FAILED, Job.Status.CANCELLED))
    lately = Q(created_at__gt=timezone.now() - _PAUSE_AFTER_FAILURE)
    return tunnel.runs.filter(Q(job__status__in=Job.OPEN) | failed & lately, task=task).exists()
