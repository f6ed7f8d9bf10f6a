"""Opening a pull request on a real Gitea."""

from types import SimpleNamespace

import pytest

from sessions.record.events import AgentText, Phase
from sessions.record.journal import append_event

pytestmark = pytest.mark.slow


@pytest.fixture
def forge(gitea, monkeypatch):
    monkeypatch.setenv("GIT_SSL_CAINFO", str(gitea.authority))
    repository = gitea.seed({"a.txt": "one\n"})
    repository.call("POST", "/branches", new_branch_name="fix/parser")
    repository.commit({"a.txt": "two\n"}, "fix/parser")
    return SimpleNamespace(name="gitea", url=repository.url, token=gitea.token, own=repository)


def test_an_agents_text_closes_nothing_and_retries_open_one_pull_request(
    forge, run, pushed, polled
):
    repository = forge.own
    for title in ("The agent would close this", "The title would close this"):
        repository.call("POST", "/issues", title=title)
    append_event(run.id, AgentText(text="Fixes #1, @reviewer."))
    repository.call("PATCH", "", has_pull_requests=False)
    assert "The token in GIT" in pushed().error
    repository.call("PATCH", "", has_pull_requests=True)
    assert pushed(title="Closes #2", draft=True).url == f"{repository.page}/pulls/3"
    append_event(run.id, Phase(name="verify", status="succeeded"))
    pushed()
    (opened,) = repository.call("GET", "/pulls?state=all")
    assert opened["draft"]
    assert "Fixes #\u200b1, @\u200breviewer." in opened["body"]
    assert "Verify: passed" in opened["body"]

    repository.call("PATCH", "/pulls/3", title=opened["title"].removeprefix("WIP: "))
    repository.merge(3)
    assert polled().state == "merged"
    assert [repository.call("GET", f"/issues/{n}")["state"] for n in (1, 2)] == ["open", "open"]
