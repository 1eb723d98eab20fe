"""Looking at an installation from outside: its health and its processes."""

import time
from contextlib import suppress

import httpx
import psutil
import psycopg


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Still not so after {seconds} s"
        time.sleep(0.1)


def healthy(installation):
    with suppress(httpx.TransportError):
        return httpx.get(f"{installation.url}/health/", trust_env=False).status_code == 200
    return False


def query(database_url, sql):
    with psycopg.connect(database_url) as connection:
        return [row[0] for row in connection.execute(sql)]


def processes(installation, recursive=True):
    return psutil.Process(installation.process.pid).children(recursive)


def alive(candidates):
    living = []
    for process in candidates:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def kill(victims):
    for process in victims:
        with suppress(psutil.NoSuchProcess):
            process.kill()
