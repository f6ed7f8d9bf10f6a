import subprocess
import threading
import uuid

import pytest

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.pushing import Proposal, push_branch
from sessions.workspaces.sources.remote import Remote
from tests.support.git_server import LFS_RULES, commit, git

PATCH = b"""diff --git a/a.txt b/a.txt
--- a/a.txt
+++ b/a.txt
@@ -1 +1 @@
-one
+two
"""


@pytest.fixture
def repository(git_server):
    return git_server.seed({"a.txt": "one\n", "gone.txt": "gone\n"})


@pytest.fixture
def push(git_server, repository, tmp_path):
    def push(branch="fix", patch=PATCH, parent=None, secret=git_server.token, remote=None):
        parent = parent or repository.git("rev-parse", "main")
        return push_branch(
            remote or Remote(repository.url, "GIT"),
            Proposal(patch, parent, "main", branch, "# Mend ü", "operator", "op@example.com"),
            secrets={"GIT": secret},
            scratch=tmp_path / uuid.uuid4().hex,
            abandoned=threading.Event(),
        )

    return push


def test_the_branch_holds_the_patch_on_the_starting_commit(repository, push, tmp_path):
    start, work = repository.branches()["main"], repository.clone(tmp_path / "work")
    (work / "gone.txt").unlink()
    (work / "link").symlink_to("/nowhere")
    commit(work, {"a.txt": "two \n", "new ü.bin": bytes(range(256))})
    patch = subprocess.check_output(["git", "diff-tree", "--binary", start, "HEAD"], cwd=work)
    moved_on = repository.commit({"later.txt": ""})
    pushed = push(patch=patch, parent=start)
    assert repository.branches() == {"main": moved_on, "fix": pushed.commit}
    assert repository.git("log", "-1", "--format=%T|%P|%an|%ce|%s", "fix").split("|") == [
        git(work, "rev-parse", "HEAD^{tree}"),
        *(start, "operator", "op@example.com", "# Mend ü"),
    ]


def test_a_patch_of_converted_line_ends_is_committed_as_git_would(repository, push):
    repository.commit({".gitattributes": "*.txt text eol=crlf\n"})
    push(patch=PATCH.replace(b"one\n", b"one\r\n").replace(b"two\n", b"two\r\n"))
    assert repository.git("diff", "--name-only", "main", "fix") == "a.txt"
    assert repository.git("cat-file", "-s", "fix:a.txt") == "4"


def test_a_new_file_gets_the_line_ends_that_the_attributes_ask_for(repository, push):
    repository.commit({".gitattributes": "*.bat text eol=crlf\n"})
    push(patch=b"--- /dev/null\n+++ b/new.bat\n@@ -0,0 +1 @@\n+two\r\n")
    assert repository.git("cat-file", "-s", "fix:new.bat") == "4"


def test_no_existing_branch_is_touched(repository, push):
    repository.git("branch", "taken")
    before = repository.branches()
    for branch, reason in [("main", "default"), ("MAIN", "default"), ("taken", "already has")]:
        with pytest.raises(HookboardError, match=reason):
            push(branch)
    assert repository.branches() == before


def test_the_default_branch_is_not_created_either(repository, push):
    repository.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    with pytest.raises(HookboardError, match="trunk is the default branch"):
        push("trunk")


@pytest.mark.parametrize("moment", ["service=git-receive-pack", "/git-receive-pack"])
def test_a_branch_made_during_the_push_is_left_alone(git_server, repository, push, moment):
    def rival(handler):
        if handler.path.endswith(moment):
            repository.git("update-ref", "refs/heads/fix", "main")

    git_server.before = rival
    with pytest.raises(HookboardError, match=r"already (has|exists)"):
        push()
    assert repository.branches()["fix"] == repository.branches()["main"]


def test_a_refusal_gives_gits_reason(git_server, repository, push):
    with pytest.raises(HookboardError, match="This token may only read"):
        push(secret=git_server.read_token)
    with pytest.raises(HookboardError, match="patch does not apply"):
        push(patch=PATCH.replace(b"-one", b"-other"))
    with pytest.raises(HookboardError, match="invalid path"):
        push(patch=b"--- /dev/null\n+++ b/.git/hooks/pre-push\n@@ -0,0 +1 @@\n+true\n")
    assert list(repository.branches()) == ["main"]


def test_the_remotes_own_link_is_passed_on(repository, push):
    hook = repository.path / "hooks/post-receive"
    hook.write_text("#!/bin/sh\necho '  https://example.com/a/pull/new/fix'\n")
    hook.chmod(0o755)
    assert push().pull_request_url == "https://example.com/a/pull/new/fix"


def test_a_deploy_key_can_push(ssh_server, repository, push):
    remote = Remote(f"{ssh_server.url}{repository.path}", "GIT", None, (ssh_server.host_key,))
    assert push(remote=remote, secret=ssh_server.deploy_key).commit == repository.branches()["fix"]


def test_a_file_in_a_submodule_does_not_replace_the_submodule(repository, push, tmp_path):
    work = repository.clone(tmp_path / "work")
    git(work, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},library")
    git(work, "commit", "-m", "Add a submodule")
    git(work, "push")
    inside = b"--- /dev/null\n+++ b/library/new.txt\n@@ -0,0 +1 @@\n+new\n"
    for patch in (PATCH + inside, PATCH.replace(b"a.txt", b"library/a.txt")):
        with pytest.raises(HookboardError, match="submodule library"):
            push(patch=patch)
    assert list(repository.branches()) == ["main"]
    push()
    assert repository.git("diff", "--name-only", "main", "fix") == "a.txt"


def test_content_never_takes_the_place_of_an_lfs_pointer(repository, push):
    repository.commit({**LFS_RULES, "a.bin": repository.lfs(b"one\n")})
    new = b"--- /dev/null\n+++ b/%b\n@@ -0,0 +1 @@\n+%b\n"
    for name, patch in {
        "a.bin": PATCH.replace(b"a.txt", b"a.bin"),
        "new.bin": new % (b"new.bin", b"new"),
        "d/x": new % (b"d/.gitattributes", b"x filter=lfs") + new % (b"d/x", b"new"),
    }.items():
        with pytest.raises(HookboardError, match=f"{name} is kept in Git LFS"):
            push(patch=patch)
    push()
    assert repository.git("diff", "--name-only", "main", "fix") == "a.txt"


def test_files_and_folders_can_swap_beside_converted_line_ends(repository, push, tmp_path):
    start = repository.commit({".gitattributes": "a.txt text eol=crlf\n", "folder/x": "x"})
    work = repository.clone(tmp_path / "work")
    git(work, "rm", "-r", "gone.txt", "folder")
    (work / "folder").symlink_to("gone.txt")
    commit(work, {"gone.txt/x": "y"})
    swaps = subprocess.check_output(["git", "diff-tree", "--binary", start, "HEAD"], cwd=work)
    push(patch=PATCH.replace(b"one\n", b"one\r\n").replace(b"two\n", b"two\r\n") + swaps)
    commit(work, {"a.txt": "two\r\n"})
    assert repository.git("rev-parse", "fix^{tree}") == git(work, "rev-parse", "HEAD^{tree}")
