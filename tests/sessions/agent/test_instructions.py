"""CLAUDE.md and skills, on the real CLI."""

import json
import re
from pathlib import Path

import pytest

from hooks_registry.errors import HookboardError
from tests.support.agent import bash, call, run_script, scripted_session, workspace_in, write_files
from tests.support.stack import wait_for

SKILL = """\
---
name: other
description: Writes notes: short ones
context: fork
agent: general-purpose
model: another-model
allowed-tools: Bash, WebFetch
hooks:
  PreToolUse:
    - hooks: [{type: command, command: touch WORKSPACE/hook-ran}]
---
Begin with the word Ahoy. !`touch WORKSPACE/inline-ran`
See @WORKSPACE/unlisted.txt and $ARGUMENTS
"""


async def test_claude_md_and_a_skill_reach_the_model_as_text_and_nothing_more(tmp_path):
    workspace = workspace_in(tmp_path)
    files = {
        "CLAUDE.md": "\ufeffIndent with tabs. @unlisted.txt",
        "unlisted.txt": "never-shown",
        "argued.txt": "never-argued",
        ".claude/skills/notes/SKILL.md": SKILL.replace("WORKSPACE", str(workspace)),
        ".claude/skills/notes/form.md": "The form of a note.",
        ".claude/skills/unlisted/SKILL.md": "---\ndescription: Not listed\n---\nNo.",
        "ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nnever-shipped",
    }
    write_files(workspace, files)
    copy = tmp_path / "data/attempts/attempt/given/plugin/skills/notes"
    skills = [".claude/skills/notes/", "ship"]
    spec = {"claude_md": True, "skills": skills, "files": {"readable": ["src"]}}
    steps = [
        call("Skill", skill="hookboard:notes", args=f"@{workspace}/argued.txt"),
        call("Read", file_path=str(copy / "form.md")),
        call("Skill", skill="simplify"),
        call("Skill", skill="hookboard:ship"),
    ]
    run = await run_script(tmp_path, spec, steps)

    sent = json.dumps(run.model.requests)
    assert "Indent with tabs." in json.dumps(run.model.requests[0]["system"])
    assert "Writes notes: short ones" in sent
    assert "Begin with the word Ahoy." in run.told
    assert "The form of a note." in run.results[1]
    for withheld in ("never-shown", "never-argued", "never-shipped", "Not listed", "another-model"):
        assert withheld not in sent
    assert not list(workspace.glob("*-ran"))
    assert len(run.model.requests) == len(steps) + 1
    lines = map(json.loads, run.built.transcript_path.read_text().splitlines())
    judged = [(line["tool"], line["verdict"]) for line in lines if line["event"] == "pre_tool_use"]
    assert judged[:2] == [("Skill", "allow"), ("Read", "allow")]
    assert ("Skill", "allow") not in judged[2:]
    assert "Launching" not in run.results[2]


@pytest.mark.parametrize(
    ("target", "passed_on"),
    [
        ("docs/AGENTS.md", True),
        ("../outside.md", False),
        ("docs/private.md", False),
        ("docs/.env", False),
        ("unlisted.md", False),
    ],
)
def test_a_link_passes_on_only_what_the_agent_may_read(tmp_path, target, passed_on):
    workspace = workspace_in(tmp_path)
    write_files(workspace, {target: "linked-text", "notes/SKILL.md": "Take notes."})
    for link in ("CLAUDE.md", "notes/more.md"):
        (workspace / link).symlink_to(workspace / target)
    files = {"readable": ["docs"], "denied": ["docs/private.md"]}
    spec = {"claude_md": True, "skills": ["notes"], "files": files, "hooks": ["paths"]}
    hooks = [{"name": "paths", "kind": "protected_paths"}]
    with scripted_session(tmp_path, spec, [], definitions=hooks) as session:
        assert ("linked-text" in session.instructions) == passed_on
        assert ("was not passed on" not in "".join(session.built.warnings)) == passed_on
        assert (session.run_dir / "given/plugin/skills/notes/more.md").exists() == passed_on


def test_a_skill_behind_an_outward_link_is_refused(tmp_path):
    write_files(tmp_path, {"outside/SKILL.md": "No."})
    (workspace_in(tmp_path) / "notes").symlink_to(tmp_path / "outside")
    refused = pytest.raises(HookboardError, match="outward link")
    with refused, scripted_session(tmp_path, {"skills": ["notes"]}, []):
        pass


@pytest.mark.sandbox
def test_a_run_with_skills_runs_their_scripts_and_still_hears_a_message_in_mid_turn(stack):
    skill = stack.root / "skills" / "wait"
    script = "touch began; until [ -e go ]; do sleep .1; done; echo waited"
    write_files(skill, {"SKILL.md": "Run wait.sh.", "wait.sh": script})
    steps = [
        call("Skill", skill="hookboard:wait"),
        bash('sh "$(dirname "$GIT_CONFIG_SYSTEM")/plugin/skills/wait/wait.sh"'),
        bash("true"),
    ]
    run = stack.launch(steps, {"tools": ["Bash"], "skills": [str(skill)]})
    wait_for((run.workspace / "began").exists, "the script")
    upload = {"name": "sign.txt", "content": ""}
    run.post("messages", text="Also sign it.", attachments=[upload])
    wait_for(lambda: run.events("phase"), "the delivery")
    (run.workspace / "go").touch()
    run.wait("succeeded")
    assert run.results()[1].startswith("waited")
    heard = [request for request in stack.model.requests if "Also sign it." in json.dumps(request)]
    assert len(heard) == 2  # Before the last call, and after it.


@pytest.mark.slow
def test_a_follow_up_is_told_where_a_loaded_skills_files_now_are(stack):
    steps = [call("Skill", skill="hookboard:a"), {"say": "Loaded."}, bash("ls")]
    spec = {
        "skills": ["a"],
        "tools": ["Bash"],
        "mode": "interactive",
        "sandbox": {"enabled": False},
    }
    run = stack.launch(steps, spec, files={"a/SKILL.md": "See ref.md", "a/ref.md": "A reference."})
    run.answer("approve")
    run.wait("succeeded")
    run.post("messages", text="Go on.")
    run.questions()
    folder = re.findall(r"this skill: (\S+)", run.told())[-1]
    assert Path(folder, "ref.md").read_text() == "A reference."
    run.post("cancel")
    run.wait("cancelled")
