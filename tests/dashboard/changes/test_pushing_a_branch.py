import shutil
from pathlib import Path

import pytest

from tests.support.agent import bash, call
from tests.support.git_server import LFS_RULES, git, gitmodules, plant_programs
from tests.support.stack import accepted, wait_for


def plant(workspace, trace, outside):
    """All that an agent could leave for git to run or follow. Each would only make `trace`."""
    plant_programs(workspace, trace)
    plant_programs(workspace / "lib", trace)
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
    library, repository = git_server.seed({"b.txt": ""}, name="public-lib"), git_server.seed()
    urls = gitmodules(lib=library.url, private=git_server.seed({}).url)
    repository.commit({".gitmodules": urls}, pins=dict.fromkeys(("lib", "private"), library.head))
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
    assert "Left out: the submodule private." in run.events("phase")[1]["data"]["text"]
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


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_the_agent_switches_branches_in_its_sandbox(stack, git_server):
    library, project = git_server.seed(name="public-lib"), git_server.seed(name="public-app")
    for branch in ("main", "next"):
        files = {**LFS_RULES, ".gitmodules": gitmodules(lib=library.url)}
        files["a.bin"] = project.lfs(f"{branch} content\n".encode())
        pins = {"lib": library.commit({"b.txt": f"{branch} library\n"})}
        project.commit(files, f"refs/heads/{branch}", pins)
    show = "git submodule -q update --init && git status --short && cat a.bin lib/b.txt"
    steps = [bash(f"git checkout -q {branch} && {show}") for branch in ("next", "main")]
    run = stack.launch(
        steps, {"tools": ["Bash"], "workspace": {"source": "git", "url": project.url}}
    )
    run.wait("succeeded")
    assert run.results() == ["next content\nnext library", "main content\nmain library"]
    changes = stack.api.get(f"/runs/{run.id}/changes").json()
    assert (changes["file_count"], changes["complete"]) == (0, True)
