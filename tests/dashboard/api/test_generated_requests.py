"""Schemathesis makes requests from the OpenAPI document, valid and not. None may get a 500.

There is no worker, no transaction commits, and the process can neither connect nor start a program.
"""

import json
import socket
import subprocess
from urllib.parse import quote

import pytest
import schemathesis
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from dashboard.api.application import api as application
from sessions.models import DenialGroup
from tests.dashboard.approvals.test_supervising import ask
from tests.support.recorded import Recorded

EXAMPLES = 6
AWKWARD = ["\x00", "a\x00b", "9" * 30, "-1", "0001-01-01", "9999-12-31", "é" * 300, '"', "%"]
DOCUMENT = json.loads(json.dumps(application.get_openapi_schema(path_prefix="/api/v1/")))

# Schemathesis cannot generate from `if` and `then`, so each kind of hook becomes an alternative.
_hook = DOCUMENT["components"]["schemas"].pop("HookBody")
DOCUMENT["components"]["schemas"]["HookBody"] = {
    "anyOf": [
        {
            **_hook,
            "properties": _hook["properties"]
            | kind["if"]["properties"]
            | kind["then"]["properties"],
        }
        for kind in _hook.pop("allOf")
    ]
}
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations()]


@pytest.fixture
def known(admin, send, monkeypatch):
    """Things that exist, by the name of their parameter, so that requests get past the 404."""

    def refuse(*arguments, **options):
        raise PermissionError("This test reaches nothing outside its process.")

    send("POST", "/hooks", {"name": "known", "kind": "audit_log"}, expect=201)
    send("POST", "/specs", {"name": "known", "script": [{}], "hooks": ["known"]}, expect=201)
    run = Recorded(admin, spec="known")
    run.deny("Write", {"file_path": "/w/a", "content": "a"})
    approval = ask(run)
    for owner, name in [(socket.socket, "connect"), (socket, "getaddrinfo"), (subprocess, "Popen")]:
        monkeypatch.setattr(owner, name, refuse)
    ids = {"run_id": run.id, "approval_id": approval.id, "group_id": DenialGroup.objects.get().pk}
    return {"name": "known", "hook": "known", "spec": "known", **ids}


def assert_no_fault(api, operation, path, query, body):
    """`path` has its values as they stand in a URL."""
    url = operation.path
    for name, value in path.items():
        url = url.replace(f"{{{name}}}", str(value))
    query = {name: value for name, value in query.items() if value is not None}
    with transaction.atomic():
        response = api.generic(operation.method, url, body, "application/json", query_params=query)
        answer = response.getvalue() if not getattr(response, "is_async", False) else list(response)
        transaction.set_rollback(True)
    assert response.status_code < 500, (url, query, body, answer)
    assert response.status_code != 401


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_gets_a_500(api, known, operation):
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
    has_input = operation.body or operation.query

    @seed(7)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(valid | invalid if has_input else valid, st.sampled_from([known, known, {}]))
    def generated(case, real):
        path = {name: real.get(name, value) for name, value in (case.path_parameters or {}).items()}
        body = case.body
        if isinstance(body, dict) and "spec" in body and real:
            body = {**body, "spec": real["spec"]}
        if not isinstance(body, bytes):
            body = json.dumps(body, default=repr) if operation.body else ""
        assert_no_fault(api, operation, path, case.query or {}, body)

    generated()

    # A few examples seldom hit what a database refuses, so each parameter also gets those.
    path = {each.name: known.get(each.name, 1) for each in operation.path_parameters}
    for value in AWKWARD:
        for name in path:
            assert_no_fault(api, operation, {**path, name: quote(value)}, {}, "{}")
        for each in operation.query:
            assert_no_fault(api, operation, path, {each.name: value}, "{}")
