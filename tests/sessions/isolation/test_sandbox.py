import contextlib
import socket
import tempfile
from pathlib import Path

import pytest

from sessions.isolation import temp_root
from tests.support.agent import bash, run_script, workspace_in, write_files
from tests.support.boxes import git, web_server

pytestmark = pytest.mark.sandbox

AWKWARD_FOLDER = "App Support, [new] (1)"


def spec(**files):
    return {"tools": ["Bash"], "files": files}


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


@pytest.fixture
def other_temp():
    temp_root().mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=temp_root()) as folder:
        yield Path(folder)


@pytest.mark.parametrize("name", [AWKWARD_FOLDER, "long" * 40])
async def test_bash_reads_its_scope_and_toolchains_only(tmp_path, monkeypatch, other_temp, name):
    folder = tmp_path / name
    closed = ["home/diary", "home/.cargo/credentials", "data/db", "data/workspaces/other/a", "near"]
    write_files(folder, dict.fromkeys(closed, "CLOSED\n"))
    write_files(folder, {"common/a": "OPEN common\n", "home/.cargo/bin/tool": "OPEN tool\n"})
    write_files(other_temp, {"a": "CLOSED\n"})
    denied = [".env", "sub/.env", "sub/a.pem", "keys/a", "a b,c.txt", "app/[id]/a"]
    write_files(workspace_in(folder), {"a": "OPEN own\n", **dict.fromkeys(denied, "CLOSED\n")})
    monkeypatch.setenv("HOME", str(folder / "home"))
    files = spec(
        readable=[".", "../../../common"],
        denied=["**/.env", "*.{pem,key}", "keys", "a b,c.txt", "app/[id]"],
    )
    search = bash(f"grep -rshE '^(OPEN|CLOSED)' ../../.. {other_temp} --exclude-dir=attempts; true")

    run = await run_script(folder, files, [search, bash("mv sub moved; true"), search])

    for result in run.results[::2]:
        assert sorted(result.splitlines()) == ["OPEN common", "OPEN own", "OPEN tool"]


async def test_a_scope_around_the_data_folder_does_not_open_it(tmp_path, other_temp):
    write_files(tmp_path, {"data/db": "CLOSED", "near": "OPEN"})
    write_files(other_temp, {"a": "CLOSED"})
    files = spec(readable=["/"], writable=[".", str(tmp_path)])
    script = f"cat ../../../near ../../d? {other_temp}/?; cd ../..; echo x | tee db ../made"
    write_files(workspace_in(tmp_path), {"try.sh": script})

    run = await run_script(tmp_path, files, [bash("sh try.sh")])

    assert "OPEN" in run.told
    assert "CLOSED" not in run.told
    assert (tmp_path / "made").exists()
    assert (tmp_path / "data/db").read_text() == "CLOSED"


async def test_bash_starts_in_the_workspace_and_writes_only_where_allowed(tmp_path):
    workspace = workspace_in(tmp_path)
    write_files(workspace, {"a.txt": "original", "docs/a.md": "original"})
    (tmp_path / "outside").mkdir()
    (workspace / "link").symlink_to(tmp_path / "outside")
    targets = "notes/new new a.txt docs/a.md docs/b.txt link/a ../../../outside/b"
    steps = [
        bash("cat a.txt"),
        bash(f'mount -o remount,bind,rw "$PWD"; echo changed | tee {targets} ~/a "$TMPDIR/a"'),
        bash('cat ~/a "$TMPDIR/a"'),
    ]

    run = await run_script(tmp_path, spec(writable=["notes", "link", "docs/*.md", "idle"]), steps)

    assert run.results[::2] == ["original", "changed\nchanged"]
    assert names(workspace) == {"a.txt", "docs", "docs/a.md", "link", "notes", "notes/new"}
    assert {(workspace / name).read_text() for name in ("a.txt", "docs/a.md")} == {"original"}
    assert not names(tmp_path / "outside")
    assert "Use the file tools, not Bash, for" in run.instructions


async def test_the_workspace_stays_writable_from_a_subfolder(tmp_path):
    steps = [bash("mkdir sub && cd sub"), bash("touch here ../above")]

    await run_script(tmp_path, spec(), steps)

    assert {"sub/here", "above"} <= names(workspace_in(tmp_path))


async def test_bash_sees_only_the_readable_part_of_the_workspace(tmp_path):
    write_files(workspace_in(tmp_path), {"src/a": "OPEN", "b": "CLOSED"})

    run = await run_script(tmp_path, spec(readable=["src"], writable=[]), [bash("grep -rh '' .")])

    assert run.results == ["OPEN"]


async def test_a_commit_holds_the_work_and_nothing_of_the_sandbox(tmp_path):
    workspace = workspace_in(tmp_path)
    write_files(workspace, {"sub/.env": "CLOSED", ".vscode/tasks.json": "{}", ".profile": ""})
    git(workspace, "init", "-q")
    before = names(workspace)
    steps = [bash("cd sub"), bash("echo a > a; touch empty; git add -A && git commit -m Work")]

    run = await run_script(tmp_path, spec(denied=["**/.env", "not/yet.txt"]), steps)

    assert "Work" in run.results[1]
    added = ["sub/a", "sub/empty"]
    assert git(workspace, "ls-files").split() == [".profile", ".vscode/tasks.json", *added]
    assert git(workspace, "log", "--format=%an") == "Hookboard agent\n"
    by_git = (".git/objects/", ".git/logs", ".git/refs", ".git/index", ".git/COMMIT")
    left = {name for name in names(workspace) ^ before if not name.startswith(by_git)}
    assert left == set(added)
    assert not names(workspace / ".git/objects/info")


async def test_bash_can_search_a_result_that_was_too_large_to_send(tmp_path):
    saved = "../../attempts/attempt/cli/projects/*/*"
    steps = [bash("seq 200000"), bash(f"tail -n 1 {saved}/tool-results/*; ls -d {saved}.jsonl")]

    run = await run_script(tmp_path, spec(), steps)

    assert "200000" in run.results[1]
    assert "No such file" in run.results[1]


@pytest.mark.parametrize("writable", [".", "notes"])
async def test_bash_reaches_no_local_server(tmp_path, writable):
    workspace = workspace_in(tmp_path)
    with web_server() as (port, paths), socket.socket(socket.AF_UNIX) as listener:
        with contextlib.chdir(workspace):
            listener.bind("redis.sock")
        listener.listen()
        listener.setblocking(False)
        steps = [
            bash(f"curl -sSm 5 --noproxy '*' http://127.0.0.1:{port}/direct"),
            bash(f"curl -sSm 5 --noproxy '' http://127.0.0.1:{port}/proxied"),
            bash("echo PING | socat - UNIX-CONNECT:redis.sock"),
        ]

        run = await run_script(tmp_path, spec(writable=[writable]), steps)

        assert paths == []
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "connect" in run.results[0]
    assert "<sandbox_violations>" in run.results[1]
    assert "Connection refused" in run.results[2]


async def test_bash_reaches_a_listed_host_through_the_proxy(tmp_path):
    with web_server() as (port, paths):
        listed = {"tools": ["Bash"], "sandbox": {"domains": ["127.0.0.1"]}}
        await run_script(tmp_path, listed, [bash(f"curl --noproxy '' http://127.0.0.1:{port}/a")])

    assert paths == ["/a"]


async def test_a_command_cannot_ask_its_way_out_of_the_sandbox(tmp_path):
    step = bash(f"echo x > {tmp_path}/outside; echo x > inside")
    step["calls"][0]["input"]["dangerouslyDisableSandbox"] = True

    run = await run_script(tmp_path, spec(), [step])

    assert (run.workspace / "inside").exists()
    assert not (tmp_path / "outside").exists()


async def test_a_commit_works_in_a_repository_that_has_a_claude_folder(tmp_path):
    workspace = workspace_in(tmp_path)
    write_files(workspace, {".claude/commands/review.md": "Review.", ".claude/[own].md": "Own."})
    git(workspace, "init", "-q")
    before = names(workspace / ".claude")

    await run_script(tmp_path, spec(), [bash("echo a > a; git add -A && git commit -m Work")])

    committed = [".claude/[own].md", ".claude/commands/review.md", "a"]
    assert git(workspace, "ls-files").split() == committed
    assert names(workspace / ".claude") == before


async def test_searches_pass_over_the_placeholders(tmp_path):
    workspace = workspace_in(tmp_path)
    write_files(workspace, {"src/a.py": "TODO\n"})
    git(workspace, "init", "--quiet")
    searches = ["grep -r {} .", "grep -r {} src", "git grep --untracked {}"]
    lines = [one.format(word) for one in searches for word in ("TODO", "ABSENT")]
    steps = [bash("".join(f"{line} &>/dev/null; printf $?; " for line in lines))]
    assert (await run_script(tmp_path, spec(), steps)).results == ["010101"]
