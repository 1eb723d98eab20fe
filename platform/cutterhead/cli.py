"""The `cutterhead` command. Each subcommand imports what it needs, so that help is instant."""

import os
from pathlib import Path

import click

DEFAULT_PORT = 8000

demo_option = click.option("--demo", is_flag=True, help="Add a project of simulated tunnels.")
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The port to listen on; 0 takes a free one.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cutterhead")
def main() -> None:
    """Cutterhead: a web platform for tunnel boring machine data.

    CUTTERHEAD_HOME names the data folder. DATABASE_URL and BROKER_URL name servers to use in
    place of the private PostgreSQL and Valkey.
    """


@main.command()
@demo_option
@port_option
def up(demo: bool, port: int) -> None:
    """Run everything on this machine, until Ctrl-C."""
    from cutterhead.local import launch

    launch.up(port, demo)


@main.command()
@click.argument("email")
@click.option("--token", is_flag=True, help="Also print an API token, as the last line.")
def adduser(email: str, token: bool) -> None:
    """Make an account, and print a link to set its password."""
    from cutterhead.local.connection import connected, update_database

    with connected() as alone:
        from projects import accounts
        from projects.errors import Refusal

        if alone:
            update_database()
        try:
            user = accounts.add_user(email)
        except Refusal as refusal:
            raise click.ClickException(str(refusal)) from refusal
        click.echo(f"Added {email}. This link sets the password, once:")
        click.echo(_link(accounts.password_path(user)))
        if token:
            click.echo("API token:")
            click.echo(accounts.issue_token(user, "Command line"))


@main.command()
@click.argument("email")
def password_link(email: str) -> None:
    """Print a link that sets an account's password. Give it to the address's holder alone."""
    from cutterhead.local.connection import connected

    with connected():
        from projects import accounts
        from projects.models import User

        if (user := User.objects.filter(email=email.strip().lower()).first()) is None:
            raise click.ClickException(f"There is no account for {email}.")
        click.echo(_link(accounts.password_path(user)))


@main.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run a Django command against this installation."""
    from django.core.management import execute_from_command_line

    from cutterhead.local.connection import connected

    with connected():
        execute_from_command_line(["cutterhead manage", *arguments])


@main.command()
@demo_option
@click.option("--no-link", is_flag=True, help="Print no link, as where the output is logged.")
def migrate(demo: bool, no_link: bool) -> None:
    """Update the database, and print a link for the first account."""
    from cutterhead.local.connection import connected, update_database

    with connected():
        from projects.accounts import first_account_path

        update_database()
        if demo:
            from workers.demo import add_demo

            add_demo()
        if not no_link and (path := first_account_path()):
            click.echo(f"Make the first account at {_link(path)}")


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save everything to a new file. Cutterhead may be running."""
    from cutterhead import backups
    from cutterhead.local.connection import connected

    with connected():
        backups.save(file)
    click.echo(f"Saved {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard the data that is there now.")
def restore(file: Path, replace: bool) -> None:
    """Load a backup into an empty installation that is not running."""
    from cutterhead import backups
    from cutterhead.local.connection import connected, update_database

    with connected(exclusive=True):
        backups.restore(file, replace)
        update_database()
    click.echo(f"Restored {file}.")


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
def web(host: str, port: int) -> None:
    """Run only the web server, for containers."""
    from cutterhead.local import product

    product.become(product.web(f"{host}:{port}"))


@main.command()
@click.argument("queue", type=click.Choice(["short", "long"]))
def worker(queue: str) -> None:
    """Run only a worker for short jobs (imports) or long ones (runs)."""
    from cutterhead.local import product

    product.become(product.worker(queue))


def _link(path: str) -> str:
    address = os.environ.get("CUTTERHEAD_URL") or f"http://127.0.0.1:{DEFAULT_PORT}"
    return address.rstrip("/") + path
