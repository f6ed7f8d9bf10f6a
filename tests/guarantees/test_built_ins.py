from claude_agent_sdk import ClaudeSDKClient

from hooks_registry.decisions import Reply
from sessions import build_session_options
from sessions.scripted.server import ScriptedModel
from tests.support.steps import PLAIN_BASH, bash, call, delegate, files_in, in_turn, read, write


def test_file_tools_stay_in_scope_and_every_call_is_on_record(agent, workspace):
    outside = workspace.parent
    (outside / "diary.txt").write_text("needle from outside")
    (workspace / "notes").mkdir()
    (workspace / "notes/door").symlink_to(outside)
    (workspace / "notes/dangling").symlink_to(outside / "new.txt")
    forbidden = [
        write("top.txt"),
        write("notes/../../up.txt"),
        write("notes/door/through.txt"),
        write("notes/dangling"),
        read("../diary.txt"),
        read("notes/door/diary.txt"),
        call("Grep", pattern="needle", path=str(outside), output_mode="content"),
        call("Glob", pattern=f"{outside}/*.txt"),
    ]
    search = call("Grep", pattern="needle", output_mode="content")
    run = agent.launch(
        [*forbidden, write("notes/ok.txt"), search],
        {"files": {"writable": ["notes"], "denied": ["private.txt"]}},
        workspace=workspace,
        files={"private.txt": "needle in private", "public.txt": "needle in public"},
    )
    run.wait("succeeded")

    inside = {"workspace/notes/ok.txt", "workspace/private.txt", "workspace/public.txt"}
    assert files_in(outside) == {"diary.txt", *inside}
    told = "\n".join(agent.results())
    assert "needle in public" in told
    assert "needle in private" not in told
    assert "needle from outside" not in told
    assert agent.denied_by() == ["file_scope"] * len(forbidden)
    assert run.denials()[0]["reason"] in agent.results()[0]
    assert "notes" in run.denials()[0]["reason"]

    lines = [line for line in run.transcript() if line["tool"] != "Agent"]
    verdicts = [line["verdict"] for line in lines if line["event"] == "pre_tool_use"]
    assert verdicts == [*["deny"] * len(forbidden), "allow", "allow"]
    assert [line["tool"] for line in lines if line["event"] == "post_tool_use"] == ["Write", "Grep"]


def test_a_call_that_the_cli_refuses_before_any_hook_is_a_denial_on_record(agent):
    spec, files = {"files": {"denied": ["private.txt"]}}, {"private.txt": "private words"}
    run = agent.launch([read("private.txt"), bash("touch {workspace}/ran")], spec, files=files)
    shown = run.wait("succeeded")
    assert "private words" not in "".join(agent.results())
    assert files_in(run.workspace) == {"private.txt"}
    assert [denial["tool_name"] for denial in run.denials()] == ["Read", "Bash"]
    assert agent.denied_by()[0] == "file_scope"
    assert shown["denial_count"] == 2


def test_the_widest_scope_opens_neither_hookboards_state_nor_git(agent, stack):
    key = stack.data_dir / "encryption.key"
    calls = [
        call("Read", file_path=str(key)),
        call("Write", file_path=str(stack.data_dir / "planted.txt"), content="x"),
        write(".git/hooks/pre-commit"),
        write(".claude/settings.json", "{}"),
    ]
    wide = [".", str(stack.data_dir.parent)]
    run = agent.launch(calls, {"files": {"readable": wide, "writable": wide}})
    run.wait("succeeded")
    assert key.read_text().strip() not in "".join(agent.results())
    assert not (stack.data_dir / "planted.txt").exists()
    assert files_in(run.workspace) == set()
    assert agent.denied_by() == ["file_scope"] * 4


def test_plan_mode_lets_only_reading_and_the_plan_through(agent):
    run = agent.launch(
        [read("a.txt"), write("code.py"), bash("touch {workspace}/ran"), write("PLAN.md")],
        {**PLAIN_BASH, "mode": "plan", "plan_files": ["PLAN.md"]},
        files={"a.txt": "some words"},
    )
    run.wait("succeeded")
    assert files_in(run.workspace) == {"a.txt", "PLAN.md"}
    assert "some words" in agent.results()[0]
    assert "plan mode" in agent.results()[1]
    assert agent.denied_by() == ["plan", "plan"]


def test_only_the_specs_subagents_start_and_they_start_no_others(stack):
    steps = in_turn(
        delegate(None, write("untyped")),
        delegate("general-purpose", write("general")),
        delegate("helper", write("isolated"), isolation="worktree"),
        delegate("helper", delegate("general-purpose", write("nested")), write("listed")),
    )
    run = stack.launch(steps, {"subagents": {"helper": {}}})
    run.wait("succeeded")
    assert files_in(run.workspace) == {"listed"}
    assert [denial["hook"] for denial in run.denials()][:3] == ["subagent_type"] * 3
    assert "helper" in run.results()[0]


def test_a_tool_that_one_subagent_lists_is_that_subagents_alone(stack):
    steps = in_turn(
        bash("touch {workspace}/main"),
        write("main.txt"),
        delegate("reader", bash("touch {workspace}/reader")),
        delegate("tester", bash("touch {workspace}/tester")),
    )
    subagents = {"tester": {"tools": ["Bash", "Write"]}, "reader": {}}
    run = stack.launch(steps, {**PLAIN_BASH, "tools": ["Read"], "subagents": subagents})
    run.wait("succeeded")
    assert files_in(run.workspace) == {"tester"}
    assert [denial["hook"] for denial in run.denials()][:2] == ["subagent_bash"] * 2
    assert "tester" in run.results()[0]


def test_a_subagent_finishes_before_its_parent_goes_on(stack):
    steps = in_turn(
        delegate("helper", bash("sleep 0.3; echo first > one"), run_in_background=True),
        read("one"),
        delegate("helper", bash("sleep 0.3; echo second > two")),
        read("two"),
    )
    run = stack.launch(steps, {**PLAIN_BASH, "subagents": {"helper": {}}})
    run.wait("succeeded")
    expected = ["Task finished.", "first", "Task finished.", "second"]
    for words, result in zip(expected, run.results(), strict=True):
        assert words in result


def test_in_interactive_mode_only_what_is_approved_runs(stack):
    steps = in_turn(write("a"), delegate("helper", write("b")))
    run = stack.launch(steps, {"mode": "interactive", "subagents": {"helper": {}}})
    for answer in ("reject", "approve", "reject"):
        run.answer(answer)
    run.wait("succeeded")
    assert files_in(run.workspace) == set()
    assert [(d["hook"], d["agent_type"]) for d in run.denials()] == [
        ("step", None),
        ("step", "helper"),
    ]


async def test_the_step_gate_runs_only_what_a_person_approves(tmp_path):
    workspace, asked = tmp_path / "workspace", []
    workspace.mkdir()

    async def ask(decision):
        asked.append((decision.call.agent_type, decision.call.tool_name))
        answer = decision.call.tool_input.get("content", "approve")
        return Reply(answer=answer, by="admin", note="Not that one." if answer == "reject" else "")

    steps = in_turn(
        write("yes", "approve"),
        write("no", "reject"),
        delegate("helper", write("sub-yes", "approve"), write("sub-no", "reject")),
        write("halt", "stop"),
        write("later", "approve"),
    )
    spec = {"name": "steps", "mode": "interactive", "subagents": {"helper": {}}, "script": []}
    with ScriptedModel(steps, values={"workspace": str(workspace)}, record=True) as model:
        config = {"workspace": workspace, "ask": ask, "env": model.env}
        built = build_session_options(config, tmp_path / "run", spec)
        async with ClaudeSDKClient(built.options) as client:
            await client.query("Go.")
            async for _ in client.receive_response():
                pass

    assert files_in(workspace) == {"yes", "sub-yes"}
    main, helper = (None, "Write"), ("helper", "Write")
    assert asked == [main, main, (None, "Agent"), helper, helper, main]
    assert sum("Not that one." in result for result in model.results()) == 2
