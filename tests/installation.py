"""A real `cutterhead up` on a free loopback port, for tests and benchmarks.

with Installation() as cutterhead:
    token = cutterhead.adduser("owner@example.org")
    httpx.get(f"{cutterhead.url}/api/v1/projects/", headers={"Authorization": f"Bearer {token}"})
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from cutterhead.local.home import Home
from cutterhead.local.supervisor import signal_when_orphaned

COMMAND = [sys.executable, "-m", "cutterhead"]


def without_product_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """Leave out whatever could lead a test to the developer's own installation."""
    ours = r"CUTTERHEAD_(?!PROGRAMS).*|(DATABASE|BROKER)_URL|EMAIL_.*|SECRET_KEY|ALLOWED_HOSTS"
    theirs = r"DJANGO_.*|CELERY_.*|PG[A-Z]+"
    return {k: v for k, v in environment.items() if not re.fullmatch(f"{ours}|{theirs}", k)}


def run(*arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
    """Run `cutterhead` with these settings and no others."""
    environment = without_product_settings(os.environ) | settings
    return subprocess.run(
        [*COMMAND, *arguments], env=environment, capture_output=True, text=True, timeout=300
    )


class Installation:
    """Starts at once. The data folder is temporary unless `home` names one."""

    def __init__(
        self,
        *,
        demo: bool = False,
        home: Path | None = None,
        port: int = 0,
        program: Sequence[str | Path] = COMMAND,
        **settings: str,
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="cutterhead-test-")
        self._output = Path(self._scratch.name, "output")
        self.home = home or Path(self._scratch.name, "home")
        self._shell = without_product_settings(os.environ) | {"CUTTERHEAD_HOME": str(self.home)}
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [*program, "up", "--port", str(port), *(["--demo"] if demo else [])],
                env=self._shell | settings,
                stdout=output,
                stderr=output,
                preexec_fn=signal_when_orphaned(signal.SIGTERM),
            )
        try:
            self.url = self._await_address()
        except BaseException:
            self.stop()
            raise
        link = re.search(r"first account.*?(http\S+)", self.output, re.DOTALL)
        self.first_account_link = link[1] if link else None
        #: The variables with which another process reaches this database and broker.
        self.environment = self._shell | (Home(self.home).published() or {})
        self.database_url = self.environment["DATABASE_URL"]

    @property
    def output(self) -> str:
        """What `cutterhead up` has printed so far."""
        return self._output.read_text()

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run `cutterhead` as from another shell that knows only the data folder."""
        return run(*arguments, CUTTERHEAD_HOME=str(self.home))

    def adduser(self, email: str) -> str:
        """Make an account, and return its API token."""
        result = self.command("adduser", email, "--token")
        if result.returncode:
            raise RuntimeError(result.stderr)
        return result.stdout.splitlines()[-1]

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _await_address(self) -> str:
        deadline = time.monotonic() + 300
        while not (address := re.search(r"running at (http\S+)\n", self.output)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Cutterhead did not start:\n{self.output}")
            time.sleep(0.05)
        return address[1]
