"""The format of the logs: a JSON object a line, with no secret in it."""

import logging
import re

from pythonjsonlogger.json import JsonFormatter

# Whoever reads the key of one of these links can take an account.
_KEY = re.compile(r"(/welcome/|/password/reset/key/)[^/\s'\"\\]+")


class Formatter(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return _KEY.sub(r"\1KEY", super().format(record))
