"""Where the ORM is too slow.

It sends `bytea` as hex, has no COPY, and takes longer to compile a query than PostgreSQL to run it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model


def execute(
    statement: str,
    parameters: Sequence[Any] | Mapping[str, Any],
    on: BaseDatabaseWrapper | None = None,
) -> list[Any]:
    """Run in the current transaction, in PostgreSQL's binary format, and return the rows.

    A thread that helps another runs its statements `on` that one's `own_connection`.
    """
    (on := on or own_connection()).ensure_connection()
    with on.wrap_database_errors, psycopg.Cursor(on.connection) as cursor:
        cursor.execute(statement.encode(), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []


def own_connection() -> BaseDatabaseWrapper:
    return connections[DEFAULT_DB_ALIAS]


def load[M: Model](model: type[M], condition: str, parameters: Sequence[Any]) -> list[M]:
    """The records that follow `WHERE`, whatever the model's managers would hide."""
    names = [field.attname for field in model._meta.concrete_fields]
    listed = ", ".join(map(connection.ops.quote_name, names))
    found = execute(f"SELECT {listed} FROM {model._meta.db_table} WHERE {condition}", parameters)
    return [model.from_db(connection.alias, names, values) for values in found]


def save(record: Model, names: Sequence[str]) -> None:
    """Update these fields. PostgreSQL does not write a large value again that is kept as it was."""
    fields: list[Any] = [record._meta.get_field(name) for name in names]
    values = {f.name: f.get_db_prep_save(getattr(record, f.name), connection) for f in fields}
    changes = ", ".join(
        f'"{name}" = CASE WHEN "{name}" = %({name})s THEN "{name}" ELSE %({name})s END'
        for name in names
    )
    update = f"UPDATE {record._meta.db_table} SET {changes} WHERE id = %(pk)s"
    execute(update, values | {"pk": record.pk})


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
