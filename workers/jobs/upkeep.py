"""What follows from new rows, done between jobs so that posting them stays quick."""

import logging
import time

from django.db import transaction
from django.db.models import F

from projects import alerts, deletion
from projects.drive import summaries
from projects.errors import Busy
from projects.logs import feed, store
from projects.models import Summary, Tunnel
from projects.reports import outline
from workers.serving import live, refits, watch

# Imports wait for no longer than this. The next sweep goes on where this one stopped.
SECONDS_A_SWEEP = 2

logger = logging.getLogger(__name__)


def sweep() -> None:
    deadline = time.monotonic() + SECONDS_A_SWEEP
    stale = Tunnel.objects.filter(
        revision__gt=0, deleted_at=None, project__deleted_at=None
    ).exclude(summary__watched_revision=F("revision"))
    most_behind = stale.order_by(F("summary__watched_revision") - F("revision"), "?")
    for pk in most_behind.values_list("pk", flat=True):
        if time.monotonic() > deadline:
            break
        try:
            # Another worker's sweep may have got there first.
            if tunnel := stale.filter(pk=pk).first():
                tend(tunnel, deadline)
        except Busy:
            continue
        except Exception:
            logger.exception("A tunnel could not be tended", extra={"tunnel": pk})
    alerts.find_silent_feeds()
    alerts.send_due_mail()
    deletion.purge()


def tend(tunnel: Tunnel, deadline: float) -> None:
    with transaction.atomic():
        store.lock(tunnel, wait_seconds=0.1)
        feed.compact(tunnel)
        summary = summaries.update(tunnel)
        if outline.update(tunnel, summary, deadline):
            Summary.objects.filter(tunnel=tunnel).update(watched_revision=tunnel.revision)
    live.follow(tunnel)
    watch.check(tunnel, summary)
    refits.start_due(tunnel)
