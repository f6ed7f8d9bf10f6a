"""The backup format, which either database reads: a zip of a manifest and JSON Lines tables."""

import base64
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model
from pydantic import BaseModel

MANIFEST = "manifest.json"


class BackupManifest(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    database: str
    data_folder: str
    migrations: list[tuple[str, str]]
    """Each app's last applied migration."""
    columns: dict[str, list[str]]
    """Each table's column names."""
    encryption_key_print: str
    keys: dict[str, str]
    """Each key by its environment variable. Empty after `--without-keys`."""


def tables(loader: MigrationLoader, at: Iterable[tuple[str, str]]) -> dict[str, type[Model]]:
    """The historical models at those migrations, by table. A backup thus survives an upgrade."""
    apps = loader.project_state(list(at)).apps
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def stored_fields(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    fields = model._meta.local_concrete_fields
    return {field.attname: field for field in fields if not field.generated}


def as_text(value: object) -> str:
    """Serialise a value that JSON has no type for. The field's `to_python` reads it back."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
