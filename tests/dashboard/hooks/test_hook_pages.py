import json

import pytest

from hooks_registry.kinds.rule import Rule
from hooks_registry.models import Hook
from hooks_registry.registry.catalogue import kinds
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.storing import get_hook
from sessions.configuration.hooks import create_hook, delete_hook
from sessions.configuration.specs import create_spec, delete_spec
from sessions.specs.definition import SpecDefinition
from tests.support.forms import entries_of, errors_of, submit

RULE = {
    "name": "new",
    "kind": "rule",
    "description": "Two\nlines <script>",
    "config": {
        "tools": ["mcp__db__*", "Bash"],
        "match": [{"field": "command", "op": "contains", "value": " a\r\nb "}],
        "action": "rewrite",
        "set": {"text": "true", "flag": True, "n": 1.0, "none": None, "list": ["1", 1]},
    },
}


@pytest.fixture
def rule(admin):
    return create_hook(definition=HookDefinition.parse(RULE), author=admin)


def test_every_kind_is_offered_and_has_a_form(signed_in):
    page = signed_in.get("/hooks").text
    for kind in kinds():
        assert f'href="/hooks/-/new/{kind}"' in page
        assert "Create hook" in signed_in.get(f"/hooks/-/new/{kind}").text
    assert signed_in.get("/hooks/-/new/unknown").status_code == 404
    assert signed_in.get("/hooks/unknown").status_code == 404


def test_a_created_hook_is_listed_with_its_summary(signed_in):
    typed = {"name": " sites ", "config.domains": "https://Docs.example.com/, b.example.com\r\n"}
    assert submit(signed_in, "/hooks/-/new/domain_allowlist", typed).url == "/hooks/sites"
    assert "only docs.example.com, b.example.com" in signed_in.get("/hooks").text


@pytest.mark.parametrize("observe", [{}, {"observe": "on"}])
def test_a_hook_is_added_to_a_spec_from_its_own_page_once(signed_in, admin, rule, observe):
    create_hook(definition=HookDefinition.parse({"name": "first", "kind": "limits"}), author=admin)
    spec = create_spec(definition=SpecDefinition(name="shop", hooks=["first"]), author=admin)
    assert ">shop</option>" in signed_in.get("/hooks/new").text
    assert signed_in.post("/hooks/new/attach", {"spec": "shop", **observe}).url == "/specs/shop"
    for name, refusal in [("shop", "already"), ("gone", "no spec named"), ("\0", "NUL")]:
        again = signed_in.post("/hooks/new/attach", {"spec": name, "observe": "on"}, follow=True)
        assert refusal in again.text
    assert ">shop</option>" not in again.text
    spec.refresh_from_db()
    uses = [(use.name, use.observe) for use in spec.definition.hooks]
    assert uses == [("first", False), ("new", bool(observe))]


def test_saving_a_hook_from_the_api_unchanged_makes_no_version(signed_in, api):
    assert api.post("/api/v1/hooks", RULE, content_type="application/json").status_code < 300
    assert submit(signed_in, "/hooks/new").url == "/hooks/new"
    assert get_hook(name="new").version.number == 1
    assert "lines <script>" not in signed_in.get("/hooks/new").text


def test_an_edit_is_a_new_version_and_an_old_one_can_be_restored(signed_in, rule):
    submit(signed_in, "/hooks/new", {"config.reason": "Because."})
    config = get_hook(name="new").version.definition.config
    wanted = rule.version.definition.config | {"reason": "Because."}
    assert json.dumps(config, sort_keys=True) == json.dumps(wanted, sort_keys=True)
    submit(signed_in, "/hooks/new?version=1")
    restored = get_hook(name="new").version
    assert (restored.number, restored.body) == (3, rule.version.body)


def test_a_taken_name_and_a_bad_row_are_shown_at_their_fields(signed_in, rule):
    response = submit(signed_in, "/hooks/-/new/audit_log", {"name": "new"})
    assert errors_of(response) == {"name": "A hook named new already exists."}
    typed = {"config.match.0.op": ["regex"], "config.match.0.value": ["("]}
    response = submit(signed_in, "/hooks/new", typed)
    assert response.status_code == 422
    assert list(errors_of(response)) == ["config.match.0.value"]
    assert entries_of(response.text).items() >= typed.items()


def test_an_edit_of_an_outdated_version_is_saved_only_after_a_warning(signed_in, rule):
    opened = entries_of(signed_in.get("/hooks/new").text) | {"config.reason": "Mine."}
    submit(signed_in, "/hooks/new", {"config.reason": "Theirs."})
    mistyped = signed_in.post("/hooks/new", opened | {"config.tools": "Wirte"})
    warned = signed_in.post("/hooks/new", entries_of(mistyped.text) | {"config.tools": "Bash"})
    assert "saved version 2 while you were editing" in warned.text
    assert get_hook(name="new").version.body["config"]["reason"] == "Theirs."
    signed_in.post("/hooks/new", entries_of(warned.text))
    assert get_hook(name="new").version.body["config"]["reason"] == "Mine."


def test_an_edit_survives_the_hook_being_deleted_meanwhile(signed_in, admin, rule):
    opened = entries_of(signed_in.get("/hooks/new").text) | {"config.reason": "Mine."}
    delete_hook(name="new", author=admin)
    response = signed_in.post("/hooks/new", opened)
    assert 'action="/hooks/-/new/rule"' in response.text
    assert entries_of(response.text)["config.reason"] == ["Mine."]


def test_a_hook_is_deleted_only_once_no_spec_uses_it(signed_in, admin, rule):
    create_spec(definition=SpecDefinition(name="user", hooks=["new"]), author=admin)
    refused = signed_in.post("/hooks/new/delete")
    assert refused.status_code == 409
    assert 'href="/specs/user"' in refused.text
    delete_spec(name="user", author=admin)
    assert "Delete the hook new?" in signed_in.get("/hooks/new/delete").text
    assert signed_in.post("/hooks/new/delete").url == "/hooks"
    assert not Hook.objects.active().exists()


def test_a_stored_guard_with_a_flaw_opens_is_flagged_and_must_be_mended(signed_in, admin, rule):
    match = [{"field": "file_path", "op": "equals", "value": "**/*.lock"}]
    rule.version.body["config"] = Rule(tools=["Write"], match=match).model_dump(mode="json")
    rule.version.save()
    spec = create_spec(definition=SpecDefinition(name="work", hooks=["new"]), author=admin)
    spec.body["files"]["denied"] = ["!keep.pem"]
    spec.save()

    assert "needs mending" in signed_in.get("/hooks").text
    for path in ("/hooks/new", "/specs/work", "/api/v1/hooks/new", "/api/v1/hooks"):
        assert "Choose the test Glob" in signed_in.get(path).text
    assert "!keep.pem is negated" in signed_in.get("/specs/work").text
    assert list(errors_of(submit(signed_in, "/hooks/new"))) == ["config.match.0.value"]
    assert submit(signed_in, "/specs/work", {"description": "Kept."}).status_code == 302
    refused = submit(signed_in, "/specs/work", {"files.denied": "C:\\shop\\a.pem"})
    assert list(errors_of(refused)) == ["files.denied"]

    submit(signed_in, "/hooks/new", {"config.match.0.op": "glob"})
    assert "Choose the test Glob" not in signed_in.get("/hooks/new").text
