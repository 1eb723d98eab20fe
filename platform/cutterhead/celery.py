"""The Celery app. Its messages only wake workers: the jobs themselves are rows in PostgreSQL."""

import logging
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import billiard
from celery import Celery, bootsteps, signals
from celery.exceptions import SecurityWarning

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cutterhead.settings")

SWEEP_SECONDS = 5

app = Celery("cutterhead")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


def _call_workers() -> None:
    from projects.jobs import LONG, SHORT, send

    send("sweep", SHORT)
    # A run that lost its worker must not wait while imports hold the sweep up.
    send("take_job", LONG, LONG)


class Sweeper(bootsteps.StartStopStep):
    """Every worker asks for a sweep at intervals, so that there is no scheduler to keep alive."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        # At once too, as a worker that starts has often just lost a job.
        _call_workers()
        self.timer = consumer.timer.call_repeatedly(SWEEP_SECONDS, _call_workers)

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()


app.steps["consumer"].add(Sweeper)


@signals.celeryd_init.connect
def silence_notices(**_: Any) -> None:
    # Celery warns of root for fear of pickled messages, and it accepts only JSON here.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # It also prints advice on Ctrl-C past the logger, as it stops.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@signals.after_setup_logger.connect
def log_the_pool_as_json(logger: logging.Logger, **_: Any) -> None:
    billiard.get_logger().handlers = list(logger.handlers)


@signals.worker_process_init.connect
def go_first_when_memory_runs_out(**_: Any) -> None:
    """Have Linux kill the largest job, and spare the database and the web server."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
