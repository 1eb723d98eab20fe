"""`cutterhead up`: the whole product under one process."""

import errno
import os
import signal
import socket
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException

import click

from cutterhead.local import product
from cutterhead.local.errors import LaunchError
from cutterhead.local.home import Home
from cutterhead.local.programs import provide_openmp
from cutterhead.local.servers import servers
from cutterhead.local.supervisor import Supervisor

HOST = "127.0.0.1"
HEALTH_SECONDS = 120


def up(port: int, demo: bool) -> None:
    """Run until Ctrl-C or SIGTERM. Services stop in the reverse of the order they started in."""
    _interrupt_on_signals()
    home = Home.from_environment()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        tether, listener = _claim(home, port, stack)
        port = listener.getsockname()[1]
        provide_openmp()

        ours = stack.enter_context(servers(home, tether, os.environ))
        address = os.environ.get("CUTTERHEAD_URL") or f"http://{HOST}:{port}"
        settings = ours.settings | {"CUTTERHEAD_URL": address}
        os.environ.update(settings)
        # /tmp is often held in memory, and an upload may be gigabytes.
        os.environ.setdefault("TMPDIR", str(home.uploads))
        services = [
            product.worker("short"),
            product.worker("long"),
            product.web(f"fd://{listener.fileno()}", (listener.fileno(),)),
        ]
        ours.start()
        migration_output = ours.supervisor.run(product.migration(demo))
        home.publish(settings)

        supervisor = stack.enter_context(closing(Supervisor(home.logs, tether)))
        for service in services:
            supervisor.start(service)
        _await_health(supervisor, port, home)
        invitation = [line for line in migration_output.splitlines() if "first account" in line]
        lines = [f"Cutterhead is running at {address}", *invitation]
        click.echo("\n".join([*lines, f"Its data and logs are in {home.path}. Ctrl-C stops it."]))

        while True:
            time.sleep(0.5)
            ours.supervisor.tend()
            supervisor.tend()


def _interrupt_on_signals() -> None:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup keeps its meaning
        numbers.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        # Stopping takes a bounded time, and a second Ctrl-C must not leave it half done.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)


def _claim(home: Home, port: int, stack: ExitStack) -> tuple[int, socket.socket]:
    """Take the data folder and the port, making no new folder if the port is taken."""
    if home.run.exists():
        # The port may be held by an earlier start on this folder, which the claim reports or ends.
        return stack.enter_context(home.claim()), stack.enter_context(_listen(port))
    listener = stack.enter_context(_listen(port))
    return stack.enter_context(home.claim()), listener


def _listen(port: int) -> socket.socket:
    """Hold the port here, so that nobody can take it while the web server starts or restarts."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = "is already in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise LaunchError(f"Port {port} {reason}. Choose another with --port.") from error


def _await_health(supervisor: Supervisor, port: int, home: Home) -> None:
    answer = "no answer"
    # Django refuses a request for any other name, even on loopback.
    allowed = os.environ.get("ALLOWED_HOSTS", "").split(",")[0].strip(" .*") or HOST

    def healthy() -> bool:
        nonlocal answer
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(HOST, port, timeout=15)) as connection,
        ):
            connection.request("GET", "/health/", headers={"Host": allowed})
            response = connection.getresponse()
            answer = f"{response.status} {response.read(300).decode(errors='replace')}"
            return response.status == 200
        return False

    if not supervisor.wait_until(healthy, HEALTH_SECONDS):
        raise LaunchError(f"The health check still gives {answer}. See the logs in {home.logs}.")
