from dataclasses import replace

import pytest

from hooks_registry.builtins.file_scope import file_scope_gate
from hooks_registry.facts.scope import FileScope
from tests.support.chain import call


@pytest.fixture
def work(tmp_path):
    """A workspace inside Hookboard's data folder, with brackets in its path."""
    work = tmp_path / "da[t]a/workspaces/run"
    for folder in ("notes", "src/deep", "../other", "../../attempts/1/results"):
        (work / folder).mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    (work / "notes/out").symlink_to(tmp_path / "outside")
    (work / "notes/dangling").symlink_to(tmp_path / "outside/new.txt")
    (work / "notes/alias").symlink_to(work / "private.txt")
    (work / "notes/hooks").symlink_to(work / ".git/hooks")
    (work / "notes/deep").symlink_to(work / "src/deep")
    return work


def verdict(work, tool, tool_input, cwd=".", **files):
    data = work.parent.parent
    files = {
        "writable": ["notes"],
        "denied": ["private.txt", "*.pem", "app/[id]", "[x]", "one, two"],
        **files,
    }
    scope = FileScope.of(work, protected=[data], tool_results=["../../attempts/1/results"], **files)
    return file_scope_gate(scope)(call(tool, work / cwd, **tool_input)).verdict


@pytest.mark.parametrize("path", ["notes/a.md", "notes/new/b.md", "./src/../notes/a", " notes/a "])
def test_writes_inside_the_scope_pass(work, path):
    assert verdict(work, "Write", {"file_path": path}) is None


@pytest.mark.parametrize(
    "path",
    [
        "a.md",
        "notes-2/a.md",
        "notes/../a.md",
        "notes/out/a.md",
        "notes/dangling",
        "notes/deep/../a.md",
        "notes/key.pem",
        "notes/.git/config",
        "notes/.CLAUDE/settings.json",
        "~/a.md",
        " /etc/hosts",
        "\ufeff/etc/hosts",
        "notes/a\x00",
        "",
        None,
        ["notes/a.md"],
    ],
)
def test_writes_outside_the_scope_are_denied(work, path):
    assert verdict(work, "Write", {"file_path": path}) == "deny"
    assert verdict(work, "Edit", {"file_path": path}) == "deny"
    assert verdict(work, "NotebookEdit", {"notebook_path": path}) == "deny"


def test_a_relative_path_starts_at_the_calls_cwd(work):
    assert verdict(work, "Write", {"file_path": "a.md"}, cwd="notes") is None
    assert verdict(work, "Write", {"file_path": "notes/a.md"}, cwd="src") == "deny"


def test_git_is_not_writable_through_a_link(work):
    assert verdict(work, "Write", {"file_path": "notes/hooks/a"}, writable=["."]) == "deny"
    assert verdict(work, "Write", {"file_path": ".gitignore"}, writable=["."]) is None


def test_a_listed_folder_that_is_a_link_out_of_the_workspace_opens_nothing(work):
    assert verdict(work, "Write", {"file_path": "notes/out/a"}, writable=["notes/out"]) == "deny"


def test_globs_in_a_scope(work):
    assert verdict(work, "Write", {"file_path": "src/deep/.a.py"}, writable=["src/**/*.py"]) is None
    assert verdict(work, "Write", {"file_path": "src/a.txt"}, writable=["src/**/*.py"]) == "deny"
    assert verdict(work, "Grep", {"path": "src"}, readable=["src/**"]) is None


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        ("src/a.py", None),
        ("/etc/hosts", None),
        ("../../attempts/1/results/big.txt", None),
        ("private.txt", "deny"),
        ("notes/alias", "deny"),
        ("src/deep/key.pem", "deny"),
        ("app/[id]/page.tsx", "deny"),
        ("[x]/page.tsx", "deny"),
        ("../other/a.md", "deny"),
        ("/proc/self/cwd/a.md", "deny"),
        ("/proc/1/environ", "deny"),
        ("/dev/fd/0", "deny"),
        ("two", "deny"),
        ("../../db.sqlite3", "deny"),
    ],
)
def test_denied_files_and_hookboards_own_beat_a_wide_scope(work, path, wanted):
    assert verdict(work, "Read", {"file_path": path}, readable=["/"]) == wanted


@pytest.mark.parametrize(
    ("tool", "tool_input", "wanted"),
    [
        ("Grep", {"pattern": "/etc/.*"}, None),
        ("Grep", {"path": "src"}, None),
        ("Grep", {"path": "private.txt"}, "deny"),
        ("Grep", {"path": "notes/out"}, "deny"),
        ("Grep", {"path": ".."}, "deny"),
        ("Glob", {"pattern": "**/*.{py,md}"}, None),
        ("Glob", {"pattern": "{src,notes}/*"}, None),
        ("Glob", {"pattern": "/etc/*"}, "deny"),
        ("Glob", {"pattern": "/etc/hosts"}, "deny"),
        ("Glob", {"pattern": "~/*"}, "deny"),
        ("Glob", {"pattern": "../*"}, "deny"),
        ("Glob", {"pattern": "*/../../*"}, "deny"),
        ("Glob", {"pattern": "{src,/etc}/*"}, "deny"),
        ("Glob", {"pattern": "notes/out/*"}, "deny"),
        ("Glob", {"pattern": "*", "path": "/etc"}, "deny"),
    ],
)
def test_searches(work, tool, tool_input, wanted):
    assert verdict(work, tool, tool_input) == wanted


def test_a_search_over_hookboards_folder_is_denied_however_wide_the_scope(work):
    assert verdict(work, "Grep", {"path": "/"}, readable=["/"]) == "deny"


def test_the_reason_says_where_to_write_and_the_disk_answers_are_kept(work):
    gate = file_scope_gate(FileScope.of(work, writable=["notes", "docs"]))
    write = replace(call("Write", work, file_path="a.md"), agent_id="sub")
    assert gate(write).reason == "a.md is outside the writable scope. Write only in: notes, docs."
    assert write.disk.facts == {f"real_path {work}/a.md": f"{work}/a.md"}
