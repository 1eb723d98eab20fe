"""The Celery app. Its messages only wake workers: the jobs themselves are rows in PostgreSQL."""

import os
from typing import Any

from celery import Celery, bootsteps

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cutterhead.settings")

SWEEP_SECONDS = 5

app = Celery("cutterhead")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


class Sweeper(bootsteps.StartStopStep):
    """Every worker asks for a sweep at intervals, so that there is no scheduler to keep alive."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        from projects.jobs import send

        self.timer = consumer.timer.call_repeatedly(SWEEP_SECONDS, send, ("sweep", "short"))

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()


app.steps["consumer"].add(Sweeper)
