"""The whole database as one file, in pg_dump's custom format."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from django.db import connection

from cutterhead.local import programs
from cutterhead.local.errors import LaunchError
from projects import sql

_OUR_TABLE = "projects_tunnel"
# What a first start fills by itself.
_BOOKKEEPING = {"auth_permission", "cache", "django_content_type", "django_migrations"}
_OTHER_CLIENTS = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


def save(file: Path) -> None:
    """The file is one moment of the database, is private, and appears only when it is whole."""
    if file.exists():
        raise LaunchError(f"{file} exists already. Choose a new name.")
    if _OUR_TABLE not in connection.introspection.table_names():
        raise LaunchError("There is nothing to save here. Check CUTTERHEAD_HOME or DATABASE_URL.")
    compression = ["--compress=zstd:1"] if _major_version() >= 16 else []
    try:
        with tempfile.TemporaryDirectory(prefix=f".{file.name}-", dir=file.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            _run("pg_dump", "--format=custom", *compression, f"--file={draft}", _database())
            draft.rename(file)
    except OSError as error:
        raise LaunchError(f"Could not write {file}: {error.strerror}.") from error


def restore(file: Path, replace: bool) -> None:
    """All in one transaction, which is committed only once the last of the file has been read."""
    archive = str(file.resolve())
    if f" {_OUR_TABLE} " not in _run("pg_restore", "--list", archive):
        raise LaunchError(f"{file} is not a backup of Cutterhead.")
    if sql.execute(_OTHER_CLIENTS, []):
        raise LaunchError("The database is in use. Stop the web servers and workers first.")
    if not replace and _holds_data():
        raise LaunchError(
            "This installation holds data already. Restore into a new one, "
            "or add --replace to discard what is here."
        )
    command = [_program("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", _database()]
    with subprocess.Popen(
        command,
        bufsize=0,
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    ) as psql:
        assert psql.stdin
        # If psql has failed, it has printed the cause, and its status is checked below.
        with suppress(BrokenPipeError):
            psql.stdin.write(b"BEGIN; SET client_min_messages = warning;\n")
            psql.stdin.write(b"DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n")
            _run("pg_restore", "--no-owner", "--no-acl", "--file=-", archive, output=psql.stdin)
            psql.stdin.write(b"ANALYZE; COMMIT;\n")
    if psql.returncode:
        raise LaunchError("The backup could not be loaded. Nothing was changed.")


def _holds_data() -> bool:
    tables = set(connection.introspection.table_names()) - _BOOKKEEPING
    names = map(connection.ops.quote_name, tables)
    return any(sql.execute(f"SELECT 1 FROM {name} LIMIT 1", []) for name in names)


def _run(program: str, *arguments: str, output: IO[bytes] | None = None) -> str:
    result = subprocess.run(
        [_program(program), *arguments],
        env=_environment(),
        stdout=output or subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    if result.returncode:
        cause = result.stderr.strip() or f"{program} was stopped."
        raise LaunchError(f"{cause}\nNothing was changed.")
    return result.stdout


def _program(name: str) -> str:
    """Of the server's own version, which the one on PATH may be too old for."""
    return str(programs.install("postgresql", str(_major_version())) / "bin" / name)


def _major_version() -> int:
    connection.ensure_connection()
    return connection.connection.info.server_version // 10_000


def _database() -> str:
    return f"--dbname={connection.connection.info.dsn}"


def _environment() -> dict[str, str]:
    # Not on the command line, where other users could read it.
    return os.environ | {"PGPASSWORD": connection.connection.info.password}
