from pathlib import Path

from tests.support.agent import call
from tests.support.git_server import git
from tests.support.stack import accepted, wait_for


def plant(workspace, trace, outside):
    """All that an agent could leave for git to run or follow. Each would only make `trace`."""
    program = workspace / ".git/hooks/program"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\ntouch {trace}\n")
    program.chmod(0o755)
    for hook in ("pre-push", "pre-commit", "post-index-change", "reference-transaction"):
        (program.parent / hook).symlink_to("program")
    for key in ("filter.planted.clean", "filter.planted.smudge", "core.fsmonitor"):
        git(workspace, "config", key, program)
    git(workspace, "remote", "set-url", "origin", outside.parent)
    (workspace / ".gitattributes").write_text("* filter=planted\n")
    (workspace / "link").symlink_to(outside)


def push(run, **body):
    run.post("pushes", message="Mend it", **body)

    def ended():
        latest = run.stack.items(f"/runs/{run.id}/pushes")[0]
        return latest["ended_at"] and latest

    return wait_for(ended, "the push")


def test_reviewed_changes_reach_a_new_branch_and_nothing_planted_runs(stack, git_server, tmp_path):
    repository = git_server.seed({"a.txt": "one\n"})
    start, trace, outside = repository.branches()["main"], tmp_path / "ran", tmp_path / "outside"
    outside.write_text("not for the branch")
    tokens = {"PUSH_TEST_READ": git_server.read_token, "PUSH_TEST_WRITE": git_server.token}
    for name, value in tokens.items():
        accepted(stack.api.put(f"/secrets/{name}", json={"value": value}))
    keys = dict(zip(("credential", "push_credential"), tokens, strict=True))
    spec = {"workspace": {"source": "git", "url": repository.url, **keys}}
    run = stack.launch([call("Write", file_path="b.txt", content="two\n")], spec)
    workspace = Path(run.wait("succeeded")["workspace"])
    assert {password for _, password in git_server.logins} == {git_server.read_token}
    earlier = stack.api.get(f"/runs/{run.id}/changes").json()["digest"]

    plant(workspace, trace, outside)
    run.post("messages", text="Carry on.")
    run.wait("succeeded")
    stale = {"branch": "fix", "message": "Mend it", "digest": earlier}
    assert stack.api.post(f"/runs/{run.id}/pushes", json=stale).status_code == 409
    digest = stack.api.get(f"/runs/{run.id}/changes").json()["digest"]
    (workspace / "b.txt").write_text("not reviewed\n")

    assert "default branch" in push(run, branch="main", digest=digest)["error"]
    pushed = push(run, branch="fix", digest=digest)
    assert (pushed["state"], pushed["error"]) == ("succeeded", "")
    assert repository.branches() == {"main": start, "fix": pushed["commit"]}
    assert repository.git("show", "fix:b.txt") == "two"
    assert repository.git("show", "fix:link") == str(outside)
    assert not trace.exists()
    assert "to the new branch fix" in run.events("notice")[-1]["data"]["text"]
    seen = f"{run.events()}{run.told()}{stack.log}{(workspace / '.git/config').read_text()}"
    assert not any(token in seen for token in tokens.values())
