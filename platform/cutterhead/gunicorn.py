"""The web server's settings."""

import logging

from cutterhead.settings import LOGGING

# With threads, the timeout watches the process and not the request, so uploads may be slow.
worker_class = "gthread"
threads = 8
timeout = 120
graceful_timeout = 2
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
