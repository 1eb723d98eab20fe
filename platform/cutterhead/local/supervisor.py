"""Starting, watching and stopping child processes."""

import ctypes
import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from cutterhead.local.errors import LaunchError

LOG_BYTES = 20_000_000
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Service:
    """How to run one program. Its output goes to `<name>.log`."""

    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str]
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = 3
    account: pwd.struct_passwd | None = None
    # Not the current folder, where Python and gunicorn would pick up stray modules and settings.
    folder: Path = Path("/")
    descriptors: tuple[int, ...] = ()


class Child:
    """One run of a service, in a process group of its own."""

    def __init__(self, service: Service, logs: Path, tether: int, piped: bool = False) -> None:
        self.service = service
        self.log = logs / f"{service.name}.log"
        self.started = time.monotonic()
        account = service.account
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            try:
                self.process = subprocess.Popen(
                    service.command,
                    env=service.environment,
                    cwd=service.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE if piped else log,
                    stderr=log,
                    pass_fds=(tether, *service.descriptors),
                    user=account.pw_uid if account else None,
                    group=account.pw_gid if account else None,
                    extra_groups=[] if account else None,
                    # Ctrl-C must reach only the supervisor, which stops services in order.
                    # No new session: Linux may weigh sessions alike, whatever `nice` says.
                    process_group=0,
                    preexec_fn=signal_when_orphaned(service.stop_signal),
                )
            except OSError as error:
                who = f" as {account.pw_name}" if account else ""
                raise LaunchError(f"Could not start {service.name}{who}: {error}") from error

    def failure(self) -> LaunchError:
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            lines = "\n".join(log.read().decode(errors="replace").splitlines()[-25:])
        return LaunchError(
            f"{self.service.name} stopped with status {self.process.returncode}. "
            f"The end of {self.log}:\n{lines}"
        )

    def end(self, grace_seconds: float = 0) -> None:
        """Give the process a moment to exit, then kill what remains of its group."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace_seconds)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def trim_log(self) -> None:
        # The child keeps the file open, so it is copied and emptied rather than renamed.
        with suppress(OSError):
            if self.log.stat().st_size > LOG_BYTES:
                shutil.copyfile(self.log, f"{self.log}.1")
                os.truncate(self.log, 0)
                self._log_start = 0


class Supervisor:
    """A set of services that are started together and stopped together."""

    def __init__(self, logs: Path, tether: int) -> None:
        self._spawn = partial(Child, logs=logs, tether=tether)
        self._children: dict[str, Child] = {}

    def start(self, service: Service) -> None:
        self._children[service.name] = self._spawn(service)

    def run(self, service: Service) -> str:
        """Run a program to its end. What it prints may be secret, so only its errors are logged."""
        child = self._spawn(service, piped=True)
        try:
            printed, _ = child.process.communicate()
            if child.process.returncode != 0:
                raise child.failure()
        finally:
            child.end()
        return printed.decode()

    def wait_until(self, ready: Callable[[], bool], seconds: float) -> bool:
        """Return whether `ready` came true in time. A service that exits meanwhile is an error."""
        deadline = time.monotonic() + seconds
        while not ready():
            for child in self._children.values():
                if child.process.poll() is not None:
                    raise child.failure()
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def tend(self) -> None:
        """Restart services that have died, each at most once in three seconds."""
        for name, child in list(self._children.items()):
            child.trim_log()
            if time.monotonic() - child.started > 3 and child.process.poll() is not None:
                click.echo(f"{name} stopped and is being restarted. See {child.log}", err=True)
                child.end()
                self.start(child.service)

    def close(self) -> None:
        for child in self._children.values():
            child.process.send_signal(child.service.stop_signal)
        asked = time.monotonic()
        while self._children:
            _, child = self._children.popitem()
            child.end(max(0, asked + child.service.stop_seconds - time.monotonic()))


def signal_when_orphaned(number: signal.Signals) -> Callable[[], object] | None:
    """Have Linux stop a child when its supervisor is killed. Elsewhere the next start does it."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(number))
