"""What the OpenAPI document says beyond what django-ninja derives from the routes."""

from typing import Any

from dashboard.api.errors import Error
from hooks_registry.registry.catalogue import kinds

_SCHEMAS = "#/components/schemas/"


def complete(document: dict[str, Any]) -> None:
    components = document["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    _describe_errors(document)
    _describe_kinds(components["schemas"])
    _describe_short_forms(document)


def _describe_errors(document: dict[str, Any]) -> None:
    error = Error.model_json_schema(ref_template=_SCHEMAS + "{model}")
    document["components"]["schemas"] |= {**error.pop("$defs"), "Error": error}
    refusal = {
        "description": "401 no token, 403 role, 404 not found, 409 conflict, 413 size, 422 input, "
        "429 launch rate",
        "content": {"application/json": {"schema": {"$ref": _SCHEMAS + "Error"}}},
    }
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = refusal


def _describe_kinds(schemas: dict[str, Any]) -> None:
    cases = []
    for name, kind in kinds().items():
        # Under the kind's name, so that no kind's models can clash with another's or a spec's.
        config = kind.config.model_json_schema(ref_template=f"{_SCHEMAS}{name}.{{model}}")
        parts = {**config.pop("$defs", {}), "config": config}
        schemas |= {f"{name}.{model}": schema for model, schema in parts.items()}
        cases.append(
            {
                "if": {"properties": {"kind": {"const": name}}},
                "then": {"properties": {"config": {"$ref": f"{_SCHEMAS}{name}.config"}}},
            }
        )
    for model in ("HookBody", "StoredHook"):
        schemas[model]["properties"]["kind"]["enum"] = list(kinds())
        schemas[model]["allOf"] = cases


def _describe_short_forms(document: dict[str, Any]) -> None:
    """Documents the shorthands that validators accept, which Pydantic cannot derive."""
    schemas = document["components"]["schemas"]
    fields = {"name": {"type": "string"}, "observe": {"type": "boolean", "default": False}}
    in_full = {"type": "object", "properties": fields, "required": ["name"]}
    schemas["HookUse"] = {"title": "HookUse", "anyOf": [{"type": "string"}, in_full]}
    for body in (schemas["HookBody"], schemas["SpecBody"]):
        body["required"].remove("name")
        body["properties"]["name"]["description"] = "Required, except in a PUT."
