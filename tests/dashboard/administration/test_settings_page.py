import pytest

from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.configuration.roots import allowed_roots
from sessions.configuration.secrets import secret_values
from sessions.configuration.specs import create_spec, delete_spec
from sessions.isolation.credentials import KEYS, PROVIDER_SWITCHES
from sessions.models import Worker
from sessions.specs.definition import API_KEY_SECRET, SpecDefinition
from tests.support.forms import submit

VALUE = "made-up-value-123"


@pytest.fixture(autouse=True)
def worker(db, monkeypatch):
    for variable in (*KEYS, *PROVIDER_SWITCHES):
        monkeypatch.delenv(variable, raising=False)
    Worker.objects.create(name="w", slots=8, has_credentials=False, sandbox_problem="No socat.")


def test_the_page_says_where_credentials_come_from(signed_in, monkeypatch):
    assert "No credentials" in signed_in.get("/settings").text
    monkeypatch.setenv(API_KEY_SECRET, "from-the-environment")
    assert ">Environment<" in signed_in.get("/settings").text
    page = signed_in.post("/settings/key", {"value": f' "{VALUE}"\n'}, follow=True).text
    assert ">Saved key<" in page
    assert VALUE not in page
    assert secret_values() == {API_KEY_SECRET: VALUE}


@pytest.mark.parametrize(
    ("path", "sent", "message"),
    [
        ("/settings/secrets", {"name": "two words", "value": VALUE}, "letters, digits"),
        ("/settings/secrets", {"name": "LONG", "value": VALUE * 1000}, "16,384 characters"),
        ("/settings/key", {"value": f"export {API_KEY_SECRET}={VALUE}"}, "the key alone"),
    ],
)
def test_a_refused_secret_is_not_echoed(signed_in, path, sent, message):
    response = signed_in.post(path, sent)
    assert response.status_code == 422
    assert message in response.text
    assert VALUE not in response.text
    assert secret_values() == {}


def test_a_secret_is_deleted_only_once_no_spec_uses_it(signed_in, admin):
    signed_in.post("/settings/secrets", {"name": "TOKEN", "value": VALUE})
    create_spec(definition=SpecDefinition(name="user", secrets=["TOKEN"]), author=admin)
    assert 'href="/specs/user"' in signed_in.post("/settings/secrets/TOKEN/delete").text
    assert secret_values() == {"TOKEN": VALUE}
    delete_spec(name="user", author=admin)
    signed_in.post("/settings/secrets/TOKEN/delete")
    assert secret_values() == {}


def test_a_repositorys_credential_is_asked_for_and_then_kept(signed_in, admin):
    workspace = {"source": "git", "url": "http://127.0.0.1/shop.git", "credential": "TOKEN"}
    create_spec(definition=SpecDefinition(name="shop", workspace=workspace), author=admin)
    page = signed_in.get("/settings").text
    assert "is not saved yet" in page and 'value="TOKEN"' in page
    page = signed_in.post("/settings/secrets", {"name": "TOKEN", "value": VALUE}, follow=True).text
    assert "is not saved yet" not in page and 'href="/specs/shop"' in page
    assert "TOKEN is in use" in signed_in.get("/settings/secrets/TOKEN/delete").text


def test_a_secret_that_a_hook_needs_says_why_it_stays(signed_in, admin):
    signed_in.post("/settings/secrets", {"name": "TOKEN", "value": VALUE})
    hook = {"name": "check", "kind": "command", "config": {"command": ":", "secrets": ["TOKEN"]}}
    create_hook(definition=HookDefinition.parse(hook), author=admin)
    assert 'href="/hooks/check"' in signed_in.get("/settings").text
    assert "used by these hooks: check" in signed_in.post("/settings/secrets/TOKEN/delete").text


def test_a_token_pasted_in_place_of_its_name_is_not_stored(signed_in):
    token = "ghp_" + "a1" * 18
    git = {"workspace.source": "git", "workspace.url": "http://127.0.0.1/shop.git"}
    for typed in ({**git, "workspace.credential": token}, {"secrets": token}):
        assert submit(signed_in, "/specs/-/new", {"name": "shop", **typed}).status_code == 422
    response = signed_in.post("/settings/secrets", {"name": token, "value": "GIT_TOKEN"})
    assert "looks like a secret" in response.text
    assert secret_values() == {}


def test_roots_are_added_and_removed_but_not_the_environments(signed_in, settings, tmp_path):
    fixed, added = tmp_path / "fixed", tmp_path / "added"
    settings.WORKSPACE_ROOTS = [fixed]
    refused = signed_in.post("/settings/roots", {"path": added}).text
    assert "There is no folder" in refused
    assert f'value="{added}"' in refused
    assert signed_in.post("/settings/roots", {"path": "/a\0b"}).status_code == 422
    added.mkdir()
    signed_in.post("/settings/roots", {"path": added})
    assert allowed_roots() == [fixed, added]
    for path in (fixed, added):
        signed_in.post("/settings/roots/remove", {"path": path})
    assert allowed_roots() == [fixed]


def test_workers_and_the_sandbox_are_reported(signed_in):
    page = signed_in.get("/settings").text
    assert "0 of 8 slots" in page
    assert "No socat." in page
