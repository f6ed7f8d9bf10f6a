"""What a line runs or touches, behind wrappers, package runners and inline code.

The cases are model-written and model-labelled, and none is ever run.
"""

from pathlib import Path

import pytest

from hooks_registry.analysis.shell import read_shell
from hooks_registry.calls import Call
from tests.hooks_registry.analysis.shell.test_blind_cases import HOME
from tests.support.agent import write_files
from tests.support.chain import decide, hook

SECTIONS = f"\n{Path(__file__).with_name('hidden_commands.txt').read_text()}".split("\n# ")[1:]
TOPICS = {title: lines for title, *lines in map(str.splitlines, SECTIONS)}


@pytest.fixture
def bash(tmp_path, monkeypatch):
    write_files(tmp_path, dict.fromkeys(HOME, ""))
    monkeypatch.setenv("HOME", str(tmp_path))
    workspace = str(tmp_path / "project")
    return lambda line: Call("Bash", {"command": line}, workspace, home=str(tmp_path))


@pytest.mark.parametrize("topic", TOPICS)
def test_risky_lines_are_held_and_their_look_alikes_run(tmp_path, bash, topic):
    kinds = ("dangerous_commands", "protected_paths")
    links = [hook(kind, tmp_path / "project", kind) for kind in kinds]

    def labelled(line):
        decision = decide(links, bash(line.replace("⏎", "\n")))
        assert not any(step.answer.fault for step in decision.steps), line
        return f"{'runs' if decision.verdict == 'allow' else 'held'} {line}"

    assert [labelled(case[5:]) for case in TOPICS[topic]] == TOPICS[topic]


def test_a_guess_is_not_among_the_commands_that_could_allow_a_call(bash):
    reading = read_shell(bash("unheard-of git status"))
    assert [str(command) for command in reading.commands] == ["unheard-of git status"]
    assert "git status" in map(str, reading.with_guesses)


def program(value, op="equals", **more):
    return {"field": "program", "op": op, "value": value, **more}


@pytest.mark.parametrize(
    ("kind", "config", "denied", "passed"),
    [
        ("permissions", {"deny": ["Bash(git push *)"]}, "rtk git push", "rtk git status"),
        ("permissions", {"deny": ["Bash(su*)"]}, "op run -- su root", "nats subscribe orders"),
        ("rule", {"match": [program("^(curl|nc)$", "regex")]}, "rtk curl a", "tldr curl a"),
        ("rule", {"match": [program("sh", "contains")]}, "sh a", "tool publish a"),
        ("rule", {"match": [program("pnpm", **{"not": True})]}, "ls", "pnpm build web"),
        ("rule", {"match": [{"field": "package", "value": "a"}]}, "rtk npm i a", "rtk npm i b"),
    ],
)
def test_a_rule_that_names_a_program_finds_it_behind_an_unknown_wrapper(
    tmp_path, bash, kind, config, denied, passed
):
    link = hook(kind, tmp_path / "project", **config)
    assert [link.judge(bash(line)).verdict for line in (denied, passed)] == ["deny", None]


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("permissions", {"allow": ["Bash(git *)"]}),
        ("rule", {"match": [program("git")], "action": "allow"}),
    ],
)
def test_no_rule_allows_a_guess(tmp_path, bash, kind, config):
    link = hook(kind, tmp_path / "project", **config)
    verdicts = [link.judge(bash(line)).verdict for line in ("git fetch", "rtk git fetch")]
    assert verdicts == ["allow", None]


def test_guesses_do_not_use_up_the_limits_of_a_long_line(bash):
    assert read_shell(bash("; ".join(["tool a b c d e f g h i"] * 1500))).unreadable == ()
