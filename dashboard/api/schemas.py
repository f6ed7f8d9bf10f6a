"""The JSON parser, and the field types and validators that the API's schemas share."""

from typing import Annotated, Any

from django.http import HttpRequest
from ninja.parser import Parser
from pydantic import AfterValidator, BeforeValidator, ValidationInfo
from pydantic_core import from_json

from hooks_registry.errors import Invalid


class JsonParser(Parser):
    """Unlike the standard library's, it bounds nesting and refuses NaN and broken characters."""

    def parse_body(self, request: HttpRequest) -> Any:
        try:
            return from_json(request.body.decode("utf-8-sig"), allow_inf_nan=False)
        except ValueError as error:
            raise Invalid.field("body", f"This is not JSON in UTF-8: {error}.") from None


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("This holds a NUL byte; remove it.")
    return text


Username = Annotated[str | None, BeforeValidator(lambda user: user and str(user))]


PlainText = Annotated[str, AfterValidator(_without_nul)]


def named_by_path(body: Any, info: ValidationInfo) -> Any:
    """Lets a PUT leave out the name that its path already gives."""
    if not isinstance(body, dict):
        raise ValueError("Send a JSON object.")
    path = info.context["request"].resolver_match.kwargs if info.context else {}
    return {**path, **body}


def refuse_other_name(*, in_path: str, in_body: str) -> None:
    if in_body != in_path:
        raise Invalid.field("name", f"The path says {in_path}, but the body says {in_body}.")
