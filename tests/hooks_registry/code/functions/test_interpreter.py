"""What a function hook can reach, and what becomes of its subprocesses."""

import asyncio
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from hooks_registry.code.functions.interpreter import code_problems
from tests.support.chain import call
from tests.support.functions import function, function_link, printed, said
from tests.support.stack import wait_for


def interpreters():
    return [child for child in psutil.Process().children() if child.name() == "monty"]


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path).read()",
        "open(path, 'w').write('changed')",
        "pathlib.Path(path).read_text()",
        "pathlib.Path(path).unlink()",
        "pathlib.Path(path).exists()",
        "os.listdir(input_data['cwd'])",
        "exec('import private')",
        "os.environ['HOOK_TEST_VALUE']",
        "os.getenv('HOOK_TEST_VALUE')",
        "os.system('true')",
        "shlex.split.__globals__",
        "shlex.sys",
        "asyncio.open_connection",
    ],
)
async def test_it_reaches_no_file_or_variable(attempt, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_TEST_VALUE", "private text")
    (file := tmp_path / "private.py").write_text("print('private text')")
    body = "import asyncio, os, pathlib, shlex\npath = input_data['tool_input']['path']\n"
    answer = await said(f"{body}print({attempt})\nreturn {{}}", call(cwd=tmp_path, path=str(file)))
    assert (answer.verdict, answer.log) == ("deny", "")
    assert "on line 4" in answer.reason
    assert file.read_text() == "print('private text')"


@pytest.mark.parametrize(
    "module", ["socket", "urllib.request", "http.client", "httpx", "subprocess", "hooks_registry"]
)
async def test_it_has_no_module_for_the_network_or_for_programs(module):
    [problem] = code_problems(function(f"x = 1\nimport {module}"))
    assert problem.line == 3
    assert "No module named" in problem.message
    assert "ModuleNotFoundError" in (await said(f"exec('import {module}')")).reason


async def test_nothing_that_one_call_changes_reaches_the_next():
    await printed("import logging\nlogging._NAMES[20] = 'changed'\nglobal left\nleft = 1")
    assert await printed("import logging\nlogging.info('a')") == "INFO: a\n"
    assert "NameError" in (await said("return left")).reason


async def test_a_crash_denies_its_own_call_and_no_later_one():
    await asyncio.gather(*(printed("pass") for _ in range(4)))  # So that some are idle.
    looping = asyncio.ensure_future(function_link("while True: pass").consult(call()))
    while not looping.done():
        for process in interpreters():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        await asyncio.wait([looping], timeout=0.05)
    assert "crashed its interpreter" in looping.result().reason
    assert [await printed("print(1)") for _ in range(4)] == ["1\n"] * 4


@pytest.mark.parametrize("ending", ["pass", "os._exit(1)"])
def test_no_interpreter_outlives_its_process(ending):
    program = f"""
import os, psutil
from hooks_registry.code.functions.interpreter import code_problems
code_problems("def hook(a, b, c): pass")
print(*(child.pid for child in psutil.Process().children()), flush=True)
{ending}
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    pids = list(map(int, done.stdout.split()))
    assert (done.stderr, len(pids)) == (b"", 1)

    def ended(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(ended, pids)), "the interpreters to end")
