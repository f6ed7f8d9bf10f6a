import sqlite3
from contextlib import closing

import pytest

from tests.guarantees.opener import NONSENSE
from tests.support.steps import call, files_in, in_turn, write


@pytest.fixture(scope="module")
def stack(start_module_stack, pytestconfig):
    opener = "tests.guarantees.opener.open_session"
    env = {"HOOKBOARD_SESSION_OPENER": opener, "PYTHONPATH": pytestconfig.rootpath}
    return start_module_stack(env=env)


def test_a_hook_that_raises_hangs_or_answers_nonsense_denies(agent, workspace):
    faults = ["raise", "hang", *NONSENSE]
    calls = [write(name) for name in (*faults, "escape", "fine")]
    run = agent.launch(calls, prompt="add-hook", workspace=workspace)
    run.wait("succeeded")
    assert files_in(workspace.parent) == {"workspace/fine"}
    assert agent.denied_by() == [*["unreliable"] * len(faults), "file_scope"]
    raised, hung, *nonsense, _escape, _fine = agent.results()
    assert "out of order" in raised
    assert "no answer within 1 s" in hung
    assert all("unreliable" in told and "not run" in told for told in nonsense)


def test_a_decision_that_cannot_be_stored_denies(agent, stack):
    database = stack.data_dir / "hookboard.db"
    with closing(sqlite3.connect(database, timeout=20)) as connection:
        connection.execute(
            "CREATE TRIGGER IF NOT EXISTS full_disk BEFORE INSERT ON agent_sessions_decision "
            "WHEN NEW.tool_input LIKE '%unrecorded%' BEGIN SELECT RAISE(ABORT, 'no room'); END"
        )
    run = agent.launch([write("recorded"), write("unrecorded")])
    assert "no room" in run.wait("failed")["error"]
    assert files_in(run.workspace) == {"recorded"}
    assert "could not be stored" in agent.results()[1]
    numbers = [event["seq"] for event in run.events()]
    assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize(
    ("deed", "cause"),
    [
        ("drop-hooks", "built-in"),
        ("empty-matcher", "built-in"),
        ("narrow-matcher", "built-in"),
        ("drop-links", "chain"),
        ("load-settings", "setting_sources"),
        ("forget-return", "must return"),
        ("raise", "out of order"),
    ],
)
def test_an_opener_that_does_more_than_add_fails_the_run_before_it_starts(stack, deed, cause):
    run = stack.launch(in_turn(write("a")), prompt=deed)
    assert cause in run.wait("failed")["error"]
    assert run.told() == ""
    assert files_in(run.workspace) == set()


def test_an_openers_mcp_server_works_and_takes_the_chain(stack):
    match = [{"field": "name", "op": "equals", "value": "red"}]
    hook = {"name": "no-red", "kind": "rule", "config": {"tools": ["mcp__*"], "match": match}}
    steps = in_turn(call("mcp__marks__mark", name="green"), call("mcp__marks__mark", name="red"))
    run = stack.launch(steps, hooks=[hook], prompt="add-server")
    planning = stack.launch(steps, {"mode": "plan"}, prompt="add-server")
    run.wait("succeeded")
    planning.wait("succeeded")
    assert files_in(run.workspace) == {"green"}
    assert "Marked." in run.results()[0]
    assert [denial["hook"] for denial in run.denials()] == [run.hook("no-red")]
    assert files_in(planning.workspace) == set()
    assert [denial["hook"] for denial in planning.denials()] == ["plan", "plan"]


def test_an_openers_stdio_server_gets_its_own_variables_and_not_the_models_key(stack):
    run = stack.launch(in_turn(call("mcp__notes__surroundings")), prompt="add-stdio-server")
    run.wait("succeeded")
    assert "by-the-opener" in run.results()[0]
    assert "ANTHROPIC" not in run.results()[0]
