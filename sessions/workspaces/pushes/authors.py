"""A commit's author, as typed on the Account page or for one push."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field


def _a_name(name: str) -> str:
    name = " ".join(name.split()) if "\n" not in name.strip() else name
    if re.search(r"[<>\x00-\x1f\x7f]", name):
        raise ValueError("Give the name alone, on one line.")
    if name and not any(character.isalnum() for character in name):
        raise ValueError("Git needs a name with a letter or a digit.")
    return name


def _an_address(email: str) -> str:
    email = email.strip()
    if not re.fullmatch(r"([^\s<>@]+@[^\s<>@]+)?", email) or not email.isprintable():
        raise ValueError("Give an address such as name@example.com.")
    return email


AuthorName = Annotated[str, Field(max_length=200), AfterValidator(_a_name)]
AuthorEmail = Annotated[str, Field(max_length=254), AfterValidator(_an_address)]
