import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from claude_agent_sdk import ClaudeSDKClient

from sessions.isolation import end_agent, tidy
from sessions.isolation.folders import Folders
from tests.support.agent import bash, scripted_session
from tests.support.stack import wait_for

SANDBOX = [pytest.param(True, marks=pytest.mark.sandbox), False]
# A daemon that ignores SIGTERM and has dropped its environment, and a command in the foreground.
DAEMON = "(setsid env -i sh -c 'trap \"\" TERM; exec sleep 61' >/dev/null 2>&1 &); sleep 62"
WORKER = """
import asyncio, pathlib, sys
from tests.support.agent import bash, run_script
spec = {"tools": ["Bash"], "sandbox": {"enabled": sys.argv[2] == "True"}}
asyncio.run(run_script(pathlib.Path(sys.argv[1]), spec, [bash(sys.argv[3])]))
"""


def once_both_sleep(pid, others=()):
    """Every process under `pid`, once the script's two sleeps are among them."""

    def look():
        with contextlib.suppress(psutil.Error):
            found = [child for child in psutil.Process(pid).children(True) if child not in others]
            return found if [child.name() for child in found].count("sleep") == 2 else None

    return wait_for(look, "both sleeps")


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@contextlib.contextmanager
def busy_worker(folder, sandbox):
    command = [sys.executable, "-c", WORKER, folder, str(sandbox), DAEMON]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], process_group=0) as worker:
        try:
            yield worker, once_both_sleep(worker.pid)
        finally:
            worker.kill()


@pytest.mark.parametrize("sandbox", SANDBOX)
async def test_ending_the_agent_ends_all_it_started(tmp_path, sandbox):
    spec = {"tools": ["Bash"], "sandbox": {"enabled": sandbox}}
    others = psutil.Process().children(recursive=True)
    with scripted_session(tmp_path, spec, [bash(DAEMON)]) as session:
        async with ClaudeSDKClient(session.built.options) as client:
            await client.query("Go.")
            started = await asyncio.to_thread(once_both_sleep, os.getpid(), others)

            await asyncio.to_thread(end_agent, session.run_dir)

            assert not alive(started)
    assert not Folders(session.run_dir).temp.exists()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_worker_takes_all_the_agent_started_with_it(tmp_path, kill):
    with busy_worker(tmp_path, sandbox=False) as (worker, started):
        kill(worker.pid, signal.SIGKILL)

        wait_for(lambda: not alive(started), "all that the agent started to end")


@pytest.mark.sandbox
def test_tidying_after_a_crash_leaves_the_workspace_as_it_was(tmp_path):
    workspace, run_dir = tmp_path / "data/workspaces/run", tmp_path / "data/attempts/attempt"
    subprocess.run(["git", "init", "-q", workspace], check=True)
    (workspace / ".zshrc").touch(0o444)
    before = set(workspace.rglob("*"))
    with busy_worker(tmp_path, sandbox=True) as (worker, started):
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for process in (psutil.Process(worker.pid), *started):
                with contextlib.suppress(psutil.Error):
                    act(process)
    assert (workspace / ".bashrc").exists()

    end_agent(run_dir)
    tidy(run_dir)

    assert set(workspace.rglob("*")) == before
    assert not Folders(run_dir).temp.exists()


def test_ending_and_tidying_a_session_that_never_ran_touches_nothing(tmp_path):
    with subprocess.Popen(["sleep", "30"]) as bystander:
        end_agent(tmp_path / "none")
        tidy(tmp_path / "none")

        assert bystander.poll() is None
        bystander.kill()
    assert not list(tmp_path.iterdir())
