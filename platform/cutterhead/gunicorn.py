"""The web server's settings."""

import gc
import logging
from typing import Any

from cutterhead.settings import LOGGING

# With threads, the timeout watches the process and not the request, so uploads may be slow.
worker_class = "gthread"
threads = 8
timeout = 120
graceful_timeout = 2
# Longer than proxies and clients keep an idle connection, or a request could meet its closing.
keepalive = 130
# The most that gunicorn takes. An export's address may name hundreds of columns.
limit_request_line = 8190
preload_app = True
control_socket_disable = True

# There is no access log: addresses hold the keys of invitations and password links.
logconfig_dict = LOGGING | {
    "loggers": {
        "gunicorn.error": {"level": "INFO", "propagate": True},
        "gunicorn.access": {"level": "WARNING"},
    }
}
logging.captureWarnings(True)

_MOST_DISCARDED = 64 * 1024


def pre_fork(server: Any, worker: Any) -> None:
    """Keep the collector off the preloaded objects, so that the processes go on sharing them."""
    gc.freeze()


def pre_request(worker: Any, request: Any) -> None:
    """Announce that the connection closes after a large body.

    If the request is refused unread, gunicorn closes it anyway, and the client's next would fail.
    """
    headers = dict(request.headers)
    stated = headers.get("CONTENT-LENGTH", "")
    if "TRANSFER-ENCODING" in headers or (stated.isdecimal() and int(stated) >= _MOST_DISCARDED):
        request.force_close()
