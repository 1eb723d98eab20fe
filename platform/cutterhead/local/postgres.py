"""The private PostgreSQL server."""

import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import psutil

from cutterhead.local import programs
from cutterhead.local.supervisor import Service, Supervisor

MAJOR_VERSION = "18"


class Postgres:
    """A cluster in `data`, reached only through a socket in the private folder `sockets`."""

    def __init__(self, data: Path, sockets: Path, account: pwd.struct_passwd | None) -> None:
        self.url = f"postgresql://cutterhead@/postgres?host={sockets}"
        self._data = data
        self._sockets = sockets
        self._account = account

    def start(self, supervisor: Supervisor) -> None:
        version_file = self._data / "PG_VERSION"
        # A cluster can be read only by the major version that made it.
        major = version_file.read_text().strip() if version_file.exists() else MAJOR_VERSION
        self._bin = programs.install("postgresql", major) / "bin"
        if not version_file.exists():
            self._create(supervisor)
        # No server is left on a claimed folder, but the id in this file may have been reused.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        options = [f"--{name}={value}" for name, value in self._settings().items()]
        supervisor.start(self._service("postgres", self._data, options))

    def answers(self) -> bool:
        command = (self._bin / "pg_isready", "--quiet", "--dbname", self.url)
        return subprocess.run(command, env={}).returncode == 0

    def _create(self, supervisor: Supervisor) -> None:
        # Built aside, so that an interrupted first start leaves no half-made cluster.
        draft = self._data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        options = [
            "--username=cutterhead",
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ]
        supervisor.run(self._service("initdb", draft, options))
        draft.rename(self._data)

    def _service(self, program: str, data: Path, options: list[str]) -> Service:
        if self._account:
            _hand_over(data, self._account)
        # The account may have no right to the folders above `data`. It starts inside it instead,
        # and names it by a path that does not pass through them.
        path = "/proc/self/cwd" if self._account else data
        return Service(
            program,
            [self._bin / program, "-D", path, *options],
            environment={"LC_ALL": "C", "TZ": "UTC"},
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave
            stop_seconds=15,
            account=self._account,
            folder=data,
        )

    def _settings(self) -> dict[str, object]:
        memory_mb = psutil.virtual_memory().total // 2**20
        return {
            "listen_addresses": "",
            "unix_socket_directories": self._sockets,
            "shared_buffers": f"{min(max(memory_mb // 32, 128), 512)}MB",
            "work_mem": "16MB",
            "max_connections": 200,
            # Imports write gigabytes of blobs: spread checkpoints out, and batch the log's writes.
            "max_wal_size": "4GB",
            "wal_buffers": "32MB",
            "default_toast_compression": "lz4",
            "jit": "off",
            # A failed statement may hold a session's key or a password's hash.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
        }


def _hand_over(folder: Path, account: pwd.struct_passwd) -> None:
    """Give a new folder, or one restored from a copy, to the account that runs the server."""
    if folder.stat().st_uid != account.pw_uid:
        for path in [*folder.rglob("*"), folder]:
            os.lchown(path, account.pw_uid, account.pw_gid)
