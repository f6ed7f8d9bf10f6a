from tests.support.stack import accepted
from tests.support.steps import call, delegate, files_in, in_turn, read, rule, started, write


def test_no_rewrite_or_allow_gets_a_call_past_an_earlier_gate(agent, workspace):
    def moving(name, to):
        return rule(name, "rewrite", name, set={"file_path": str(workspace / to)})

    hooks = [
        rule("anything", "allow"),
        rule("no-locks", "deny", "*.lock", reason="Run the lock command instead."),
        moving("escape", "../escaped"),
        moving("sneak", "uv.lock"),
        moving("draft", "final"),
        {**rule("watcher", "stop"), "observe": True},
    ]
    calls = [write("escape"), write("../direct"), write("sneak"), write("draft")]
    run = agent.launch(calls, hooks=hooks, workspace=workspace)
    run.wait("succeeded")

    assert files_in(workspace.parent) == {"workspace/final"}
    assert agent.denied_by() == ["file_scope", "file_scope", run.hook("no-locks")]
    assert "Run the lock command instead." in agent.results()[2]
    rewritten = run.denials()[0]
    assert rewritten["first_input"]["file_path"].endswith("/escape")
    assert rewritten["tool_input"]["file_path"].endswith("/escaped")


def test_a_question_that_nobody_can_answer_and_a_call_that_nobody_allows_are_denied(stack):
    hooks = [rule("fine", "allow", "*.md"), rule("unsure", "ask", "asked.md")]
    steps = in_turn(write("ok.md"), write("asked.md"), write("other"))
    run = stack.launch(steps, {"mode": "autonomous", "otherwise": "deny"}, hooks)
    run.wait("succeeded")
    assert files_in(run.workspace) == {"ok.md"}
    denials = [(denial["hook"], denial["source"]) for denial in run.denials()]
    assert denials == [(run.hook("unsure"), "hook"), (None, "otherwise")]


def test_a_fetch_from_an_unlisted_host_is_denied_naming_the_listed(agent, stack):
    sites = {"name": "sites", "kind": "domain_allowlist", "config": {"domains": ["docs.test"]}}
    fetch = call("WebFetch", url=f"{stack.url}/healthz", prompt="Is it up?")
    run = agent.launch([fetch], {"tools": ["WebFetch"]}, [sites])
    run.wait("succeeded")
    assert agent.denied_by() == [run.hook("sites")]
    assert "docs.test" in agent.results()[0]


def test_after_a_stop_no_sibling_or_later_call_runs(agent):
    calls = [write("before"), [write("alarm"), write("sibling"), read("a.txt")], write("later")]
    hooks = [rule("halt", "stop", "alarm", reason="That is the alarm.")]
    run = agent.launch(calls, hooks=hooks, files={"a.txt": "unread words"})
    assert "That is the alarm." in run.wait("stopped")["error"]
    assert files_in(run.workspace) == {"a.txt", "before"}
    assert "unread words" not in str(run.events())
    assert run.denials()[0]["verdict"] == "stop"


def test_a_stop_in_a_subagent_ends_its_parents_turn_too(stack):
    steps = in_turn([delegate("helper", write("sub")), write("sibling")], write("later"))
    hooks = [rule("halt", "stop", agent="subagents")]
    run = stack.launch(steps, {"subagents": {"helper": {}}}, hooks)
    run.wait("stopped")
    assert files_in(run.workspace) == set()


def test_hooks_added_at_launch_only_tighten(stack, workspace):
    own = rule("launch-own", "allow", "*.md")
    added = [
        rule("launch-allow", "allow"),
        rule("launch-move", "rewrite", "move.md", set={"file_path": str(workspace / "moved.md")}),
        rule("launch-deny", "deny", "no.md"),
    ]
    for hook in (own, *added):
        accepted(stack.api.post("/hooks", json=hook))
    spec = {
        "hooks": [own["name"]],
        "otherwise": "deny",
        "workspace": {"source": "in_place", "path": str(workspace)},
        "script": in_turn(write("ok.md"), write("other"), write("move.md"), write("no.md")),
    }
    accepted(stack.api.put("/specs/tightened", json=spec))
    launch = {"spec": "tightened", "prompt": "Go.", "hooks": [hook["name"] for hook in added]}
    run = started(stack, stack.api.post("/runs", json=launch))
    run.wait("succeeded")
    assert files_in(workspace) == {"ok.md"}
    assert [denial["hook"] for denial in run.denials()] == [None, "launch-move", "launch-deny"]
