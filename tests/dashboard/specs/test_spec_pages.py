import pytest

from dashboard.specs.form import sections, spec_controls
from dashboard.ui.forms.fields import Text
from dashboard.ui.forms.form import Form
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.configuration.specs import get_spec
from sessions.specs.definition import SpecDefinition
from tests.support.forms import entries_of, errors_of, submit

FULL = {
    "name": "new",
    "prompt": "\n  Indented\rtext </textarea>\n",
    "model": "",
    "script": [{"say": "yes", "calls": [{"tool": "Read", "input": {"file_path": "1"}}]}, {}],
    "tools": ["Grep", "mcp__db__*", "Bash"],
    "files": {"readable": [], "denied": ["my notes, old.txt"]},
    "subagents": {"none": {"tools": []}, "in.herits": {}, "own": {"tools": ["Bash", "Read"]}},
    "hooks": ["second", {"name": "first", "observe": True}],
    "secrets": ["B_TOKEN", "A_TOKEN"],
    "sandbox": {"enabled": False},
    "effort": "high",
    "mcp_servers": {
        "db": {"command": "db", "args": ["-v", "-v", " a b", ""], "env": {"KEY": "${A_TOKEN}"}},
        "web": {"url": "https://mcp.example.com/", "headers": {"X-Key": "${B_TOKEN}"}},
    },
    "limits": {"budget_usd": 0.125, "approval_minutes": 30},
}


@pytest.fixture
def store(api, admin):
    for name in ("first", "second"):
        create_hook(definition=HookDefinition(name=name, kind="audit_log"), author=admin)

    def store(body):
        assert api.post("/api/v1/specs", body, content_type="application/json").status_code < 300
        return get_spec(name=body["name"])

    return store


def test_a_name_alone_makes_a_spec_with_the_defaults(signed_in):
    assert submit(signed_in, "/specs/-/new", {"name": "plain"}).url == "/specs/plain"
    assert get_spec(name="plain").definition == SpecDefinition(name="plain")
    assert 'href="/launch?spec=plain"' in signed_in.get("/specs").text


@pytest.mark.parametrize(
    "body",
    [FULL, {"name": "new"}, {"name": "new", "script": "tour"}, {"name": "new", "script": []}],
)
def test_saving_or_duplicating_an_untouched_spec_changes_nothing(signed_in, store, body):
    before = store(body)
    assert submit(signed_in, "/specs/new").url == "/specs/new"
    after = get_spec(name="new")
    assert (after.revision, after.body) == (1, before.body)
    assert submit(signed_in, "/specs/new/duplicate").url == "/specs/new-copy"
    assert get_spec(name="new-copy").body == before.body | {"name": "new-copy"}


def test_edited_arguments_of_an_mcp_server_may_repeat(signed_in, store):
    store(FULL)
    submit(signed_in, "/specs/new", {"mcp_servers.0.value.args": "-e\r\na b\r\n-e\r\n"})
    assert get_spec(name="new").definition.mcp_servers["db"].args == ["-e", "a b", "-e"]


def test_a_key_that_no_section_lists_still_appears(db):
    form = Form(spec_controls().replacing(novelty=Text(label="Novelty")))
    shown = [field.name for _, fields in sections(form) for field in fields]
    # Access is left out until there are groups.
    assert sorted([*shown, "access"]) == sorted([*SpecDefinition.model_fields, "novelty"])


@pytest.mark.parametrize(
    ("typed", "field", "message"),
    [
        ({"script.steps": ["- say: [a"]}, "script.steps", "line 1"),
        ({"script.steps": ["say: a"]}, "script.steps", "list of steps"),
        ({"script.steps": ["- sya: a"]}, "script.steps", "At entry 1, sya: Unknown key."),
        ({"hooks": ["first", "gone"]}, "hooks", "no hook named gone"),
        ({"name": ["taken"]}, "name", "already exists"),
        ({"subagents.2.value.model": ["x" * 201]}, "subagents.2.value.model", "200 characters"),
        (
            {"workspace.source": ["in_place"], "workspace.path": ["/usr"]},
            "workspace.path",
            "not under an allowed workspace root",
        ),
    ],
)
def test_a_refusal_shows_at_its_field_and_loses_nothing(signed_in, store, typed, field, message):
    store(FULL)
    store({"name": "taken"})
    sent = entries_of(signed_in.get("/specs/new").text) | typed
    response = signed_in.post("/specs/new", sent)
    assert list(errors_of(response)) == [field]
    assert message in errors_of(response)[field]
    assert entries_of(response.text) == sent


def test_an_edit_of_an_outdated_spec_is_saved_only_after_a_warning(signed_in, store):
    store({"name": "new"})
    opened = entries_of(signed_in.get("/specs/new").text)
    submit(signed_in, "/specs/new", {"prompt": "Theirs"})
    warned = signed_in.post("/specs/new", opened | {"prompt": "Mine"})
    assert "while you were editing" in warned.text
    assert get_spec(name="new").definition.prompt == "Theirs"
    signed_in.post("/specs/new", entries_of(warned.text))
    assert get_spec(name="new").definition.prompt == "Mine"


def test_deleting_asks_first_and_an_open_form_survives_it(signed_in, store):
    store({"name": "new", "prompt": "Keep me"})
    opened = entries_of(signed_in.get("/specs/new").text)
    assert "Delete the spec new?" in signed_in.get("/specs/new/delete").text
    assert signed_in.post("/specs/new/delete").url == "/specs"
    assert signed_in.get("/specs/new").status_code == 404
    assert entries_of(signed_in.post("/specs/new", opened).text)["prompt"] == ["Keep me"]
