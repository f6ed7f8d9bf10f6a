import pytest

from sessions.configuration.specs import create_spec
from sessions.models import Run
from sessions.specs.definition import SpecDefinition
from sessions.workspaces import issue_launch
from sessions.workspaces.forges.interface import Issue

TEAM = "https://gitea.test/team"


@pytest.fixture
def asked(admin, monkeypatch):
    """The repositories whose issue was read. The journey reads one from a real forge."""
    workspace = {"source": "git", "url": f"{TEAM}/shop.git", "other_urls": [f"{TEAM}/*"]}
    spec = SpecDefinition.parse({"name": "shop", "script": "tour", "workspace": workspace})
    create_spec(definition=spec, author=admin)
    urls = []

    def read_issue(workspace, url, token):
        urls.append(workspace.url)
        return Issue(url, "Wrong total", f"Edit {len(urls)}.\r\nHidden: \U000e0041")

    monkeypatch.setattr(issue_launch, "read_issue", read_issue)
    return urls


def launch(api, key="one", **body):
    body, headers = {"spec": "shop", **body}, {"Idempotency-Key": key}
    return api.post("/api/v1/runs", body, "application/json", headers=headers)


@pytest.mark.parametrize(
    ("typed", "name"),
    [(f" {TEAM}/Shop/issues/12/#comment-3 ", "shop"), (f"{TEAM}/blog/issues/12", "blog")],
)
def test_an_issue_gives_the_repository_and_prompt_once(api, asked, typed, name):
    assert launch(api, issue=typed).status_code == 201
    assert launch(api, issue=typed).headers["Idempotent-Replayed"] == "true"
    run = Run.objects.get()
    assert run.issue_url == f"{TEAM}/{name}/issues/12"
    assert run.latest_attempt().spec.workspace.url.removesuffix(".git") == f"{TEAM}/{name}"
    assert run.prompt.startswith("Wrong total\n\n")
    assert "\n> Edit 1.\n> Hidden" in run.prompt


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"issue": "https://gitea.test/other/shop/issues/1"}, "permits only"),
        ({"issue": f"{TEAM}/blog/issues/1", "url": f"{TEAM}/shop"}, "not in the chosen"),
        ({"issue": f"{TEAM}/shop/pulls/1"}, "an issue's address"),
    ],
)
def test_a_refused_issue_is_not_read(api, asked, body, cause):
    [error] = launch(api, **body).json()["errors"]
    assert error["field"] == "issue"
    assert cause in error["message"]
    assert (asked, Run.objects.count()) == ([], 0)


def test_the_page_shows_an_issue_and_never_launches_it_unseen(signed_in, asked):
    form = {"spec": "shop", "issue": f"{TEAM}/shop/issues/12"}
    assert signed_in.post("/launch/issue", form).json()["prompt"].endswith("Hidden: [U+E0041]")
    assert signed_in.post("/launch", form).status_code == 422
    assert signed_in.post("/launch", {**form, "prompt": "Mine."}).status_code == 302
    assert Run.objects.values_list("prompt", "issue_url").get() == ("Mine.", form["issue"])
    assert len(asked) == 1
