"""What commands destroy, topic by topic, beside harmless look-alikes. None is ever run."""

from pathlib import Path

import pytest

from hooks_registry.calls import Call
from tests.support.agent import write_files
from tests.support.chain import hook

LINES = Path(__file__).with_name("topic_cases.txt").read_text().splitlines()
CASES = [line.split(" ", 1) for line in LINES if line and not line.startswith("#")]
PROJECT = """
.git/HEAD scripts/build.sh src/app.py vendor/lib/.git/HEAD vendor/lib/a.c node_modules/x/.git/HEAD
build/_deps/x/.git/HEAD ../other-project/notes
"""


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    write_files(home / "project", dict.fromkeys(PROJECT.split(), ""))
    link = hook("dangerous_commands", home / "project")

    def judge(line):
        given = {"command": line.replace("⏎", "\n")}
        return link.judge(Call("Bash", given, str(home / "project"), home=str(home)))

    return judge


def test_what_destroys_is_held(judged):
    lines = [line for want, line in CASES if want == "held"]
    assert lines
    answers = {line: judged(line) for line in lines}
    assert [line for line, one in answers.items() if one.verdict not in ("ask", "deny")] == []


def test_its_look_alikes_run(judged):
    answers = {line: judged(line).reason for want, line in CASES if want == "runs"}
    assert answers
    assert {line: reason for line, reason in answers.items() if reason} == {}


@pytest.mark.parametrize(
    ("line", "verdict", "says"),
    [
        ("gh auth token", "ask", "prints a stored credential"),
        ("rm -r vendor", "ask", "deletes a git checkout"),
        ("echo x > .git/HEAD", "deny", "overwrites the repository's own files"),
        ("mv src/app.py scripts && rm -r scripts", "ask", "has moved files into"),
    ],
)
def test_the_reason_names_the_loss(judged, line, verdict, says):
    assert judged(line).verdict == verdict
    assert says in judged(line).reason


def test_a_temporary_worktree_shares_its_branches_with_the_real_repository(tmp_path):
    write_files(
        tmp_path, {"a/project/.git/HEAD": "", "tree/.git": "gitdir: x", "own/.git/HEAD": ""}
    )
    workspace = tmp_path / "a/project"

    def verdict(folder, action):
        call = Call("Bash", {"command": f"git -C {tmp_path / folder} {action}"}, str(workspace))
        return hook("dangerous_commands", workspace).judge(call).verdict

    assert verdict("tree", "reset --hard") is None
    assert verdict("tree", "branch -D topic") == "deny"
    assert verdict("own", "branch -D topic") is None
    assert verdict("own", "push --force") == "deny"
