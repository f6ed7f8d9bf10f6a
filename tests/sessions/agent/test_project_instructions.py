"""Which of a project's instruction files reach the system prompt, and what a person is told."""

import json
import os
from dataclasses import replace

import pytest

from hooks_registry.facts.scope import Area, FileScope
from sessions.agent import instruction_files
from sessions.agent.instructions import MAX_BYTES, MAX_FILES, claude_md
from tests.support.agent import run_script, scripted_session, workspace_in, write_files


@pytest.fixture
def workspace(tmp_path):
    return workspace_in(tmp_path)


def gathered(workspace, files, links=(), **scope):
    write_files(workspace, files)
    for link, target in dict(links).items():
        (workspace / link).parent.mkdir(parents=True, exist_ok=True)
        (workspace / link).symlink_to(target)
    return claude_md(FileScope.of(workspace, **scope))


def test_a_project_with_no_instructions_adds_nothing(workspace):
    assert gathered(workspace, {"README.md": "Hello.", "CLAUDE.md": "\n"}) == ("", [])


def test_top_files_come_first_then_rules_then_nested_files(workspace):
    rule = '---\npaths:\n  - "src/**/*.ts"\n---\ntext-5'
    files = {
        "CLAUDE.md": "text-1 @docs/style.md",
        "docs/style.md": "text-2",
        ".claude/CLAUDE.md": "text-3",
        "AGENTS.md": "text-4",
        ".claude/rules/web/types.md": rule,
        "web/AGENTS.md": "text-6",
        "web/.claude/rules/css.md": "text-7",
        "api/v1/CLAUDE.md": "text-8",
    }
    text, warnings = gathered(workspace, files)
    places = [text.index(f"text-{number}") for number in range(1, 9)]
    assert (places, warnings) == (sorted(places), [])
    assert rule in text
    assert "From api/v1/CLAUDE.md:" in text


@pytest.mark.parametrize(
    ("markdown", "imports"),
    [
        ("@a.md", True),
        ("\ufeff@a.md\r\nMore.\r\n", True),
        ("See @./a.md, then (@a.md).", True),
        ("- one\n    - **@a.md#style**", True),
        (r"@my\ docs/__a__.md", True),
        ("@WORKSPACE/a.md", True),
        ("<important>\n@a.md\n</important>", True),
        ("```\ncode\n```\r\n@a.md", True),
        ("`@a.md` and ``x ` @a.md``", False),
        ("```sh\r\n@a.md\r\n```", False),
        ("~~~\n@a.md", False),
        ("Text.\n\n    @a.md", False),
        ("<!--\n\n@a.md\n-->\nText <!-- @a.md -->", False),
        ('me@a.md "@a.md"', False),
        ("Ask @alice about @types/node, @pytest.fixture, @/components and @\0.", False),
    ],
)
def test_what_counts_as_an_import(workspace, markdown, imports):
    files = {"CLAUDE.md": markdown.replace("WORKSPACE", str(workspace))}
    files |= dict.fromkeys(["a.md", "my docs/__a__.md"], "the-imported")
    text, warnings = gathered(workspace, files)
    assert (text.count("the-imported"), warnings) == (int(imports), [])
    assert not {"\r", "\ufeff", "\0"} & set(text)


def test_comments_are_dropped_outside_code(workspace):
    text, _ = gathered(workspace, {"CLAUDE.md": "<!-- note -->\nOne.\n```\n<!-- code -->\n```"})
    assert text.endswith("From CLAUDE.md:\n\nOne.\n```\n<!-- code -->\n```")


def test_imports_are_relative_to_their_file_and_go_four_hops(workspace):
    files = {f"docs/{hop}.md": f"hop-{hop} @{hop + 1}.md" for hop in range(1, 6)}
    text, warnings = gathered(workspace, files | {"CLAUDE.md": "@docs/1.md"})
    assert "hop-4" in text and "hop-5" not in text
    assert warnings == ["docs/5.md was not passed on: it is more than 4 imports away."]


def test_no_text_comes_twice_through_cycles_links_or_copies(workspace):
    files = {"CLAUDE.md": "first @AGENTS.md", "AGENTS.md": "second @CLAUDE.md @AGENTS.md"}
    files |= {"a/CLAUDE.md": "third", "b/CLAUDE.md": "third", "shared/rule.md": "fourth"}
    links = {"c/CLAUDE.md": "../a/CLAUDE.md", ".claude/rules": "../shared", "shared/loop": "."}
    text, warnings = gathered(workspace, files, links)
    assert [text.count(word) for word in ("first", "second", "third", "fourth")] == [1] * 4
    assert (text.count("The same as a/CLAUDE.md."), warnings) == (2, [])


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("../outside.md", "outside the workspace"),
        ("docs/out/outside.md", "outside the workspace"),
        ("~/notes.md", "outside the workspace"),
        ("docs/denied.md", "is denied"),
        ("docs/to-denied.md", "is denied"),
        ("docs/closed.md", "closed by a hook"),
        ("unlisted.md", "files.readable"),
        ("docs/to-unlisted.md", "files.readable"),
        ("docs/.git/config", "git's own"),
        ("docs/missing.md", "missing"),
        ("docs/pipe.md", "no file"),
        ("docs/loop.md", "no file"),
    ],
)
def test_an_import_that_may_not_be_read_is_left_out_with_a_warning(workspace, path, why):
    kept = ["../outside.md", "docs/denied.md", "docs/closed.md", "unlisted.md", "docs/.git/config"]
    write_files(workspace, dict.fromkeys(kept, "withheld") | {"CLAUDE.md": f"Read @{path}"})
    links = {"out": "../..", "to-denied.md": "denied.md", "to-unlisted.md": "../unlisted.md"}
    for link, target in (links | {"loop.md": "loop.md"}).items():
        (workspace / "docs" / link).symlink_to(target)
    os.mkfifo(workspace / "docs/pipe.md")
    scope = FileScope.of(workspace, readable=["docs"], denied=["docs/denied.md"])
    closed = (Area(str(workspace / "docs/closed.md")),)
    text, [warning] = claude_md(replace(scope, unsearched=closed))
    assert "Read @" in text and "withheld" not in text
    assert why in warning and os.path.basename(path) in warning


def test_files_that_are_found_keep_to_the_scope_too(workspace):
    kept = ["AGENTS.md", "private/CLAUDE.md", "../rules/a.md", "inputs/CLAUDE.md"]
    files = dict.fromkeys(kept, "withheld") | {"src/CLAUDE.md": "passed"}
    scope = {"readable": ["src", "private", ".claude", "inputs"], "denied": ["private"]}
    text, warnings = gathered(workspace, files, {".claude/rules": "../../rules"}, **scope)
    assert "passed" in text and "withheld" not in text
    named = [warning.split()[0] for warning in warnings]
    assert named == ["AGENTS.md", ".claude/rules", "inputs/CLAUDE.md", "private/CLAUDE.md"]


def test_a_file_that_a_hook_closes_is_not_imported(tmp_path, workspace):
    write_files(workspace, {"CLAUDE.md": "Settings are in @.env", ".env": "A=withheld"})
    hooks = [{"name": "paths", "kind": "protected_paths"}]
    spec = {"claude_md": True, "hooks": ["paths"]}
    with scripted_session(tmp_path, spec, [], definitions=hooks) as session:
        assert "withheld" not in session.instructions
        assert ".env was not passed on: it is closed by a hook." in session.built.warnings


def test_dependencies_and_linked_folders_are_not_searched(workspace):
    folders = ["web/node_modules/a", "vendor/b", "py311/lib", ".git", ".claude/worktrees/c", "../d"]
    files = {f"{folder}/CLAUDE.md": "theirs" for folder in folders} | {"py311/pyvenv.cfg": ""}
    assert gathered(workspace, files, {"linked": "../d"}) == ("", [])


def test_the_search_of_a_huge_tree_stops_and_says_so(workspace, monkeypatch):
    monkeypatch.setattr(instruction_files, "MAX_NAMES", 20)
    files = {f"data/{number}": "" for number in range(30)}
    files |= {"CLAUDE.md": "shallow", ".claude/rules/a.md": "ruled", "data/x/CLAUDE.md": "deep"}
    text, [warning] = gathered(workspace, files)
    assert "shallow" in text and "ruled" in text and "deep" not in text
    assert "names were searched" in warning


def test_many_files_fit_the_limit_and_make_few_warnings(workspace):
    files = {f"p{n:03}/CLAUDE.md": f"{n} " + "é " * 99 for n in range(MAX_FILES + 20)}
    text, (too_many, cut) = gathered(workspace, files)
    assert len(text.encode()) <= MAX_BYTES
    assert "and 10 more was not passed on" in too_many
    assert cut.split()[3] in text.rpartition("did not fit")[2]


async def test_the_cli_starts_with_the_longest_instructions(tmp_path, workspace):
    write_files(workspace, {"CLAUDE.md": "@AGENTS.md", "a/CLAUDE.md": "Nested. " * 9000})
    # Each of these bytes takes three once it is text.
    (workspace / "AGENTS.md").write_bytes(b"Indent with tabs. " + b"\xff\0 " * 30_000)
    (workspace / os.fsdecode(b"\xff")).mkdir()
    (workspace / os.fsdecode(b"\xff/CLAUDE.md")).write_text("Late.")
    run = await run_script(tmp_path, {"claude_md": True}, [])
    system = json.dumps(run.model.requests[0]["system"])
    assert "Indent with tabs." in system and "Nested." in system
    assert any("Not all of AGENTS.md, a/CLAUDE.md" in warning for warning in run.built.warnings)
