"""An admin pastes a repository's URL, and the page saves a spec and a secret for it."""

import pytest
from django.test import Client

from sessions.configuration.secrets import put_secret, secret_values
from sessions.configuration.specs import create_spec, get_spec, list_spec_names
from sessions.models import Run
from sessions.specs.definition import SpecDefinition
from tests.support.forge_stand_ins import GitLab, serving
from tests.support.forms import entries_of, errors_of

SHOP, BLOG = "https://github.com/team/shop", "https://git.example/other/blog.git"


@pytest.fixture
def launch(signed_in, admin):
    for name, tools in {"ready-change": ["Edit"], "ready-review": ["Read"]}.items():
        create_spec(definition=SpecDefinition(name=name, script="tour", tools=tools), author=admin)

    def post(spec="ready-change", client=signed_in, **typed):
        return client.post("/launch", {"spec": spec, "prompt": "Go", **typed})

    return post


def launched(response):
    assert response.status_code == 302, errors_of(response)
    spec = Run.objects.get(id=response.url.removeprefix("/runs/")).latest_attempt().spec
    token = secret_values().get(spec.workspace.credential)
    return spec.name, spec.workspace.url, spec.workspace.ref, token


def test_each_repository_gets_one_spec_and_only_its_own_token(launch):
    first = launch(url=" github.com/team/shop/tree/dev?tab=readme ", token=" shop-token-1\n")
    assert launched(first) == ("shop-change", SHOP, "dev", "shop-token-1")
    again = ("shop-change", SHOP, None, "shop-token-1")
    assert launched(launch("shop-change")) == again
    assert launched(launch(url="https://GitHub.com/Team/Shop.git/")) == again
    assert launched(launch("ready-review", url=SHOP)) == ("shop-review", *again[1:])
    assert launched(launch("shop-change", url=BLOG)) == ("blog-change", BLOG, None, None)
    fork = "https://github.com/fork/shop"
    namesake = launch(url=fork, token="fork-token-1")
    assert launched(namesake) == ("shop-change-2", fork, None, "fork-token-1")
    assert launched(launch("shop-change", token="shop-token-2"))[3] == "shop-token-2"
    assert secret_values() == {"GIT_TOKEN_SHOP": "shop-token-2", "GIT_TOKEN_SHOP_2": "fork-token-1"}
    assert len(list_spec_names()) == 6
    assert get_spec(name="ready-change").definition.workspace.source == "empty"


def test_a_new_token_replaces_no_secret_that_something_else_uses(launch, admin):
    put_secret(name="GIT_TOKEN_SHOP", value="shared-token", author=admin)
    for name, url in {"shop": SHOP, "blog": BLOG}.items():
        workspace = {"source": "git", "url": url, "credential": "GIT_TOKEN_SHOP"}
        definition = SpecDefinition(name=name, script="tour", workspace=workspace)
        create_spec(definition=definition, author=admin)
    assert launched(launch("shop", token="shop-token-1")) == ("shop", SHOP, None, "shop-token-1")
    assert launched(launch("blog"))[3] == "shared-token"


def test_a_copy_opens_a_borrowed_credential_to_nobody_new(launch, admin):
    put_secret(name="SHOP_TOKEN", value="shared-token", author=admin)
    workspace = {"source": "git", "url": SHOP, "credential": "SHOP_TOKEN"}
    for more in (
        {"name": "payroll", "workspace": workspace, "access": {"view": ["hr"]}},
        {"name": "lint", "access": {"view": ["web"]}},
    ):
        create_spec(definition=SpecDefinition(script="tour", **more), author=admin)
    for _ in range(2):
        assert launched(launch(url=SHOP)) == ("shop-change", SHOP, None, "shared-token")
    assert str(get_spec(name="shop-change").access) == "view [hr]"
    assert str(get_spec(name=launched(launch("lint", url=SHOP))[0]).access) == "view [], launch []"
    assert str(get_spec(name=launched(launch(url=BLOG))[0]).access) == "everyone"


def test_a_refusal_saves_nothing_and_keeps_the_form(launch):
    for field, said, typed in [
        ("prompt", "Say what", {"prompt": " "}),
        ("url", "token is for", {"url": ""}),
        ("url", "HTTPS URL, such as https://github.com/a/b", {"url": "git@github.com:a/b"}),
        ("url", "Give a URL", {"url": "shop"}),
        ("url", "Give the branch too", {"url": f"{SHOP}/tree/fix/parser"}),
        ("url", "holds the value", {"url": f"{SHOP}-shop-token-1"}),
        ("token", "characters", {"token": "tiny"}),
        ("token", "token alone", {"token": "Bearer shop-token-1"}),
    ]:
        sent = {"url": SHOP, "token": "shop-token-1", "prompt": "Mine"} | typed
        response = launch(**sent)
        assert said in errors_of(response)[field]
        shown = entries_of(response.text)
        assert [shown[key] for key in sent] == [[sent["url"]], [""], [sent["prompt"]]]
    assert (len(list_spec_names()), secret_values(), Run.objects.count()) == (2, {}, 0)


def test_an_operator_saves_neither(launch, operator):
    client = Client()
    client.force_login(operator)
    assert not {"url", "token"} & set(entries_of(client.get("/launch?spec=ready-change").text))
    assert "Only a spec with a git" in errors_of(launch(client=client, url=SHOP))["url"]
    assert "Only an admin" in launch(client=client, url=SHOP, token="shop-token-1").text
    assert (len(list_spec_names()), secret_values()) == (2, {})


def test_a_token_brings_the_forge_of_a_host_whose_name_does_not_tell(launch):
    with serving(GitLab) as forge:
        name = launched(launch(url=forge.url, token=forge.token))[0]
        assert get_spec(name=name).definition.workspace.forge == "gitlab"
        forge.requests.clear()
        issue = f"{forge.site}/{forge.path}/-/issues/3"
        assert launched(launch(issue=issue)) == (name, forge.url, None, forge.token)
        assert (Run.objects.latest("created_at").issue_url, forge.requests) == (issue, [])


def test_a_pasted_issue_takes_no_token_that_was_typed_for_another_host(launch, signed_in):
    with serving(GitLab) as forge:
        forge.content["/issues/3"] = {"title": "Wrong total", "description": None}
        issue = f"{forge.site}/{forge.path}/-/issues/3"
        form = {"spec": "ready-change", "issue": issue, "token": forge.token}
        refused = signed_in.post("/launch/issue", form | {"url": SHOP})
        assert "not on github.com" in refused.json()["detail"]
        assert not forge.requests
        offered = signed_in.post("/launch/issue", form | {"url": issue}).json()
    assert offered["prompt"].startswith("Wrong total")
    assert (offered["url"], secret_values()) == (forge.url.removesuffix(".git"), {})
