"""Looking at an installation from outside: its health and its processes."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import httpx
import psutil
import psycopg

from tests.installation import Installation


def eventually(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not so after {seconds} s")
        time.sleep(0.1)


def healthy(installation: Installation) -> bool:
    with suppress(httpx.TransportError):
        # Nothing is verified over plain HTTP, and loading the certificates is slow.
        return httpx.get(f"{installation.url}/health/", trust_env=False, verify=False).is_success
    return False


def query(database_url: str, sql: str) -> list[Any]:
    with psycopg.connect(database_url) as connection:
        return [row[0] for row in connection.execute(sql.encode())]


def processes(installation: Installation, recursive: bool = True) -> list[psutil.Process]:
    return list(psutil.Process(installation.process.pid).children(recursive))


def service(installation: Installation, word: str) -> psutil.Process | None:
    """The installation's own service that has this word in its command."""
    for process in processes(installation, recursive=False):
        with suppress(psutil.NoSuchProcess):
            if any(part.endswith(word) for part in " ".join(process.cmdline()).split()):
                return process
    return None


def alive(candidates: Iterable[psutil.Process]) -> list[psutil.Process]:
    living = []
    for process in candidates:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def kill(victims: Iterable[psutil.Process]) -> None:
    for process in victims:
        with suppress(psutil.NoSuchProcess):
            process.kill()
