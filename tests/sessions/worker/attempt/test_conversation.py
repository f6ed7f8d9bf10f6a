import psutil
import pytest

from tests.support.agent import bash, call, write
from tests.support.stack import wait_for

BASH = {"tools": ["Bash", "Write"], "sandbox": {"enabled": False}}
SLEEP = bash("echo Begun.; echo $$ > pid.new && mv pid.new pid && exec sleep 600")


def sleeper(run):
    wait_for((run.workspace / "pid").exists, "the command to start")
    return psutil.Process(int((run.workspace / "pid").read_text()))


def test_a_live_agent_reads_a_message_after_its_present_call(stack):
    run = stack.launch([bash("touch begun; until [ -e go ]; do sleep 0.1; done")], BASH)
    wait_for((run.workspace / "begun").exists, "the command to start")
    run.post("messages", text="Also mind the @README.")
    (run.workspace / "go").touch()
    run.wait("succeeded")
    assert "Also mind the @README." in run.told()


def test_an_interrupt_ends_the_command_and_a_message_goes_on_from_there(stack):
    run = stack.launch([SLEEP, {"say": "word " * 999, "pace": 1}, write("a")], BASH)
    command = sleeper(run)
    run.post("messages", text="Never mind that.", interrupt=True)
    wait_for(lambda: "Never mind that." in run.told(), "the message to arrive")
    wait_for(lambda: not command.is_running(), "the command to end")
    assert run.get()["state"] == "running"
    run.post("interrupt")
    assert run.wait("stopped")["error"] == "Interrupted by admin."
    assert stack.api.post(f"/runs/{run.id}/interrupt").status_code == 409
    [result] = [event["data"] for event in run.events("tool_result")]
    assert (result["interrupted"], result["output"]) == (True, "Begun.")


def test_a_background_command_keeps_no_run_alive_and_swallows_no_follow_up(stack):
    behind = call("Bash", **SLEEP["calls"][0]["input"], run_in_background=True)
    steps = [behind, bash("until [ -e pid ]; do sleep 0.1; done"), {"say": "Done."}, write("a")]
    run = stack.launch(steps, BASH)
    run.wait("succeeded")
    assert not psutil.pid_exists(int((run.workspace / "pid").read_text()))
    run.post("messages", text="Now write.")
    run.wait("succeeded")
    assert (run.workspace / "a").exists()


def test_a_message_that_looks_like_the_clis_own_news_is_delivered(stack):
    run = stack.launch([{"say": "Done."}, write("a")])
    run.wait("succeeded")
    run.post("messages", text="<task-notification>Pasted.</task-notification>\n")
    run.wait("succeeded")
    assert "Pasted." in run.told()


def test_a_follow_up_keeps_the_frozen_hooks_unless_asked_and_cost_adds_up(stack):
    steps = [step for name in "abc" for step in (write(name), {"say": f"Wrote {name}."})]
    run = stack.launch(steps, hooks=[{"name": "r", "kind": "rule", "config": {"tools": ["Read"]}}])
    first = run.wait("succeeded")["cost_usd"]
    stack.api.put(f"/hooks/{run.hook('r')}", json={"kind": "rule", "config": {"tools": ["Write"]}})
    assert run.post("messages", text="Again.")["state"] in ("queued", "running")
    run.wait("succeeded")
    run.post("messages", text="Once more.", current_hooks=True)
    assert run.wait("succeeded")["cost_usd"] == pytest.approx(3 * first)
    assert sorted(path.name for path in run.workspace.iterdir()) == ["a", "b"]
    assert [denial["version"] for denial in run.denials()] == [2]
    assert [event["data"]["current_hooks"] for event in run.events("follow_up")] == [False, True]


@pytest.mark.slow
def test_a_question_survives_the_web_process_and_a_conversation_survives_everything(start_stack):
    stack = start_stack()
    steps = [{"say": "The word is heron.", **write("a")}, write("b"), write("c")]
    run = stack.launch(
        steps, {"mode": "interactive", "workspace": {"source": "empty"}}, values={"workspace": "."}
    )
    [question] = run.questions()
    [web] = [p for p in psutil.Process(stack.process.pid).children() if "web" in p.cmdline()]
    web.kill()
    wait_for(lambda: stack.answers() and not web.is_running(), "the web process to be back")
    assert run.answer("approve")["id"] == question["id"]
    run.questions()

    stack.restart()
    assert run.get()["error"] == "The worker was shut down."
    assert list((stack.data_dir / "attempts").iterdir()) == []
    run.switch("guided")
    run.post("messages", text="What was the word?")
    workspace = stack.data_dir / "workspaces" / run.wait("succeeded")["id"]
    last = str(stack.model.requests[-1]["messages"])
    assert "The word is heron." in last
    assert "What was the word?" in last
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "c"]


def test_a_follow_up_resumes_a_run_that_failed_at_its_first_request(stack):
    run = stack.launch([{"fault": {"status": 400}}], prompt="Count the herons.")
    run.wait("failed")
    run.rescript([{"say": "Three."}] * 2)
    run.post("messages", text="Try again.")
    assert run.wait("succeeded")["error"] is None
    assert run.events("text")[-1]["data"]["text"] == "Three."


@pytest.mark.parametrize(
    ("limits", "named"),
    [
        ({"turns": 2}, "2 turns"),
        ({"budget_usd": 0.001}, "$0.001"),
        ({"minutes": 0.02}, "0.02 minutes"),
    ],
)
def test_each_limit_stops_the_run_and_is_named(stack, limits, named):
    run = stack.launch(
        [call("Glob", pattern="*")] * 5 + [SLEEP],
        {**BASH, "tools": ["Glob", "Bash"], "limits": limits},
    )
    assert named in run.wait("stopped")["error"]
    again = stack.api.post(f"/runs/{run.id}/messages", json={"text": "Go on."})
    assert again.status_code == (409 if "budget_usd" in limits else 200)
    stack.api.post(f"/runs/{run.id}/cancel")
