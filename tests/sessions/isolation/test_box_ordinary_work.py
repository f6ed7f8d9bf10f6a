"""What lasts from one call to the next in a box, and what it reaches."""

import sys

import pytest

from tests.support.agent import bash, call, run_script, workspace_in, write, write_files
from tests.support.boxes import commit, run_scripts, web_server

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(sys.platform != "linux", reason="No box.")]

FILE_TOOLS = {"tools": ["Bash", "Read", "Write"]}


async def test_bash_and_the_file_tools_share_a_tmp_that_only_this_run_has(tmp_path):
    name = f"/tmp/{tmp_path.name}"
    steps = [
        bash(f"mkdir {name}; echo from-bash > {name}/a"),
        call("Read", file_path=f"{name}/a"),
        call("Write", file_path=f"{name}/.npmrc", content="from-write"),
        bash(f"cat {name}/.npmrc"),
    ]

    run = await run_script(tmp_path, FILE_TOOLS, steps)
    other = await run_script(tmp_path / "other", FILE_TOOLS, steps[-1:])

    assert "from-bash" in run.results[1]
    assert run.results[3] == "from-write"
    assert "No such file" in other.results[0]


async def test_a_server_started_in_one_call_answers_the_next(tmp_path):
    write_files(workspace_in(tmp_path), {"a": "served"})
    scripts = [
        "python3 -m http.server 8000 &>/dev/null &\nsocat UNIX-LISTEN:/tmp/s EXEC:'cat a' &",
        "curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8000/a",
        "socat -u UNIX-CONNECT:/tmp/s,retry=100,interval=0.1 -",
        "python3 -c 'import multiprocessing as m; print(m.Manager().list([1]), m.Lock())'",
    ]

    run = await run_scripts(tmp_path, scripts)

    assert run.results[1:] == ["served", "served", "[1] <Lock(owner=None)>"]


async def test_a_listed_port_of_the_machine_answers_on_the_boxs_loopback(tmp_path):
    with web_server() as (listed, asked), web_server() as (other, not_asked):
        scripts = [
            f"curl -sS http://127.0.0.1:{listed}/curl",
            f"python3 -c 'import urllib.request as r; r.urlopen(\"http://localhost:{listed}/py\")'",
            f"curl -sS http://127.0.0.1:{other}/",
            f"curl -sS --noproxy '' http://127.0.0.1:{other}/",
        ]
        run = await run_scripts(
            tmp_path, scripts, {"sandbox": {"domains": [f"127.0.0.1:{listed}"]}}
        )

    assert (asked, not_asked) == (["/curl", "/py"], [])
    assert f"deny network-outbound 127.0.0.1:{other}" in run.results[3]


async def test_ssh_has_a_tunnel_through_the_proxy(tmp_path):
    with web_server() as (port, asked):
        script = f"printf 'GET /a HTTP/1.0\\r\\n\\r\\n' | /.hookboard/bin/tunnel 127.0.0.1 {port}"
        run = await run_scripts(tmp_path, [script], {"sandbox": {"domains": ["127.0.0.1"]}})

    assert (asked, run.results[0][:12]) == (["/a"], "HTTP/1.0 204")


async def test_a_file_opened_by_name_stays_current_after_a_file_tool_replaces_it(tmp_path):
    write_files(workspace_in(tmp_path), {"notes.md": "old"})
    steps = [
        call("Read", file_path="{workspace}/notes.md"),
        write("notes.md", "new\n"),
        write("later.md", "later\n"),
        bash("echo more | tee -a notes.md later.md > /dev/null; cat notes.md later.md"),
    ]
    spec = {**FILE_TOOLS, "files": {"writable": ["notes.md", "later.md"]}}

    run = await run_script(tmp_path, spec, steps)

    assert run.results[3].split() == ["new", "more", "later", "more"]


async def test_the_agent_reads_what_its_bash_reads_and_has_ripgrep(tmp_path):
    steps = [call("Read", file_path="/etc/passwd"), bash("echo found > a; rg found")]

    run = await run_script(tmp_path, FILE_TOOLS, steps)

    assert "root:" in run.results[0]
    assert run.results[1] == "a:found"


async def test_writing_to_dev_stderr_loses_no_output(tmp_path):
    script = "echo one; echo two > /dev/stderr; echo three | tee /dev/stdout; seq 4000 | tail -1"

    assert (await run_scripts(tmp_path, [script])).results == ["one\ntwo\nthree\nthree\n4000"]


async def test_a_later_attempt_has_the_saved_outputs_but_not_the_conversation(tmp_path):
    config = {"kept": (kept := tmp_path / "kept"), "workspace": workspace_in(tmp_path)}
    await run_script(tmp_path / "first", FILE_TOOLS, [bash("seq 100000")], **config)
    [saved] = [path for path in (kept / "cli").rglob("*") if path.is_file()]
    steps = [bash(f"tail -1 {saved}"), call("Read", file_path=str(saved), offset=9, limit=1)]

    run = await run_script(tmp_path / "second", FILE_TOOLS, steps, **config)

    assert [result.split() for result in run.results] == [["100000"], ["9", "9"]]


async def test_git_sees_a_file_that_has_taken_a_placeholders_place(tmp_path):
    commit(workspace := workspace_in(tmp_path), {"a": "a"})
    between = {1: lambda: write_files(workspace, {".mcp.json": "{}"})}

    run = await run_scripts(tmp_path, ["git status -sb"] * 2, between=between)

    assert run.results == ["## main", "## main\n?? .mcp.json"]
    assert (workspace / ".mcp.json").read_text() == "{}"
