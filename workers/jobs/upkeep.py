"""What follows from new rows, done between jobs so that posting them stays quick."""

import logging
import time

from django.db import transaction
from django.db.models import F

from projects.alerts import notices, warnings
from projects.drive import summaries
from projects.errors import Busy
from projects.faults import panics_as_errors
from projects.logs import feed, store
from projects.mail import outbox
from projects.models import Summary, Tunnel
from projects.reports import outline, progress
from workers.jobs import schedules
from workers.serving import live, refits, watch

# A tunnel is scanned and outlined in turns of this length, so that no other's alerts wait.
_SECONDS_A_TURN = 0.5

logger = logging.getLogger(__name__)


def sweep() -> bool:
    """Returns whether there is more to do at once."""
    stale = Tunnel.objects.filter(
        revision__gt=0, deleted_at=None, project__deleted_at=None
    ).exclude(summary__watched_revision=F("revision"))
    unfinished = False
    for pk in stale.order_by("?").values_list("pk", flat=True):
        try:
            # Another worker's sweep may have got there first.
            if tunnel := stale.filter(pk=pk).first():
                unfinished |= not tend(tunnel)
        except Busy:
            continue
        except Exception:
            logger.exception("A tunnel could not be tended", extra={"tunnel": pk})
    warnings.find_silent_feeds()
    schedules.plan()
    if outbox.due().exists():
        outbox.call_sender()
    return unfinished


@panics_as_errors()
def tend(tunnel: Tunnel) -> bool:
    """Returns False if it needs another turn."""
    with transaction.atomic():
        store.lock_briefly(tunnel, wait_seconds=0.1)
        feed.compact(tunnel)
        with store.snapshot(tunnel):
            summary = summaries.update(tunnel)
            deadline = time.monotonic() + _SECONDS_A_TURN
            if done := notices.update(tunnel, deadline) and outline.update(
                tunnel, summary, deadline
            ):
                Summary.objects.filter(tunnel=tunnel).update(watched_revision=tunnel.revision)
    progress.keep_standing(tunnel)
    live.follow(tunnel)
    watch.check(tunnel, summary)
    refits.start_due(tunnel)
    return done
