"""Saving from a replay's page does what saving from the draft's own form would."""

import pytest

from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.storing import get_hook
from sessions.configuration.hooks import create_hook, update_hook
from sessions.configuration.specs import create_spec, get_spec, update_spec
from sessions.models import Spec
from sessions.specs.definition import SpecDefinition
from tests.support.chain import rule
from tests.support.forms import entries_of
from tests.support.judged import store_spec

LOCKS = rule("locks", "deny", "Write", "file_path", "glob", "*.lock")


@pytest.fixture
def open_form(admin, signed_in):
    store_spec(admin, [LOCKS])
    create_spec(definition=SpecDefinition(name="other"), author=admin)

    def open_form(path):
        entries = entries_of(signed_in.get(path).text)

        def replay_and_save(what, stored, **changes):
            about = {"replay_spec": "work", "replay_stored": stored}
            started = signed_in.post(f"/replays/-/{what}", entries | about | changes)
            path = f"{started['HX-Redirect']}/save"
            first = signed_in.post(path)
            assert signed_in.post(path).status_code == first.status_code
            return first

        return replay_and_save

    return open_form


def test_a_spec_tried_on_the_runs_of_another_is_saved_as_itself(open_form):
    assert open_form("/specs/other")("spec", "other", description="Edited").url == "/specs/other"
    assert get_spec(name="other").definition.description == "Edited"
    assert get_spec(name="work").revision == 1


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("/specs/work", {"named", "other"}),
        ("/specs/work/duplicate", {"named", "other", "work"}),
    ],
)
def test_a_new_name_renames_a_spec_unless_it_is_a_duplicate(open_form, path, names):
    open_form(path)("spec", "work", name="named")
    assert {spec.name for spec in Spec.objects.active()} == names


def test_a_new_spec_does_not_replace_its_namesake(open_form):
    assert "already exists" in open_form("/specs/-/new")("spec", "", name="work").text
    assert get_spec(name="work").definition.hooks


def test_what_was_saved_since_the_form_was_opened_is_kept(admin, open_form):
    spec_form, hook_form = open_form("/specs/other"), open_form("/hooks/locks")
    guarded = SpecDefinition.parse({"name": "other", "hooks": ["locks"]})
    update_spec(name="other", definition=guarded, author=admin)
    newer = HookDefinition.parse(LOCKS | {"description": "Newer"})
    update_hook(name="locks", definition=newer, author=admin)

    assert "while you were editing" in spec_form("spec", "other", description="Old").text
    assert "while you were editing" in hook_form("hook", "locks", description="Old").text
    assert get_spec(name="other").definition == guarded


@pytest.fixture
def replay_new_hook(admin, signed_in):
    store_spec(admin, [LOCKS])
    example = '{"tool_name": "Read", "tool_input": {"file_path": "a"}, "verdict": "pass"}'
    entries = entries_of(signed_in.get("/hooks/-/new/audit_log").text)
    entries |= {"replay_spec": "work", "replay_stored": "", "example": example}
    return lambda name: signed_in.post("/replays/-/hook", entries | {"name": name})


def test_a_new_hook_does_not_replace_its_namesake(admin, signed_in, replay_new_hook):
    assert "already exists" in replay_new_hook("locks").text

    path = replay_new_hook("later")["HX-Redirect"]
    create_hook(definition=HookDefinition.parse(LOCKS | {"name": "later"}), author=admin)
    again = signed_in.post(f"{path}/again", {"spec": "work"}).url
    for replay in (path, again):
        assert "already exists" in signed_in.post(f"{replay}/save").text
    assert get_hook(name="later").definition.kind == "rule"


def test_a_new_hook_with_an_example_observes_and_is_then_enforced(signed_in, replay_new_hook):
    path = replay_new_hook("log")["HX-Redirect"]
    for attach in ("observe", "enforce"):
        assert signed_in.post(f"{path}/save", {"attach": attach}).status_code == 302
        assert get_spec(name="work").definition.hooks[-1].observe == (attach == "observe")
    assert len(get_hook(name="log").examples) == 1
