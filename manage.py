#!/usr/bin/env python
"""Django's commands, on the servers that the environment names. See also `cutterhead manage`."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cutterhead.settings")
    execute_from_command_line(sys.argv)
