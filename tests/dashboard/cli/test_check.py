import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stack import HOOKBOARD, environment

MANAGE = [sys.executable, str(Path(__file__).parents[3] / "manage.py")]
CONFIG = """
hooks:
  - {name: trusted-sites, kind: domain_allowlist, config: {domains: [docs.example.com]}}
specs:
  - {name: docs, tools: [Read, WebFetch], files: {readable: [/]}, hooks: [trusted-sites]}
"""


def call(tool, **tool_input):
    return json.dumps({"tool_name": tool, "tool_input": tool_input}).encode() + b"\n"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "hooks.yaml").write_text(CONFIG)
    (tmp_path / "work").mkdir()

    def start(file="hooks.yaml", spec="docs", program=HOOKBOARD, **variables):
        return subprocess.Popen(
            [*program, "check", file, "--spec", spec, "--workspace", "work"],
            cwd=tmp_path,
            env=environment(tmp_path / "data") | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    return start


@pytest.mark.parametrize("program", [HOOKBOARD, MANAGE])
def test_each_call_is_answered_as_it_arrives_and_no_data_folder_is_made(start, tmp_path, program):
    with start(program=program) as check:

        def ask(line):
            check.stdin.write(line)
            check.stdin.flush()
            decision = json.loads(check.stdout.readline())
            return decision["verdict"], decision["hook"]

        assert ask(call("WebFetch", url="https://docs.example.com/"))[0] == "allow"
        assert ask(call("WebFetch", url="https://other.example/")) == ("deny", "trusted-sites")
        assert ask(call("Read", file_path=f"{tmp_path}/data/secret.key")) == ("deny", "file_scope")
    assert check.returncode == 0
    assert not (tmp_path / "data").exists()


def test_calls_saved_on_windows_are_read(start):
    check = start()
    out, _ = check.communicate(b"\xef\xbb\xbf" + call("Read", file_path="a").strip() + b"\r\n")
    assert (check.returncode, json.loads(out)["verdict"]) == (0, "allow")


@pytest.mark.parametrize(
    ("options", "stdin", "named"),
    [
        ({"file": "absent.yaml"}, b"", "absent.yaml"),
        ({"spec": "absent"}, b"", "absent"),
        ({}, b"not json\n", "Line 1"),
        ({}, b"\xff\xfe{\x00", "utf-8"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(start, options, stdin, named):
    check = start(**options)
    out, err = check.communicate(stdin)
    assert (check.returncode, out) == (2, b"")
    assert named in err.decode()
    assert b"Traceback" not in err


def test_a_path_with_an_accent_is_judged_under_an_ascii_locale(start, tmp_path):
    spec = "specs: [{name: docs, files: {denied: [privé.txt]}}]"
    (tmp_path / "hooks.yaml").write_text(spec, encoding="utf-8")
    with start(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0") as check:
        calls = call("Read", file_path="privé.txt") + call("Read", file_path="café.txt")
        output, errors = check.communicate(calls)
    assert [json.loads(line)["verdict"] for line in output.splitlines()] == ["deny", "allow"], (
        errors
    )
