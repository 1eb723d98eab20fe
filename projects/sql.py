"""Where the ORM is too slow: it sends `bytea` as hex, at twice the size, and has no COPY."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import psycopg
from django.db import connection
from django.db.models import Model


def execute(statement: str, parameters: Sequence[Any] | Mapping[str, Any]) -> list[Any]:
    """Run in the current transaction, in PostgreSQL's binary format, and return the rows."""
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(statement.encode(), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []


def copy(model: type[Model], fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert many rows by COPY, which is several times faster than `bulk_create`."""
    names = ", ".join(map(connection.ops.quote_name, fields))
    statement = f"COPY {model._meta.db_table} ({names}) FROM STDIN"
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(statement) as to,
    ):
        for row in rows:
            to.write_row(row)
