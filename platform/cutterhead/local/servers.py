"""The database and the broker of one data folder."""

import hashlib
import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cutterhead.local.errors import LaunchError
from cutterhead.local.home import Home
from cutterhead.local.postgres import Postgres
from cutterhead.local.supervisor import Supervisor
from cutterhead.local.valkey import Valkey

ACCOUNT = "cutterhead"


@dataclass
class Servers:
    """`settings` are the variables that lead the product to the servers, once they are started."""

    settings: dict[str, str]
    supervisor: Supervisor
    private: list[Postgres | Valkey]

    def start(self) -> None:
        for server in self.private:
            server.start(self.supervisor)
        # Recovery after a crash in the middle of a large import can take minutes.
        if not self.supervisor.wait_until(lambda: all(s.answers() for s in self.private), 900):
            raise LaunchError("PostgreSQL or Valkey does not answer. See the data folder's logs.")


@contextmanager
def servers(home: Home, tether: int, given: Mapping[str, str]) -> Iterator[Servers]:
    """Plan a private server for each address that is not `given`, and stop them at the end."""
    any_private = not (given.get("DATABASE_URL") and given.get("BROKER_URL"))
    account = _server_account() if any_private else None
    with (
        _socket_folder(home, account) as sockets,
        closing(Supervisor(home.logs, tether)) as supervisor,
    ):
        candidates: dict[str, Postgres | Valkey] = {
            "DATABASE_URL": Postgres(home.path / "postgres", sockets, account),
            "BROKER_URL": Valkey(sockets, account),
        }
        settings = {name: given.get(name) or server.url for name, server in candidates.items()}
        settings["SECRET_KEY"] = given.get("SECRET_KEY") or home.secret_key()
        if not given.get("DATABASE_URL"):
            settings["CUTTERHEAD_DATABASE_DISK"] = str(home.path / "postgres")
        private = [server for name, server in candidates.items() if not given.get(name)]
        yield Servers(settings, supervisor, private)


def _server_account() -> pwd.struct_passwd | None:
    """The account to run servers under, if not our own. PostgreSQL refuses to run as root.

    Every process of that account can read the database, so it must be no other program's.
    """
    if os.geteuid() != 0:
        return None
    with suppress(KeyError):
        return pwd.getpwnam(ACCOUNT)
    options = ["--system", "--user-group", "--no-create-home", "--shell=/usr/sbin/nologin"]
    with suppress(OSError):
        subprocess.run(["/usr/sbin/useradd", *options, ACCOUNT], capture_output=True)
    with suppress(KeyError):
        return pwd.getpwnam(ACCOUNT)
    raise LaunchError(
        f"Under root, the database needs an account called {ACCOUNT}, which could not be made. "
        "Make it, or run Cutterhead as an ordinary user."
    )


@contextmanager
def _socket_folder(home: Home, account: pwd.struct_passwd | None) -> Iterator[Path]:
    # A socket's path is limited to about 100 bytes, which the data folder or TMPDIR may exceed.
    parent = Path("/tmp")
    prefix = f"cutterhead-{hashlib.sha256(bytes(home.path)).hexdigest()[:12]}-"
    for stale in parent.glob(f"{prefix}*"):
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder:
        if account:
            os.chown(folder, account.pw_uid, account.pw_gid)
        yield Path(folder)
