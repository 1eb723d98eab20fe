"""What follows from new rows, done between jobs so that posting them stays quick."""

import logging
import time

from django.db import transaction
from django.db.models import F

from projects.errors import Busy
from projects.logs import store
from projects.models import Summary, Tunnel

# Imports wait for no longer than this. The next sweep goes on where this one stopped.
SECONDS_A_SWEEP = 2

logger = logging.getLogger(__name__)


def tend_all() -> None:
    deadline = time.monotonic() + SECONDS_A_SWEEP
    stale = Tunnel.objects.filter(revision__gt=0, deleted_at=None).exclude(
        summary__watched_revision=F("revision")
    )
    for pk in stale.order_by(F("summary__watched_revision") - F("revision")).values_list(
        "pk", flat=True
    ):
        if time.monotonic() > deadline:
            return
        try:
            tend(Tunnel(pk=pk))
        except Busy:
            continue
        except Exception:
            logger.exception("Tunnel %s could not be tended", pk)


def tend(tunnel: Tunnel) -> None:
    from projects.logs import feed
    from workers import summaries
    from workers.runs import live

    with transaction.atomic():
        store.lock(tunnel, wait_seconds=0.1)
        feed.compact(tunnel)
        summaries.update(tunnel)
        Summary.objects.filter(tunnel=tunnel).update(watched_revision=tunnel.revision)
    live.watch(tunnel)
