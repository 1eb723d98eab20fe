"""The Celery app. Its messages only wake workers: the jobs themselves are rows in PostgreSQL."""

import gc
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

SWEEP_SECONDS = 2
_SECONDS_A_SIGN_OF_LIFE = 15

app = Celery("cutterhead")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


def _call_workers() -> None:
    from redis import RedisError

    from projects.jobs import LONG, SHORT, broker, send

    with suppress(RedisError):
        for queue in app.amqp.queues.consume_from:
            broker.mark_served(queue, _SECONDS_A_SIGN_OF_LIFE)
    send("sweep", SHORT)
    # A run that lost its worker must not wait while imports hold the sweep up.
    send("take_job", LONG, LONG)


class Sweeper(bootsteps.StartStopStep):
    """Every worker shows that it lives and asks for a sweep, so no scheduler is needed."""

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


@signals.worker_before_create_process.connect
def share_memory_with_the_pool(**_: Any) -> None:
    """The collector writes to every object that it visits, which would copy the parent's pages."""
    gc.freeze()


@signals.worker_process_init.connect
def go_first_when_memory_runs_out(**_: Any) -> None:
    """Have Linux kill the largest job, and spare the database and the web server."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")


@signals.worker_process_init.connect
def leave_the_processor_to_pages_and_imports(**_: Any) -> None:
    from projects.jobs import LONG

    if LONG in app.amqp.queues.consume_from:
        os.nice(5)
