"""Building blocks of the one schema that serves forms, the API and files."""

import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from hooks_registry.errors import Invalid
from hooks_registry.registry.typed_entries import listed_words, trimmed

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Schema(BaseModel):
    """The frozen Pydantic base of hooks and specs. `parse` raises `Invalid` for bad data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Invalid.from_validation(error) from None

    @model_validator(mode="before")
    @classmethod
    def _null_is_empty(cls, data: Any) -> Any:
        """YAML gives null for a list whose entries are all commented out."""
        if not isinstance(data, dict):
            return data
        kept = {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        lists = (k for k in data.keys() - kept if isinstance(cls.model_fields[k].default, list))
        return kept | {key: [] for key in lists}

    @field_validator("*", mode="before")
    @classmethod
    def _only_text(cls, value: Any) -> Any:
        if _holds_unstorable(value):
            raise ValueError("This holds a NUL byte or a broken character; remove it.")
        return value


def _holds_unstorable(value: object) -> bool:
    if isinstance(value, dict):
        return _holds_unstorable([*value, *value.values()])
    if isinstance(value, list):
        return any(map(_holds_unstorable, value))
    return isinstance(value, str) and _UNSTORABLE.search(value) is not None


def _splitter(separators: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        entries = [value] if isinstance(value, str) else value
        if not isinstance(entries, list | tuple) or not all(isinstance(e, str) for e in entries):
            return value
        if isinstance(value, str) and "," not in separators and ", " in value:
            raise ValueError("A comma does not separate these. Give one a line, or a list.")
        entries = [entry.replace("\ufeff", "") for entry in entries]
        parts = (trimmed(part) for entry in entries for part in re.split(separators, entry))
        distinct = list(dict.fromkeys(part for part in parts if part))
        return listed_words(distinct) if "," in separators else distinct

    return BeforeValidator(split)


def _name(value: str) -> str:
    name = trimmed(value)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise ValueError(
            "Use up to 64 letters, digits, dots, dashes and underscores, such as trusted-sites."
        )
    return name


Name = Annotated[str, AfterValidator(_name)]
Words = Annotated[list[str], _splitter(r"[\s,;]+"), Field(json_schema_extra={"widget": "words"})]
"""A list whose entries hold no spaces, so lines, commas and spaces all separate them."""
GroupName = Annotated[Name, AfterValidator(str.lower)]
GroupNames = Annotated[
    Words, AfterValidator(lambda names: list(dict.fromkeys(_name(n).lower() for n in names)))
]
"""Groups of people. Their names are kept in lower case, as usernames are."""
Lines = Annotated[list[str], _splitter(r"[\r\n]+"), Field(json_schema_extra={"widget": "lines"})]
"""A list whose entries may hold spaces and commas, such as paths."""
Text = Annotated[
    str,
    AfterValidator(lambda text: text.replace("\r\n", "\n")),
    Field(max_length=100_000, json_schema_extra={"widget": "text"}),
]


def once_each(entries: list[Any]) -> list[Any]:
    """A validator for a list of things that have names."""
    for name, count in Counter(entry.name for entry in entries).items():
        if count > 1:
            raise ValueError(f"{name} is listed twice.")
    return entries
