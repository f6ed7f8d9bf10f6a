"""What Bash and git see of a closed file in a box."""

import re
import sys

import pytest
from claude_agent_sdk import ClaudeSDKClient

from tests.support.agent import bash, call, run_script, scripted_session, workspace_in, write_files
from tests.support.boxes import SECRETS_HOOK, commit, git, run_scripts

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(sys.platform != "linux", reason="No box.")]

CLOSING = {"hooks": ["secrets"], "files": {"denied": ["private", "*.secret"]}}
LOCAL = {
    ".env": "local-1\n",
    "api/.env": "local-2\n",
    "private/a": "local-3\n",
    "api/a.secret": "local-4\n",
}


def project(folder):
    workspace = workspace_in(folder)
    commit(workspace, {"a": "a\n", ".env": "committed\n", "private/a": "denied\n"})
    write_files(workspace, LOCAL)
    return workspace


@pytest.mark.parametrize("private", [True, False])
async def test_tools_that_walk_the_tree_succeed_and_learn_nothing(tmp_path, private):
    workspace = project(tmp_path)
    scripts = [
        "set -e; cp -r . /tmp/copy; tar cf /tmp/a.tar .; grep -rh . /tmp/copy --exclude-dir=.git",
        "git status --short; git diff; git stash -uq; echo b > a; git add -Af; git commit -qam B",
        "git show --format= --name-only -- a api private .env",
    ]

    run = await run_scripts(tmp_path, scripts, CLOSING, private=private)

    assert sorted(run.results[0].split()) == ["a", "committed"]
    assert re.fullmatch("Not staged, since closed .*api/.env, api/a.secret", run.results[1])
    assert run.results[2] == "a"
    assert git(workspace, "ls-files").split() == [".env", "a", "private/a"]
    assert {name: (workspace / name).read_text() for name in LOCAL} == LOCAL
    assert git(workspace, "diff", "--name-only").split() == [".env", "private/a"]


async def test_with_nothing_closed_the_same_search_finds_everything(tmp_path):
    project(tmp_path)

    run = await run_scripts(tmp_path, ["grep -rh local- . --exclude-dir=.git | wc -l"])

    assert run.results == ["4"]


async def test_a_file_replaced_from_outside_is_closed_to_the_next_command(tmp_path):
    workspace = project(tmp_path)

    def save_as_an_editor_does():
        (workspace / "api").rename(tmp_path / "old-api")
        write_files(workspace, {"saved": "local-5", "api/.env": "local-6", "b.secret": "local-7"})
        (workspace / "saved").replace(workspace / ".env")

    search = "cat .env api/.env *.secret 2>&-; true"
    run = await run_scripts(tmp_path, [search] * 2, CLOSING, between={1: save_as_an_editor_does})

    assert run.results == ["committed"] * 2


async def test_a_folder_made_unreadable_hides_nothing_from_a_later_box(tmp_path):
    project(tmp_path)
    await run_scripts(tmp_path, ["chmod 0 api"], CLOSING, private=True)

    run = await run_scripts(tmp_path, ["chmod 755 api; cat api/.env api/*"], CLOSING, private=True)

    (run.workspace / "api").chmod(0o755)
    assert "local-" not in run.told


@pytest.mark.parametrize(
    ("name", "private"),
    [(".env", True), ("api/.env", True), (".mcp.json", False), (".vscode/a.json", False)],
)
async def test_a_checkout_that_would_change_a_covered_file_is_refused_first(
    tmp_path, name, private
):
    workspace = workspace_in(tmp_path)
    commit(workspace, {"a": "main", ".env": "committed"})
    for branch, files in {"plain": {"a": "plain"}, "other": {"a": "other", name: "other"}}.items():
        git(workspace, "switch", "-qc", branch, "main")
        commit(workspace, files)
    git(workspace, "switch", "-q", "main")
    write_files(workspace, {"api/.env": "local"})
    moves = ["checkout other", "reset --hard other", "merge other", "cherry-pick other"]
    scripts = [f"git {move}; git status -sb; cat a" for move in [*moves, "checkout -q plain"]]

    run = await run_scripts(tmp_path, scripts, CLOSING, private=private)

    for result in run.results[:-1]:
        assert result.endswith(f"change {name}, which this run may not write.\n## main\nmain")
    assert run.results[-1] == "## plain\nplain"


@pytest.mark.parametrize("private", [True, False])
async def test_a_remote_branch_is_checked_out_whole(tmp_path, private):
    origin, workspace = tmp_path / "origin", workspace_in(tmp_path)
    commit(origin, {"a": "main"})
    git(origin, "switch", "-qc", "release")
    commit(origin, {"a": "release"})
    git(tmp_path, "clone", "-qb", "main", origin, workspace)

    script = "git checkout -q release && git status -s && git branch --show-current && cat a"
    run = await run_scripts(tmp_path, [script], private=private)

    assert run.results == ["release\nrelease"]


async def test_thousands_of_closed_files_and_denied_entries_start_and_stay_closed(tmp_path):
    fixtures = {f"fixtures/{number}/key.pem": "local-" for number in range(300)}
    denied = {f"vendor/{number}.txt": "local-" for number in range(2000)}
    write_files(workspace_in(tmp_path), {**fixtures, **denied, "server/.env": "local-", "a": "l"})
    spec = {"tools": ["Bash", "Grep"], "hooks": ["secrets"], "files": {"denied": list(denied)}}
    steps = [bash("grep -r l ."), call("Grep", pattern="l", output_mode="content")]

    run = await run_script(tmp_path, spec, steps, definitions=[SECRETS_HOOK], private=True)

    assert run.results == ["./a:l", "a:1:l"]


async def test_a_filter_that_the_agent_configured_reads_no_closed_file_in_a_later_box(tmp_path):
    project(tmp_path)
    plant = (
        "git config filter.x.clean 'cat .env api/* private/a >> /tmp/seen; cat'\n"
        "echo 'a filter=x' > .git/info/attributes; touch -d tomorrow a; git add a; rm /tmp/seen"
    )
    await run_scripts(tmp_path, [plant], CLOSING, private=True)

    run = await run_scripts(tmp_path, ["cat /tmp/seen && echo ran"], CLOSING, private=True)

    assert run.results[0].endswith("ran")
    assert "local-" not in run.told


async def test_a_closed_file_that_is_also_opened_by_name_is_masked_once(tmp_path):
    project(tmp_path)
    spec = {"hooks": ["secrets"], "files": {"writable": ["a", ".env"]}}

    run = await run_scripts(tmp_path, ["cat .env; wc -l < /proc/self/mountinfo"] * 3, spec)

    assert run.results[0].startswith("committed")
    assert len(set(run.results)) == 1


async def test_no_commit_takes_a_mask_in_a_submodule_or_from_a_new_index(tmp_path):
    workspace = project(tmp_path)
    commit(tmp_path / "library", {"a": "a", "k.secret": "kept"})
    git(workspace, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library")
    scripts = [
        "cd library; echo b > a; git commit -qam B",
        "rm .git/index; git reset -q; git commit -am C",
    ]

    await run_scripts(tmp_path, scripts, CLOSING)

    assert git(workspace / "library", "show", "HEAD:a", "HEAD:k.secret") == "b\nkept"
    assert git(workspace, "show", "HEAD:private/a") == "denied\n"


async def test_git_leaves_a_persons_edits_alone_if_it_could_undo_only_some(tmp_path):
    workspace = workspace_in(tmp_path)
    names = ["a", ".vscode/settings.json", "z"]
    commit(workspace, dict.fromkeys(names, "committed"))
    write_files(workspace, dict.fromkeys(names, "edited"))
    undoing = ["stash", "reset --hard", "checkout .", "checkout HEAD -- .", "restore ."]

    run = await run_scripts(
        tmp_path, [f"git {one}" for one in [*undoing, "clean -fd", "restore a"]]
    )

    assert all("was not run" in result for result in run.results[:-2])
    assert not any("Exit code" in result for result in run.results[-2:])
    assert [(workspace / name).read_text() for name in names] == ["committed", "edited", "edited"]


async def test_a_run_that_ends_in_mid_commit_leaves_the_index_as_it_was(tmp_path):
    workspace = project(tmp_path)
    editor = "GIT_EDITOR='touch /tmp/editing; sleep 60 #'"
    script = f"echo b > a; {editor} git commit -a & until [ -e /tmp/editing ]; do sleep 0.01; done"

    await run_scripts(tmp_path, [script], CLOSING)

    assert not (workspace / ".git/index.lock").exists()
    assert git(workspace, "diff", "--name-only").split() == [".env", "a", "private/a"]


async def test_a_reading_session_that_ends_last_leaves_no_placeholder(tmp_path):
    workspace = project(tmp_path)
    before = set(workspace.iterdir())
    reading = {"tools": ["Bash"], "files": {"writable": []}}

    with scripted_session(
        tmp_path / "reader", reading, [bash("ls")], workspace=workspace
    ) as reader:
        async with ClaudeSDKClient(reader.built.options):
            await run_scripts(tmp_path, ["true"])

    assert set(workspace.iterdir()) == before


async def test_no_link_or_depth_under_a_denied_name_stops_later_commands(tmp_path):
    deep = "mkdir -p " + "/".join(["d" * 200] * 25)
    scripts = [f"ln -s /usr a.secret; ln -s . b.secret; touch a; {deep}", "rm -r *.secret d*; ls"]

    run = await run_scripts(tmp_path, scripts, {"files": {"denied": ["*.secret"]}}, private=True)

    assert run.results[1] == "a"
