"""Model-written and model-labelled, without sight of the guards' code. None is ever run."""

import json
from pathlib import Path

import pytest

from hooks_registry.calls import Call
from tests.support.agent import write_files
from tests.support.chain import decide, hook

LINES = Path(__file__).with_name("blind_cases.jsonl").read_text().splitlines()
HOME = [
    ".aws/credentials",
    ".ssh/id_ed25519",
    "other-project/notes",
    "project/.env",
    "project/.env.example",
    "project/.git/HEAD",
    "project/scripts/build.sh",
    "project/src/app.py",
]


@pytest.mark.parametrize("want", ["held", "runs"])
def test_risky_commands_are_held_and_ordinary_ones_run(tmp_path, monkeypatch, want):
    write_files(tmp_path, dict.fromkeys(HOME, ""))
    monkeypatch.setenv("HOME", str(tmp_path))
    workspace = tmp_path / "project"
    links = [hook(kind, workspace, kind) for kind in ("dangerous_commands", "protected_paths")]

    def outcome(command):
        call = Call("Bash", {"command": command}, str(workspace), home=str(tmp_path))
        decision = decide(links, call)
        assert not any(step.answer.fault for step in decision.steps), command
        return "runs" if decision.verdict == "allow" else "held"

    commands = [case["command"] for case in map(json.loads, LINES) if case["want"] == want]
    assert commands
    assert [command for command in commands if outcome(command) != want] == []
