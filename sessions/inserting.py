"""Inserting the rows that every call waits for. Building a model and its query takes longer."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, CharField, Field, IntegerField, Model, TextField

_Fields = list["Field[Any, Any]"]
_PLAIN = (BooleanField, CharField, IntegerField, TextField)
"""Both databases take these values as they are."""


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """A row has a value for every column but the key, by attribute: `run_id`, not `run`."""
    statement, plain, adapted = _statement(model)
    database = connections[DEFAULT_DB_ALIAS]
    values = [
        [row[field.attname] for field in plain]
        + [field.get_db_prep_save(row[field.attname], database) for field in adapted]
        for row in rows
    ]
    with database.cursor() as cursor:
        cursor.executemany(statement, values)


@cache
def _statement(model: type[Model]) -> tuple[str, _Fields, _Fields]:
    fields = [field for field in model._meta.fields if not field.primary_key]
    plain: _Fields = [field for field in fields if isinstance(field, _PLAIN)]
    adapted = [field for field in fields if field not in plain]
    columns = ", ".join(f'"{field.column}"' for field in (*plain, *adapted))
    marks = ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks})', plain, adapted
