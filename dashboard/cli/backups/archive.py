"""The file: a zip of a manifest and, for each table, a JSON array a row."""

import base64
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model
from pydantic import BaseModel

MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    database: str
    data_folder: str
    migrations: list[tuple[str, str]]
    """The last of each app."""
    columns: dict[str, list[str]]
    """By table."""
    encryption_key_print: str
    keys: dict[str, str]
    """By variable. Empty if they were left out."""


def tables(loader: MigrationLoader, at: Iterable[tuple[str, str]]) -> dict[str, type[Model]]:
    """As those migrations left them, so that a backup needs no upgrade and survives one."""
    apps = loader.project_state(list(at)).apps
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def stored_fields(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    fields = model._meta.local_concrete_fields
    return {field.attname: field for field in fields if not field.generated}


def as_text(value: object) -> str:
    """For what JSON lacks. Each field's `to_python` reads it back."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
