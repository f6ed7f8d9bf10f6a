import pytest

SITES = {"name": "sites", "kind": "domain_allowlist", "config": {"domains": ["docs.example.com"]}}
SPEC = {
    "name": "helper",
    "subagents": {"tester": {"tools": ["Read"]}},
    "script": [{"calls": [{"tool": "Read", "input": {"file_path": "a"}}]}],
}
BOTH = pytest.mark.parametrize(
    ("route", "body", "counter"), [("/hooks", SITES, "version"), ("/specs", SPEC, "revision")]
)


@BOTH
def test_what_is_created_is_listed_shown_and_deleted(send, route, body, counter):
    one = f"{route}/{body['name']}"
    created = send("POST", route, body, expect=201)
    assert (created["name"], created[counter], created["author"]) == (body["name"], 1, "admin")
    assert send("GET", one) == created
    assert send("GET", route) == {"items": [created], "next": None}
    assert "already exists" in send("POST", route, body, expect=409)["detail"]
    send("DELETE", one, expect=204)
    assert body["name"] in send("GET", one, expect=404)["detail"]
    send("DELETE", one, expect=404)
    assert send("GET", route)["items"] == []


@BOTH
def test_what_get_gives_can_be_put_back_until_someone_else_saves(send, route, body, counter):
    one = f"{route}/{body['name']}"
    first = send("POST", route, body, expect=201)
    second = send("PUT", one, {**first, "description": "Mine"})
    assert second == {
        **first,
        "description": "Mine",
        counter: 2,
        "updated_at": second["updated_at"],
    }
    send("PUT", one, {**first, "description": "Stale"}, expect=409)
    assert send("PUT", one, {**body, "description": "Forced"})[counter] == 3


@BOTH
def test_put_creates_and_takes_the_name_from_the_path(send, wrong_fields, route, body, counter):
    nameless = {key: value for key, value in body.items() if key != "name"}
    assert send("PUT", f"{route}/new", nameless, expect=201)["name"] == "new"
    assert send("PUT", f"{route}/new", {**nameless, "description": "Again"})[counter] == 2
    assert "name" in wrong_fields("PUT", f"{route}/other", body)
    assert wrong_fields("POST", route, nameless) == {"name": "This is required."}


def test_a_spec_can_be_renamed_but_a_hook_cannot(send, wrong_fields):
    send("POST", "/hooks", SITES, expect=201)
    send("POST", "/specs", SPEC, expect=201)
    assert "name" in wrong_fields("PUT", "/hooks/sites", {**SITES, "name": "places"})
    send("PUT", "/specs/helper", {**SPEC, "name": "aide"})
    assert [spec["name"] for spec in send("GET", "/specs")["items"]] == ["aide"]


def test_a_hook_in_use_is_not_deleted_and_the_refusal_names_the_specs(send):
    send("POST", "/hooks", SITES, expect=201)
    watching = [{"name": "sites", "observe": True}]
    assert send("PUT", "/specs/one", {"hooks": ["sites"]}, expect=201)["hooks"] == ["sites"]
    assert send("PUT", "/specs/two", {"hooks": watching}, expect=201)["hooks"] == watching
    assert "one, two" in send("DELETE", "/hooks/sites", expect=409)["detail"]


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("/hooks", {**SITES, "kind": "nope"}, "kind"),
        ("/hooks", {**SITES, "name": "file_scope"}, "name"),
        ("/hooks", {**SITES, "confg": {}}, "confg"),
        ("/hooks", {**SITES, "config": {**SITES["config"], "domain": "a"}}, "config.domain"),
        ("/hooks", {"name": "r", "kind": "rule", "config": {"action": "x"}}, "config.action"),
        ("/specs", {"name": "s", "hooks": ["missing"]}, "hooks"),
        ("/specs", {"name": "s", "tools": ["Monitor"]}, "tools"),
        ("/specs", {"name": "s", "limits": {"turns": 0}}, "limits.turns"),
        ("/specs", {"name": "s", "files": {"writeable": ["."]}}, "files.writeable"),
    ],
)
def test_a_wrong_field_is_named(wrong_fields, route, body, field):
    assert list(wrong_fields("POST", route, body)) == [field]
