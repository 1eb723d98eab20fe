"""Setting Django up for a one-off command, whether or not `cutterhead up` is running."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import django
from django.core.management import call_command
from django.db import OperationalError, connections

from cutterhead.local import product
from cutterhead.local.errors import LaunchError
from cutterhead.local.home import Home, HomeInUse
from cutterhead.local.programs import provide_openmp
from cutterhead.local.servers import servers

PATIENCE_SECONDS = 120


@contextmanager
def connected(exclusive: bool = False) -> Iterator[bool]:
    """Use the servers that the environment names, or the running ones, or start them meanwhile.

    Yields whether this command has the data folder to itself. If `exclusive`, a running
    `cutterhead up` is an error.
    """
    with ExitStack() as stack:
        provide_openmp()
        alone = bool(product.missing_settings()) and _reach_servers(stack, exclusive)
        os.environ["DJANGO_SETTINGS_MODULE"] = "cutterhead.settings"
        django.setup()
        stack.callback(connections.close_all)
        try:
            yield alone
        except OperationalError as error:
            raise LaunchError(f"The database failed: {error}") from error


def update_database() -> None:
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    call_command("createcachetable", verbosity=0)


def _reach_servers(stack: ExitStack, exclusive: bool) -> bool:
    home = Home.from_environment()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            tether = stack.enter_context(home.claim())
            break
        except HomeInUse:
            if exclusive:
                raise
            if running := home.published():
                os.environ.update({k: v for k, v in running.items() if not os.environ.get(k)})
                return False
            # The owner is still starting, or is another one-off command.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
    ours = stack.enter_context(servers(home, tether, os.environ))
    ours.start()
    os.environ.update(ours.settings)
    return True
