import json
import threading

import pytest

from sessions.specs.workspace import Workspace
from sessions.workspaces.changes import size_limits
from sessions.workspaces.changes.size_limits import Omission
from sessions.workspaces.changes.tracking import mark_source, start_folder
from sessions.workspaces.sources import fill_workspace, lfs
from tests.support.git_server import LFS_RULES, commit, git, gitmodules, plant_programs

pytestmark = pytest.mark.skipif(not lfs.is_installed(), reason="git-lfs is not installed")
MOVED = [{"path": "lib/", "reason": Omission.SUBMODULE}]


@pytest.fixture
def clone(git_server, tmp_path, monkeypatch):
    """On `next`, the submodule and both LFS files differ. large.bin is too large to compare."""
    monkeypatch.setattr(size_limits, "FILE_BYTES", 1000)
    library = git_server.seed(name="public-library")
    project = git_server.seed(name="public-project")
    files = {**LFS_RULES, ".gitmodules": gitmodules(lib=library.url), ".env": "A=1\n", "a": "1\n"}
    for branch, text in [("main", b"one\n"), ("next", b"two\n")]:
        files |= {"small.bin": project.lfs(text), "large.bin": project.lfs(text * 500)}
        project.commit(files, f"refs/heads/{branch}", {"lib": library.commit({"b": text})})

    def clone(target, **options):
        fill_workspace(
            Workspace(source="git", url=project.url, **options),
            target=target,
            secrets={},
            scratch=tmp_path / "scratch",
            protected=(),
            allowed_folder=None,
            abandoned=threading.Event(),
        )
        return target

    return clone


@pytest.fixture
def root(work, clone):
    clone(work.root)
    mark_source(work.run.row)
    work.start()
    return work.root


def switch(root, branch):
    git(root, "checkout", branch)
    git(root, "submodule", "update")


def test_a_visit_to_another_branch_changes_nothing(work, root):
    switch(root, "next")
    assert len(work.record().left_out) == 2
    switch(root, "main")
    git(root / "lib", "checkout", "-b", "same-commit")
    assert work.record().left_out == []
    git(root / "lib", "pack-refs", "--all")
    assert (work.record().left_out, work.statuses()) == ([], {})


def test_content_that_the_agent_pulls_for_a_pointer_is_no_change(work, clone):
    clone(work.root, lfs=False)
    mark_source(work.run.row)
    work.start()
    git(work.root, "lfs", "pull")
    assert (work.root / "small.bin").read_text() == "one\n"
    assert (work.record().left_out, work.statuses()) == ([], {})


def test_edits_in_a_submodule_and_to_an_lfs_file_make_a_patch_that_applies(
    work, root, clone, tmp_path
):
    edits = {"lib/b": "edited\n", "small.bin": "edited\n"}
    assert work.record(edits).complete
    (tmp_path / "patch").write_bytes(work.patch)
    other = clone(tmp_path / "other")
    unfiltered = ("-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")
    git(other, *unfiltered, "apply", tmp_path / "patch")
    assert {name: (other / name).read_text() for name in edits} == edits


@pytest.mark.parametrize("how", ["checked out", "committed inside", "staged", "removed"])
def test_a_submodule_at_another_commit_is_reported(work, root, how):
    if how == "checked out":
        git(root / "lib", "checkout", "main")
    elif how == "committed inside":
        commit(root / "lib", {})
    elif how == "staged":
        git(root, "reset", "origin/next", "--", "lib")
    else:
        git(root, "rm", "lib")
    changes = work.record()
    assert (changes.left_out, changes.complete) == (MOVED, False)


def test_a_starting_point_of_an_earlier_release_still_compares(work, root):
    for file in start_folder(work.run.row).glob("*.json"):
        state = json.loads(file.read_text())
        del state["submodules"], state["content_ids"]
        file.write_text(json.dumps(state))
    assert work.record({"a": "2\n"}).complete
    assert work.statuses() == {"a": "changed"}


def test_skip_worktree_bits_neither_hide_nor_invent_a_change(work, root):
    git(root, "update-index", "--skip-worktree", ".env", "a", "lib")
    assert work.record({"a": "2\n"}).complete
    assert work.statuses() == {"a": "changed"}


def test_nothing_planted_in_either_git_folder_runs(work, root, tmp_path):
    ran = tmp_path / "ran"
    for folder in (root, root / "lib"):
        plant_programs(folder, ran)
    work.record({"a": "2\n", "lib/b": "2\n"})
    assert work.statuses() == {"a": "changed", "lib/b": "changed"}
    assert not ran.exists()
    git(root / "lib", "status")
    assert ran.exists(), "The planted programs would not have shown anything."


@pytest.mark.parametrize("file", ["lib/.git", ".git/modules/lib/HEAD", ".git/modules/lib/index"])
@pytest.mark.parametrize("text", ["gitdir: \0", "ref: refs/\0", "ref: refs/../../../../../x"])
def test_a_damaged_submodule_costs_no_diff(work, root, file, text):
    assert not work.record({"a": "2\n", file: text}).problem
    assert work.statuses() == {"a": "changed"}
