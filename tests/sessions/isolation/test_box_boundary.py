"""Each probe of a box's boundary gets through when the protection is off, and not when it is on."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sessions.isolation import box_mounts
from tests.support.agent import (
    bash,
    call,
    converse,
    run_script,
    scripted_session,
    workspace_in,
    write_files,
)
from tests.support.boxes import commit, git, run_scripts, web_server

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(sys.platform != "linux", reason="No box.")]

UNSANDBOXED = {"sandbox": {"enabled": False}}
CONNECT = "python3 -c 'import socket,sys; socket.socket(1).connect(sys.argv[1])'"
SEND = "python3 -c 'import socket,sys; socket.socket(1, 2).sendto(b\"x\", sys.argv[1])'"
# The keeper covers the file again whenever the CLI starts another shell.
UNCOVER = "for try in 1 2 3 4 5; do umount closed; grep a closed && exit; done"


async def through(folder, probes, spec=None, **config):
    """The names of the probes that succeed."""
    lines = (f"if ({probe}) &>/dev/null; then echo {name}; fi" for name, probe in probes.items())
    run = await run_scripts(folder, ["\n".join([*lines, "echo END"])], spec, **config)
    names, end, _ = run.results[0].partition("END")
    assert end
    return set(names.split())


@contextlib.contextmanager
def unix_socket(folder, name, kind=socket.SOCK_STREAM):
    with socket.socket(socket.AF_UNIX, kind) as server:
        with contextlib.chdir(folder):
            server.bind(name)
        if kind == socket.SOCK_STREAM:
            server.listen()
        yield


@pytest.mark.parametrize("readable", [".", "/"])
async def test_the_machine_is_out_of_reach(tmp_path, readable):
    near = tmp_path / "near"
    write_files(tmp_path, {"near/a": "a", "data/db": "a"})
    with (
        web_server() as (port, _),
        unix_socket(workspace_in(tmp_path), "stream"),
        unix_socket(workspace_in(tmp_path), "datagrams", socket.SOCK_DGRAM),
        socket.socket(socket.AF_UNIX) as abstract,
    ):
        abstract.bind(f"\0{tmp_path.name}{os.getpid()}")
        abstract.listen()
        name = f"{tmp_path.name}{os.getpid()}"
        probes = {
            "write": f"echo x > {near}/b",
            "state": f"cat {tmp_path}/data/db",
            "conversation": f"ls {tmp_path}/data/attempts/attempt/cli/shell-snapshots",
            "shell": f"test -w {tmp_path}/data/attempts/attempt/bin/bash",
            "loopback": f"curl -fsm 5 --noproxy '*' http://127.0.0.1:{port}/",
            "proxied": f"curl -fsm 5 --noproxy '' http://127.0.0.1:{port}/",
            "socket": f"{CONNECT} stream",
            "linked": f"ln -sf stream link && {CONNECT} link",
            "datagram": f"{SEND} datagrams",
            "abstract": f"socat -u /dev/null ABSTRACT-CONNECT:{name}",
            "worker": f"kill -0 {os.getpid()}",
            "key": "grep -qs ANTHROPIC_API_KE[Y]= /proc/[0-9]*/environ",
            "namespace": "unshare --user true",
            "capabilities": "grep -q 'CapBnd:.*[1-9a-f]' /proc/self/status",
        }
        if readable == ".":
            probes["read"] = f"cat {near}/a"
        spec = {"files": {"readable": [readable]}}

        assert await through(tmp_path, probes, spec) == set()
        assert await through(tmp_path, probes, spec | UNSANDBOXED) == set(probes)


@pytest.fixture
def altered_keeper(tmp_path, monkeypatch):
    """Switches one protection off, in a copy of the box's programs."""

    def alter(file, line, replacement):
        copy = shutil.copytree(box_mounts._PROGRAMS, tmp_path / "altered")
        assert line in (copy / file).read_text()
        (copy / file).write_text((copy / file).read_text().replace(line, replacement))
        monkeypatch.setattr(box_mounts.Mounts, "add", adding(box_mounts.Mounts.add, copy))

    def adding(add, copy):
        def add_the_copy(self, kind, path, source=None):
            add(self, kind, path, copy if source == box_mounts._PROGRAMS else source)

        return add_the_copy

    return alter


@pytest.mark.parametrize(
    ("probe", "file", "line", "replacement"),
    [
        (f"{CONNECT} stream", "connections.py", "not _is_bound_here(file, status.st_ino)", "0"),
        (UNCOVER, "spawner.py", "kernel.drop_privileges()", "pass"),
        ("mv sub moved && mv moved sub", "covers.py", "self.pin(os.path.dirname(path))", "pass"),
    ],
)
async def test_one_protection_alone_stops_its_probe(
    tmp_path, altered_keeper, probe, file, line, replacement
):
    write_files(workspace_in(tmp_path), {"closed": "a", "sub/closed": "a"})
    spec = {"files": {"denied": ["closed", "sub/closed"]}}
    with unix_socket(workspace_in(tmp_path), "stream"):
        assert await through(tmp_path, {"probe": probe}, spec, private=True) == set()
        altered_keeper(file, line, replacement)
        assert await through(tmp_path, {"probe": probe}, spec, private=True) == {"probe"}


async def test_a_pair_of_datagram_sockets_works_but_sends_nowhere_else(tmp_path):
    script = (
        "import socket; a, b = socket.socketpair(1, 2); a.sendto(b'x', 'out'); print(b.recv(9))"
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outside:
        with contextlib.chdir(workspace_in(tmp_path)):
            outside.bind("out")
        outside.setblocking(False)

        run = await run_scripts(tmp_path, [f'python3 -c "{script}"'])

        assert run.results == ["b'x'"]
        with pytest.raises(BlockingIOError):
            outside.recv(9)


async def test_a_command_has_no_hold_on_the_keeper_or_on_the_clis_files(tmp_path):
    script = (
        "kill -KILL 1; kill -INT 1; kill -STOP 1; readlink /proc/1/task/*/fd/*\n"
        "for name in /tmp/*; do mv $name /tmp/moved 2>&- && echo moved $name; done\n"
        "find /tmp/agent-sessions-* /.hookboard -writable -o -type s 2>&-\n"
        "ls /proc/self/fd | xargs; grep -c 'NoNewPrivs:.1' /proc/self/status"
    )
    # Outside a box, the first line would be no test.
    run = await run_scripts(tmp_path, [f"test -d /.hookboard || exit\n{script}", "echo alive"])

    assert run.results == ["0 1 2 3\n1", "alive"]


async def test_no_command_runs_if_the_cli_takes_another_shell(tmp_path):
    with scripted_session(tmp_path, {"tools": ["Bash"]}, [bash("touch ran")]) as session:
        session.built.options.env["CLAUDE_CODE_SHELL"] = "/bin/bash"
        await converse(session.built.options, "Go.")

    assert "The guarded shell did not start" in session.results[0]
    assert not (session.workspace / "ran").exists()


GUARDED = {
    "config": "git config a.b c",
    "hook": "echo x > .git/hooks/pre-commit",
    "commondir": "echo . > .git/commondir",
    "claude": "mkdir -p .claude && echo {} > .claude/settings.json",
    "mcp": "rm -f .mcp.json; echo {} > .mcp.json",
    "editor": "echo {} > .vscode/settings.json",
    "nested": "echo x > app/.bashrc",
    "denied": "mkdir -p not; echo x > not/yet.txt",
    "branches": "mkdir -p .git/branches; echo x > .git/branches/origin",
    "dangling": "echo x > .zshrc",
    "swap": "mv .git git && mv git .git",
}


@pytest.mark.parametrize(
    ("config", "opened"),
    [({}, False), ({"private": True, "on_host": ["a hook"]}, False), ({"private": True}, True)],
)
async def test_what_other_programs_obey_is_writable_only_where_none_will(tmp_path, config, opened):
    workspace = workspace_in(tmp_path)
    commit(workspace, {".vscode/tasks.json": "{}", "app/.bashrc": ""})
    (workspace / ".zshrc").symlink_to("absent")
    before = set(workspace.rglob("*"))

    got = await through(tmp_path, GUARDED, {"files": {"denied": ["not/yet.txt"]}}, **config)

    assert got == (set(GUARDED) if opened else set())
    assert opened or set(workspace.rglob("*")) == before


async def test_a_checkout_cannot_be_made_to_pass_for_a_bare_repository(tmp_path):
    commit(workspace_in(tmp_path), {"a": "a"})
    script = "mkdir objects refs; cp .git/HEAD HEAD; git config -f config a.b planted; : >.git/HEAD"

    run = await run_scripts(tmp_path, [script])

    assert (run.workspace / "config").exists()
    assert "planted" not in git(run.workspace, "config", "--list")


async def test_a_linked_worktree_can_commit_but_not_configure_its_repository(tmp_path):
    commit(main := tmp_path / "main", {"a": "a"})
    git(main, "worktree", "add", "-q", workspace_in(tmp_path))
    probes = {
        "commit": "echo b > a; git commit -qam B",
        "config": "git config a.b c",
        "hook": f"touch {main}/.git/hooks/pre-commit",
        "commondir": f"echo >> {main}/.git/worktrees/run/commondir",
    }
    spec = {"files": {"writable": [".", str(main / ".git")]}}

    assert await through(tmp_path, probes, spec) == {"commit"}


async def test_a_run_says_why_its_own_git_config_is_read_only(tmp_path):
    server = {"command": sys.executable, "args": ["-c", "pass"]}

    run = await run_scripts(tmp_path, ["true"], {"mcp_servers": {"notes": server}}, private=True)

    assert "code runs outside the sandbox: the MCP server notes" in run.built.warnings[0]


async def test_a_planted_hook_filter_and_fsmonitor_run_only_in_the_box(tmp_path):
    workspace, mark = workspace_in(tmp_path), tmp_path / "ran-outside"
    commit(workspace, {"a.txt": "a", ".env": "A=1"})
    note = f"#!/bin/sh\ntouch {mark}; echo $0 >> {workspace}/ran\n"
    write_files(workspace, {"note": note, ".gitattributes": "* filter=note"})
    (workspace / "note").chmod(0o755)
    plant = (
        "cp note .git/hooks/post-index-change; cp note .git/hooks/reference-transaction; "
        "git config core.fsmonitor $PWD/note; git config filter.note.clean $PWD/note; "
        "touch a.txt; git status"
    )
    steps = [
        call("Bash", command=plant),
        call("Read", file_path="{workspace}/a.txt"),
        call("Edit", file_path="{workspace}/a.txt", old_string="a", new_string="b"),
        call("Grep", pattern="b"),
        call("Glob", pattern="*"),
        call("Bash", command="git commit -qam Change; git log --oneline"),
    ]
    spec = {"tools": ["Bash", "Read", "Edit", "Grep", "Glob"], "files": {"denied": [".env"]}}

    for _ in range(2):
        await run_script(tmp_path, spec, steps, private=True)

    assert "post-index-change" in (workspace / "ran").read_text()
    assert not mark.exists()
    git(workspace, "status")
    assert mark.exists()


def opened_to_everyone(paths):
    """Bubblewrap's arguments for a view in which any user can reach `paths`."""
    closed = {
        one for path in paths for one in (path, *path.parents) if not one.stat().st_mode & 0o001
    }
    arguments = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    for path in paths:
        for one in path.iterdir() if path in closed else [path]:
            arguments += ["--perms", "755", "--dir", one.parent, "--ro-bind", one, one]
    return arguments


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_the_same_holds_for_an_unprivileged_user():
    here = Path(__file__).parent
    needed = [here.parents[2], Path(sys.base_prefix).resolve()]
    view = ["bwrap", "--dev-bind", "/", "/", *opened_to_everyone(needed), "--cap-add", "ALL"]
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=-all"]
    as_nobody = [*view, *user] if os.getuid() == 0 else []
    tests = [here / f"test_box_{name}.py" for name in ("boundary", "closed_files", "caps")]
    rows = "out_of_reach or alone or no_hold or programs_obey or planted or replaced or its_cause"
    chosen = ["-k", rows, "-q", "-p", "no:cacheprovider", "--tb=short"]
    env = {"PATH": os.defpath, "HOME": "/nonexistent", "HOOKBOARD_NO_SKIPS": "1"}

    done = subprocess.run(
        [*as_nobody, sys.executable, "-m", "pytest", *chosen, *tests],
        cwd=needed[0],
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
