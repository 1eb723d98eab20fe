"""The failure that the command line reports without a traceback."""

import click


class LaunchError(click.ClickException):
    """Something the operator can mend. The message gives the cause."""
