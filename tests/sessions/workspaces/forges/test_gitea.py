"""A whole installation against a real Gitea."""

import pytest

from tests.support.agent import call
from tests.support.stack import accepted, wait_for

pytestmark = pytest.mark.slow


def push(run, **body):
    digest = run.stack.api.get(f"/runs/{run.id}/changes").json()["digest"]
    run.post("pushes", branch="fix", message="Mend it", digest=digest, **body)
    wait_for(lambda: run.stack.items(f"/runs/{run.id}/pushes")[0]["ended_at"], "the push")
    return run.stack.items(f"/runs/{run.id}/pushes")[0]


def test_an_agents_text_closes_nothing_and_retries_open_one_pull_request(start_stack, gitea):
    stack, repository = start_stack(env=gitea.env), gitea.seed({"a.txt": "one\n"})
    for title in ("The agent would close this", "The title would close this"):
        repository.call("POST", "/issues", title=title)
    accepted(stack.api.put("/secrets/FORGE", json={"value": gitea.token}))
    workspace = {"source": "git", "url": repository.url, "credential": "FORGE", "forge": "gitea"}
    script = [call("Write", file_path="b.txt", content="two\n"), {"say": "Fixes #1, @reviewer."}]
    run = stack.launch(script, {"workspace": workspace})
    run.wait("succeeded")

    def pull_request():
        return stack.api.get(f"/runs/{run.id}").json()["pull_request"]

    repository.call("PATCH", "", has_pull_requests=False)
    asked = {"title": "Closes #2", "draft": True}
    first = push(run, pull_request=asked)
    assert (first["state"], pull_request()["state"]) == ("succeeded", "opening")
    assert "The token in FORGE" in pull_request()["error"]
    repository.call("PATCH", "", has_pull_requests=True)
    for _ in range(2):
        again = push(run, pull_request=asked)
        assert (again["commit"], again["error"]) == (first["commit"], "")
        assert again["pull_request_url"] == f"{repository.page}/pulls/3"
    (opened,) = repository.call("GET", "/pulls?state=all")
    assert opened["draft"]
    assert "Fixes #\u200b1, @\u200breviewer." in opened["body"]

    repository.check(first["commit"], "ci", "failure")
    ready = opened["title"].removeprefix("WIP: ")
    repository.call("PATCH", "/pulls/3", title=ready)
    wait_for(lambda: pull_request()["checks"] == "failed", "the check")
    repository.merge(3)
    wait_for(lambda: pull_request()["state"] == "merged", "the merge")
    assert [repository.call("GET", f"/issues/{n}")["state"] for n in (1, 2)] == ["open", "open"]
    assert gitea.token not in f"{run.events()}{run.told()}{stack.log}"
