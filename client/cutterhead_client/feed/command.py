"""`cutterhead-feed`: sends a site's data to a tunnel, until it is stopped."""

import argparse
import importlib
import logging
import signal
import sqlite3
import sys
import threading
from pathlib import Path

from cutterhead_client import __version__
from cutterhead_client.feed.aside import Aside
from cutterhead_client.feed.config import ConfigError, Setup, load
from cutterhead_client.feed.queue import InUse, Queue
from cutterhead_client.feed.sender import Sender
from cutterhead_client.feed.status import Status, logger

_RECONNECT_SECONDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="cutterhead-feed", description=__doc__)
    parser.add_argument("config", nargs="?", type=Path, default=Path("cutterhead-feed.toml"))
    parser.add_argument(
        "--retry", action="store_true", help="queue again what was refused, and exit"
    )
    parser.add_argument("--version", action="version", version=__version__)
    asked = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.ERROR)
    logger.setLevel(logging.INFO)
    # What goes wrong in it is told once, as the source's fault.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    try:
        setup = load(asked.config)
        if asked.retry:
            print(f"Queued again: {Aside(setup.queue).ask_again()}.")
        else:
            run(setup)
    except (ConfigError, InUse, OSError, sqlite3.Error) as error:
        sys.exit(f"cutterhead-feed: {error}")


def run(setup: Setup) -> None:
    queue, status = Queue(setup.queue), Status()
    _check_tunnel(setup, queue)
    for name in ("SIGINT", "SIGTERM"):
        signal.signal(signal.Signals[name], lambda *_: status.stopping.set())
    logger.info(
        "Feeding tunnel %s at %s. The queue is in %s.",
        setup.config.tunnel,
        setup.config.url,
        setup.queue,
    )
    source = threading.Thread(target=_follow, args=(setup, queue, status), daemon=True)
    source.start()
    try:
        Sender(setup, queue, status).run()
    finally:
        status.stopping.set()
        source.join(10)


def _check_tunnel(setup: Setup, queue: Queue) -> None:
    """A queue knows what one tunnel has been sent, and holds rows that are meant for it."""
    if (before := queue.recall("tunnel", setup.config.tunnel)) != setup.config.tunnel:
        raise ConfigError(
            f"{setup.queue} is the queue of tunnel {before}. Rename the configuration file, or "
            "give it another “queue”."
        )
    queue.remember("tunnel", before)


def _follow(setup: Setup, queue: Queue, status: Status) -> None:
    """Whatever goes wrong with a source, nobody is there to start it again."""
    source = importlib.import_module(f"cutterhead_client.feed.{setup.kind}")
    where = getattr(setup.source, "url", "The folder")
    while not status.stopping.is_set():
        try:
            source.follow(setup.source, setup, queue, status)
        except Exception as error:
            status.ails(f"{where} cannot be read: {str(error) or type(error).__name__}")
            status.stopping.wait(_RECONNECT_SECONDS)
