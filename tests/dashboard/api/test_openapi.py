import json
import re
from collections import defaultdict

import jsonschema
import pytest
from ninja.openapi.schema import OpenAPISchema

from hooks_registry.registry.catalogue import kinds


@pytest.fixture
def document(send):
    return send("GET", "/openapi.json")


def fits(document, model, value):
    schema = {**document, "$ref": f"#/components/schemas/{model}"}
    return jsonschema.Draft202012Validator(schema).is_valid(value)


def test_the_document_asks_for_a_token_and_has_no_loose_reference(document, send):
    assert document["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    assert document["security"] == [{"token": []}]
    assert "/api/v1/runs/{run_id}/transcript.jsonl" in document["paths"]
    references = set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(document)))
    assert references <= {f"#/components/schemas/{n}" for n in document["components"]["schemas"]}
    assert send("GET", "/openapi.json") == document


def test_each_kind_gives_its_configuration_schema(document, send):
    catalogue = {kind["name"]: kind["config_schema"] for kind in send("GET", "/kinds")["items"]}
    for name, kind in kinds().items():
        described = document["components"]["schemas"][f"{name}.config"]
        fields = set(kind.config.model_fields)
        assert set(described["properties"]) == set(catalogue[name]["properties"]) == fields
    assert fits(document, "HookBody", {"kind": "rule", "config": {"action": "stop"}})
    assert not fits(document, "HookBody", {"kind": "audit_log", "config": {"action": "stop"}})


def test_real_answers_fit_their_schemas(document, send):
    assert fits(document, "RunDetail", send("POST", "/tour", expect=201))
    assert fits(document, "StoredHook", send("GET", "/hooks/tour-sites"))
    assert fits(document, "Error", send("POST", "/hooks", {}, expect=422))
    spec = send("GET", "/specs/tour")
    assert fits(document, "StoredSpec", spec)
    assert fits(document, "SpecBody", spec)


def test_no_two_models_share_a_name_since_one_would_replace_the_other(send, monkeypatch):
    fields, add = defaultdict(set), OpenAPISchema.add_schema_definitions

    def noting(self, definitions):
        for name, schema in definitions.items():
            if "properties" in schema:
                fields[name].add(frozenset(schema["properties"]))
        add(self, definitions)

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", noting)
    send("GET", "/openapi.json")
    assert "RunDetail" in fields
    assert [name for name, seen in fields.items() if len(seen) > 1] == []
