"""`hookboard claude` in a real terminal."""

import json
import re
import shutil

import pytest

from tests.support.stack import accepted, wait_for
from tests.support.terminal import Laptop, bash, call, rule, verdicts

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("tmux"), reason="No tmux.")]


@pytest.fixture
def make_laptop(stack, tmp_path):
    made = []

    def make(hooks, **spec):
        made.append(Laptop(tmp_path, stack, hooks, **spec))
        return made[0]

    yield make
    made[0].tmux("kill-server")


def test_a_person_answers_at_their_own_prompt_suspends_clears_and_closes(make_laptop):
    consented = {"name": "own", "kind": "command", "config": {"command": "true"}}
    laptop = make_laptop([rule("asked", "ask"), consented])
    steps = [bash("touch plain"), bash("touch asked-1"), bash("touch asked-2"), {"say": "Fine."}]
    laptop.open_terminal("--permission-mode", "manual")
    laptop.shows("command: 'true'", "[y/N]")
    laptop.tmux("send-keys", "y", "Enter")
    laptop.shows(f"are recorded at {laptop.stack.url}", "manual mode")

    laptop.type(laptop.prompt(steps))
    laptop.shows("touch plain", "Do you want to proceed?")
    run = laptop.run()
    assert verdicts(run) == [("Bash", "allow", None)] and not laptop.files()
    laptop.answer("touch plain", "1")
    laptop.shows("The rule on asked holds.", "touch asked-1")
    laptop.answer("touch asked-1", "1")
    laptop.answer("touch asked-2", "Escape")
    wait_for(lambda: len(run.events("tool_result")) == 3, "the rejection")
    assert laptop.files() == {"plain", "asked-1"}
    decided = [event["data"] for event in run.events("decision")][1:]
    assert [(one["verdict"], one["source"], bool(one["answered_by"])) for one in decided] == [
        ("ask", "hook", False),
        ("allow", "person", True),
        ("ask", "hook", False),
        ("deny", "person", True),
    ]

    laptop.tmux("send-keys", "C-z")
    laptop.shows("Stopped")
    laptop.tmux("send-keys", "fg", "Enter")
    laptop.shows("manual mode")
    laptop.type("Never mind.")
    laptop.shows("Fine.")
    laptop.type("/compact")
    laptop.shows("Compacted")
    laptop.type("/clear")
    assert run.wait()["state"] == "succeeded" and run.get()["cost_usd"] > 0

    laptop.type(laptop.prompt([bash("touch asked-3; sleep 60"), bash("touch asked-4")], "next"))
    laptop.answer("sleep 60", "1")
    wait_for(lambda: "asked-3" in laptop.files(), "the command")
    laptop.tmux("send-keys", "C-c")
    second = laptop.runs()[1]
    (result,) = wait_for(lambda: second.events("tool_result"), "the interrupted call")
    assert result["data"]["ran"] and result["data"]["interrupted"]
    assert [verdict for _, verdict, _ in verdicts(second)] == ["ask", "allow"]
    laptop.tmux("kill-server")
    assert second.wait()["state"] == "stopped"


def test_a_denial_is_mended_in_an_open_terminal_and_bypass_mode_skips_no_question(
    make_laptop, stack
):
    accepted(stack.api.put("/groups/release", json={"members": ["admin"]}))
    signed = rule("signed", "ask") | {"approvers": {"groups": ["release"]}}
    laptop = make_laptop([rule("no", "deny"), rule("asked", "ask"), signed])
    settings = json.dumps({"skipDangerousModePermissionPrompt": True})
    steps = [bash("touch no"), {"say": "Denied."}, bash("touch no"), {"say": "Touched."}]
    steps += [bash("touch asked"), bash("touch signed-1"), bash("touch signed-2")]
    laptop.open_terminal(
        "--settings", settings, "--dangerously-skip-permissions", laptop.prompt(steps)
    )
    run = laptop.run()
    wait_for(lambda: run.events("text"), "the turn's end")

    mended = rule("never", "deny") | {"name": run.hook("no")}
    draft = {"spec": laptop.spec, "hooks": [mended]}
    path = f"/replays/{accepted(stack.api.post('/replays', json=draft)).json()['id']}"
    wait_for(lambda: stack.api.get(path).json()["ended_at"], "the replay")
    assert stack.api.get(path).json()["newly_allowed"] == 1
    accepted(stack.api.put(f"/hooks/{mended['name']}", json=mended))
    laptop.type("Try again.")
    laptop.shows("the change holds from here on", "Touched.")
    assert laptop.files() == {"no"}

    (log,) = laptop.home.glob(".claude/projects/*/*.jsonl")
    laptop.type("/clear")
    assert run.wait()["state"] == "succeeded"
    laptop.type(f"/resume {log.stem}")
    laptop.shows("Touched.")
    laptop.type("Go on.")
    laptop.answer("touch asked", "1")
    run.questions()
    laptop.shows("(waits for approval by 1 person from release", f"{stack.url}/approvals")
    assert laptop.files() == {"no", "asked"}
    run.answer("approve")
    wait_for(lambda: "signed-1" in laptop.files(), "the approved call")

    run.questions()
    laptop.tmux("send-keys", "Escape")
    wait_for(lambda: not stack.items("/approvals", run=run.id), "the question to be withdrawn")
    laptop.type("/exit")
    laptop.shows(f"hookboard claude --spec {laptop.spec} --url {stack.url} -- --resume {log.stem}")
    assert run.wait()["error"] == "The person left before the agent had finished."
    assert laptop.files() == {"no", "asked", "signed-1"}
    assert [one for _, one, _ in verdicts(run)] == [
        "deny",
        "allow",
        "ask",
        "allow",
        "allow",
        "deny",
    ]
    assert [event["data"]["attempt"] for event in run.events("follow_up")] == [2, 3]


def test_a_plan_is_approved_as_usual_and_accepting_edits_skips_no_question(make_laptop):
    config = {"tools": ["Write"], "action": "ask", "reason": "Notes need a look."}
    config["match"] = [{"field": "file_path", "op": "glob", "value": "**/notes"}]
    laptop = make_laptop([{"kind": "rule", "config": config}], mode="plan")
    prompt = laptop.prompt([{"say": "Planning."}])
    laptop.open_terminal(prompt)
    laptop.shows("plan mode on", "Planning.")
    plan = re.search(rf"{laptop.home}/\S+?/plans/[\w-]+\.md", json.dumps(laptop.model.requests))[0]
    notes = call("Write", file_path="{workspace}/notes", content="done")
    write = call("Write", file_path=plan, content="The plan.")
    laptop.prompt([{}, write, call("ExitPlanMode"), {"say": "Planned."}, notes, {"say": "Noted."}])

    laptop.type("Present it.")
    laptop.press("Would you like to proceed?", "2")
    laptop.shows("Planned.")
    laptop.tmux("send-keys", "BTab")
    laptop.shows("accept edits on")
    laptop.type("Write the notes.")
    laptop.press("Notes need a look.", "1")
    laptop.shows("Noted.")

    assert laptop.files() == {"notes"}
    assert not laptop.run().events("hook")
