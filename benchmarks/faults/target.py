"""The installation, and the faults that can strike it."""

import random
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import redis

from tests.installation import Installation
from tests.launch.watching import healthy, kill, processes, query, service

# For each kill, a word in the service's command, and whether to kill its child instead.
SERVICES = {
    "short worker": ("--queues=short", False),
    "long worker": ("--queues=long", False),
    "short worker's child": ("--queues=short", True),
    "long worker's child": ("--queues=long", True),
    "web server": ("gunicorn", False),
    "web server's child": ("gunicorn", True),
    "broker": ("valkey-server", False),
    "PostgreSQL": ("/postgres", False),
    "PostgreSQL's child": ("/postgres", True),
}
EVERYTHING, LOST_QUEUE = "everything", "the broker's queue"


class Target:
    """The installation, which is started again on the same folder and port when all is killed."""

    def __init__(self, home: Path, mail_port: int) -> None:
        self._start = partial(Installation, home=home, EMAIL_URL=f"smtp://127.0.0.1:{mail_port}")
        self.cutterhead = self._start()

    def strike(self, fault: str, chance: random.Random) -> None:
        cutterhead = self.cutterhead
        if fault == EVERYTHING:
            kill([psutil.Process(cutterhead.process.pid), *processes(cutterhead)])
            cutterhead.stop()
            self.cutterhead = self._start(port=urlsplit(cutterhead.url).port or 0)
        elif fault == LOST_QUEUE:
            address = cutterhead.environment["BROKER_URL"].replace("redis+socket:", "unix:")
            with closing(redis.Redis.from_url(address)) as broker:
                broker.flushall()
        else:
            word, child = SERVICES[fault]
            victims = self.members(word)
            busy = [each for each in victims[1:] if _is_busy(each)]
            kill([chance.choice(busy or victims[1:]) if child else victims[0]])

    def members(self, word: str) -> list[psutil.Process]:
        """The service's process, then its children."""
        with suppress(psutil.NoSuchProcess):
            if found := service(self.cutterhead, word):
                return [found, *found.children()]
        return []

    def is_whole(self) -> bool:
        forking = {word for word, child in SERVICES.values() if child}
        return all(len(self.members(word)) > 1 for word in forking) and healthy(self.cutterhead)

    def ask(self, sql: str) -> list[Any]:
        return query(self.cutterhead.database_url, sql)

    def close(self) -> None:
        self.cutterhead.stop()


def _is_busy(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() == psutil.STATUS_RUNNING)
    return False
