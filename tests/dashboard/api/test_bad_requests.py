import codecs
import json

import pytest

from sessions.configuration import specs

BODIES = {
    "cut short": b'{"name": ',
    "empty": b"",
    "null": b"null",
    "a list": b"[]",
    "not UTF-8": b'{"name": "\xff"}',
    "half a character": b'{"name": "\\ud800"}',
    "NaN": b'{"name": NaN}',
    "a number without end": b'{"name": %s}' % (b"9" * 5000),
    "nested without end": b"[" * 100_000,
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_body_that_is_no_json_object_is_refused(wrong_fields, body):
    for route in ("POST /hooks", "PUT /specs/a", "POST /runs", "PUT /secrets/A"):
        assert list(wrong_fields(*route.split(), body)) == ["body"]


def test_json_is_read_as_curl_and_windows_editors_send_it(api):
    body = codecs.BOM_UTF8 + json.dumps({"name": "a", "prompt": "é"}, ensure_ascii=False).encode()
    response = api.post("/api/v1/specs", body, "application/x-www-form-urlencoded")
    assert response.json()["prompt"] == "é"


def test_huge_numbers_are_refused_by_field(wrong_fields, launch):
    limits = b'{"limits": {"turns": 1%s, "budget_usd": 1e999}}' % (b"0" * 400)
    assert set(wrong_fields("PUT", "/specs/a", limits)) == {"limits.turns", "limits.budget_usd"}
    assert "after" in wrong_fields("GET", f"/runs/{launch().id}/events", after=10**30)


def test_extreme_values_in_free_form_fields_never_fail_the_server(api):
    for value in ("1e999", "1" + "0" * 400, "[" * 190 + "]" * 190):
        rule = f'{{"kind": "rule", "config": {{"action": "rewrite", "set": {{"a": {value}}}}}}}'
        spec = f'{{"script": [{{"calls": [{{"tool": "Read", "input": {{"a": {value}}}}}]}}]}}'
        for route, body in (("/api/v1/hooks", rule), ("/api/v1/specs", spec)):
            assert api.put(f"{route}/a", body, "application/json").status_code in (200, 201, 422)
            assert api.get(route).status_code == 200


def test_a_nul_byte_is_refused_in_a_body_a_path_and_a_query(wrong_fields):
    assert "NUL" in wrong_fields("POST", "/specs", {"name": "a", "prompt": "a\0"})["prompt"]
    assert "NUL" in wrong_fields("GET", "/hooks/a%00")["name"]
    assert "NUL" in wrong_fields("GET", "/denials", hook="a\0")["hook"]


def test_an_oversized_request_is_refused(send, settings):
    send("POST", "/specs", b" " * (settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1), expect=413)
    settings.DATA_UPLOAD_MAX_NUMBER_FIELDS = 10
    send("GET", "/runs", state=["queued"] * 11, expect=400)


def test_an_unknown_route_or_method_is_refused_in_json(api, send):
    for path in ("/", "/nothing", "/runs/1/nothing", "/a%0Ab"):
        assert "openapi.json" in send("GET", path, expect=404)["detail"]
    assert "trailing slash" in send("POST", "/runs/", {}, expect=404)["detail"]
    assert send("PATCH", "/hooks/a", expect=405)["detail"] == "This route takes DELETE, GET, PUT."
    assert api.delete("/api/v1/runs")["Allow"] == "GET, POST"


def test_a_fault_of_the_server_is_logged_and_not_shown(api, monkeypatch, caplog):
    monkeypatch.setattr(specs, "get_spec", lambda **_: 1 / 0)
    response = api.get("/api/v1/specs/a")
    assert response.status_code == 500
    assert "division" in caplog.text
    assert "division" not in response.json()["detail"]
