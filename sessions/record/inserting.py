"""Inserting the rows that every call waits for. Building a model and its query takes longer."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """A row has a value for every column but the key, by attribute: `run_id`, not `run`."""
    statement, fields = _statement(model)
    database = connections[DEFAULT_DB_ALIAS]
    values = [[f.get_db_prep_save(row[f.attname], database) for f in fields] for row in rows]
    with database.cursor() as cursor:
        cursor.executemany(statement, values)


@cache
def _statement(model: type[Model]) -> tuple[str, list["Field[Any, Any]"]]:
    fields = [field for field in model._meta.fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks})', fields
