"""The data folder, and who is using it.

secret-key   signs sessions and links
postgres/    the database
logs/        one file a service
run/         locks and other state that lasts no longer than one start
"""

import fcntl
import json
import os
import secrets
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs
import psutil

from cutterhead.local.errors import LaunchError


class HomeInUse(LaunchError):
    """Another command has claimed the data folder."""


class Home:
    """A data folder. Nothing is written until it is claimed."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.logs = self.path / "logs"
        self.run = self.path / "run"
        self.uploads = self.run / "uploads"
        self._settings = self.run / "settings.json"

    @classmethod
    def from_environment(cls) -> Home:
        chosen = os.environ.get("CUTTERHEAD_HOME")
        return cls(Path(chosen) if chosen else platformdirs.user_data_path("cutterhead"))

    @contextmanager
    def claim(self) -> Iterator[int]:
        """Take the folder for this process, and end whatever an earlier start left running.

        Yields the tether: a locked file that every service inherits. It stays locked for as long
        as any of them, or any child of theirs, lives. Unlike a list of process ids it cannot go
        stale, so it never points at a stranger.
        """
        try:
            for folder in (self.path, self.logs, self.run):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            owner = (self.run / "owner").open("a+")
        except OSError as error:
            raise LaunchError(
                f"Cannot use {self.path} as the data folder: {error.strerror}. "
                "Set CUTTERHEAD_HOME to a folder that you can write to."
            ) from error
        with owner, (self.run / "tether").open("a") as tether:
            if not _try_lock(owner):
                owner.seek(0)
                raise HomeInUse(
                    f"Cutterhead is already running on {self.path} (process {owner.read()}). "
                    "Stop it first, or set CUTTERHEAD_HOME to another folder."
                )
            self._settings.unlink(missing_ok=True)
            owner.truncate(0)
            print(os.getpid(), end="", file=owner, flush=True)
            _end_leftovers(tether)
            shutil.rmtree(self.uploads, ignore_errors=True)
            self.uploads.mkdir()
            try:
                yield tether.fileno()
            finally:
                self._settings.unlink(missing_ok=True)

    def secret_key(self) -> str:
        path = self.path / "secret-key"
        if not path.exists():
            _write_privately(path, secrets.token_urlsafe(48))
        return path.read_text().strip()

    def publish(self, settings: dict[str, str]) -> None:
        """Let commands in other shells reach the running servers."""
        _write_privately(self._settings, json.dumps(settings))

    def published(self) -> dict[str, str] | None:
        try:
            return json.loads(self._settings.read_text())
        except FileNotFoundError:
            return None


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _end_leftovers(tether: IO[str]) -> None:
    started = time.monotonic()
    while not _try_lock(tether):
        waited = time.monotonic() - started
        if waited > 20:
            raise LaunchError(f"End the processes that hold {tether.name} open, then start again.")
        # They may be stopping already, and a clean stop spares PostgreSQL its recovery.
        if waited > 3:
            for process in psutil.process_iter(["open_files"]):
                paths = {file.path for file in process.info["open_files"] or ()}
                if tether.name in paths and process.pid != os.getpid():
                    with suppress(psutil.Error):
                        process.send_signal(signal.SIGKILL)
        time.sleep(0.05)


def _write_privately(path: Path, text: str) -> None:
    """Write a file that only its owner can read, and that is either whole or absent."""
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
