import pytest

from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.configuration.secrets import put_secret
from sessions.configuration.specs import create_spec
from sessions.isolation.credentials import KEYS, PROVIDER_SWITCHES
from sessions.models import Attempt, Run
from sessions.specs.definition import API_KEY_SECRET, SpecDefinition
from tests.support.forms import errors_of


@pytest.fixture
def spec(admin, monkeypatch):
    for variable in (*KEYS, *PROVIDER_SWITCHES):
        monkeypatch.delenv(variable, raising=False)
    for name in ("a", "b", "own"):
        create_hook(definition=HookDefinition(name=name, kind="audit_log"), author=admin)
    definition = SpecDefinition(name="docs", prompt="Tidy the docs", hooks=["own"])
    return create_spec(definition=definition, author=admin)


def test_with_no_spec_the_page_offers_the_tour(signed_in):
    assert 'action="/tour"' in signed_in.get("/launch").text
    assert signed_in.get("/tour").status_code == 405
    assert signed_in.post("/tour").url == f"/runs/{Run.objects.get(scripted=True).id}"


def test_the_specs_prompt_is_offered_and_its_hooks_are_locked(signed_in, spec):
    page = signed_in.get("/launch?spec=docs").text
    assert "Tidy the docs</textarea>" in page
    assert 'data-hook="a"' in page
    assert 'data-hook="own"' not in page
    assert "There is no spec named gone" in signed_in.get("/launch?spec=gone").text


def test_missing_credentials_are_told_beforehand_and_a_refusal_keeps_the_form(signed_in, spec):
    assert "no model credentials" in signed_in.get("/launch").text
    response = signed_in.post("/launch", {"spec": "docs", "prompt": "Mine", "hooks": ["b", "a"]})
    assert "no model credentials" in errors_of(response)["spec"]
    assert "Mine</textarea>" in response.text
    ticked = [response.text.index(f'value="{name}" data-tick checked') for name in "ba"]
    assert ticked == sorted(ticked)
    assert not Run.objects.exists()


def test_all_that_a_spec_lacks_is_told_at_once(signed_in, admin, spec):
    create_spec(definition=SpecDefinition(name="shop", secrets=["SHOP_TOKEN"]), author=admin)
    page = signed_in.get("/launch?spec=shop").text
    assert "no model credentials" in page and "Settings first: SHOP_TOKEN" in page


def test_added_hooks_follow_the_specs_in_the_order_given(signed_in, admin, spec):
    put_secret(name=API_KEY_SECRET, value="not-a-real-key", author=admin)
    sent = {"spec": "docs", "prompt": "Mine", "hooks": ["b", "a"], "hooks.observe": "a"}
    assert signed_in.post("/launch", sent).url == f"/runs/{Run.objects.get(prompt='Mine').id}"
    chain = Attempt.objects.get().chain_body
    assert [(h["definition"]["name"], h["tighten_only"], h["observe"]) for h in chain] == [
        ("own", False, False),
        ("b", True, False),
        ("a", True, True),
    ]
