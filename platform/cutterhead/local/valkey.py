"""The private Valkey server, which is Celery's broker."""

import pwd
import socket
from pathlib import Path

from cutterhead.local import programs
from cutterhead.local.supervisor import Service, Supervisor


class Valkey:
    """A broker on a socket in the private folder `sockets`.

    It saves nothing: a job is a row in PostgreSQL, and the workers queue a lost one again.
    """

    def __init__(self, sockets: Path, account: pwd.struct_passwd | None) -> None:
        self._socket = sockets / "valkey"
        self._account = account
        self.url = f"redis+socket://{self._socket}"

    def start(self, supervisor: Supervisor) -> None:
        program = programs.install("valkey-server") / "bin" / "valkey-server"
        options = ["--port", "0", "--save", "", "--log-format", "json"]
        supervisor.start(
            Service(
                "valkey",
                [program, "--unixsocket", self._socket, *options],
                environment={"LC_ALL": "C"},
                account=self._account,
                folder=self._socket.parent,
            )
        )

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as connection:
            return connection.connect_ex(str(self._socket)) == 0
