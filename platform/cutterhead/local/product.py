"""How the web server and the workers are run, under `cutterhead up` and in containers alike."""

import os
import sys
from typing import NoReturn

from cutterhead.local.errors import LaunchError
from cutterhead.local.programs import provide_openmp
from cutterhead.local.supervisor import Service

REQUIRED_SETTINGS = ("DATABASE_URL", "BROKER_URL", "SECRET_KEY")

PYTHON = (sys.executable, "-m")

# Requests and jobs run side by side, so a pool of numerical threads for each would only contend.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would hand each freed array back to the kernel, and fault the next one in page by page.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(16 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
    "MALLOC_ARENA_MAX": "2",
}


def web(bind: str, descriptors: tuple[int, ...] = ()) -> Service:
    command = [
        *PYTHON,
        "gunicorn",
        "cutterhead.wsgi:application",
        f"--bind={bind}",
        f"--workers={_number('CUTTERHEAD_WEB_PROCESSES', 2)}",
        "--config=python:cutterhead.gunicorn",
    ]
    return Service("web", command, _environment(), descriptors=descriptors)


def worker(queue: str) -> Service:
    jobs = _number(f"CUTTERHEAD_{queue.upper()}_JOBS", max(2, min((os.cpu_count() or 1) // 2, 8)))
    # A spare for a project that has no job under way, and one each for the sweep and for mail.
    processes = jobs + (3 if queue == "short" else 1)
    command = [
        *PYTHON,
        "celery",
        "--app=cutterhead.celery:app",
        "--quiet",
        "worker",
        f"--queues={queue}",
        # Loaded before the fork, the sweep's libraries are held once.
        *(["--include=workers.jobs.upkeep"] if queue == "short" else []),
        f"--hostname={queue}@%h",
        f"--concurrency={processes}",
        f"--max-memory-per-child={_number('CUTTERHEAD_WORKER_MEMORY_MB', 1000) * 1024}",
        # These only share state among workers, and mingling delays the start by a second.
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
    environment = _environment() | {
        "CUTTERHEAD_JOBS_AT_ONCE": str(jobs),
        # Celery would otherwise finish its job before stopping. The sweep queues the job again.
        "REMAP_SIGTERM": "SIGQUIT",
        # Django's checks import every page, which a worker has no use for.
        "CELERY_SKIP_CHECKS": "1",
    }
    return Service(f"worker-{queue}", command, environment)


def migration(demo: bool) -> Service:
    command = [*PYTHON, "cutterhead", "migrate", *(["--demo"] if demo else [])]
    return Service("migrate", command, dict(os.environ))


def missing_settings() -> list[str]:
    return [name for name in REQUIRED_SETTINGS if not os.environ.get(name)]


def become(service: Service) -> NoReturn:
    """Replace this process with a service, so that a container's signals reach it."""
    if missing := missing_settings():
        raise LaunchError(f"Set {' and '.join(missing)}, or run `cutterhead up` instead.")
    provide_openmp()
    os.chdir(service.folder)
    os.execve(service.command[0], tuple(service.command), os.environ | dict(service.environment))


def _environment() -> dict[str, str]:
    return _KEEP_FREED_MEMORY | dict(os.environ) | ONE_THREAD


def _number(name: str, default: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or int(text) == 0:
        raise LaunchError(f"{name} must be a whole number above 0, not {text!r}.")
    return int(text)
