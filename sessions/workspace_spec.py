"""Where a spec's workspace comes from."""

from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from hooks_registry.schema import Schema


class Workspace(Schema):
    source: Literal["empty", "in_place"] = "empty"
    path: str | None = Field(
        None,
        title="Folder",
        max_length=1000,
        validate_default=True,
        json_schema_extra={"only_when": {"source": "in_place"}},
    )

    @field_validator("path")
    @classmethod
    def _fits_the_source(cls, path: str | None, info: ValidationInfo) -> str | None:
        path = (path or "").strip().strip("\"'") or None
        source = info.data.get("source")
        if source == "in_place" and not (path and path.startswith(("/", "~"))):
            raise ValueError("Give the folder's full path, starting with / or ~.")
        if source == "empty" and path:
            raise ValueError("An empty workspace has no path. Set source to in_place to use it.")
        return path
