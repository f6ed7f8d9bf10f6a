"""Questions and answers, through the real Redis, worker and CLI."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import bash, call, together, write

ASKS = {"name": "careful", "kind": "rule", "config": {"action": "ask", "reason": "Look first."}}


def files(run):
    return sorted(path.name for path in run.workspace.iterdir())


def test_nothing_runs_before_approval_and_a_rejection_or_stop_leaves_the_call_unrun(stack):
    run = stack.launch([write("a"), write("b"), together(write("c"), write("d"))], hooks=[ASKS])
    [question] = run.questions()
    assert question["asks"] == [
        {"hook": run.hook("careful"), "version": 1, "reason": "Look first."}
    ]
    assert question["tool_input"] == {"file_path": f"{run.workspace}/a", "content": "text"}
    assert (run.get()["state"], files(run)) == ("waiting", [])
    run.answer("approve")
    run.answer("reject", note="Not b, please.")
    run.answer("stop")
    assert "admin" in run.wait("stopped")["error"]
    assert files(run) == ["a"]
    assert "Not b, please." in run.told()
    assert [(d["verdict"], d["source"], d["answered_by"]) for d in run.denials()] == [
        ("deny", "person", "admin"),
        ("stop", "person", "admin"),
        ("deny", "person", None),
    ]


def test_expiry_denies_and_waiting_uses_up_no_time_limit(stack):
    limits = {"approval_minutes": 0.2, "minutes": 0.18}
    run = stack.launch([write("a")], {"limits": limits}, [ASKS])
    [question] = run.questions()
    run.wait("succeeded")
    assert (files(run), [denial["source"] for denial in run.denials()]) == ([], ["expiry"])
    late = stack.api.post(f"/approvals/{question['id']}", json={"answer": "approve"})
    assert (late.status_code, "expired" in late.text) == (409, True)


def test_cancelling_withdraws_the_question(stack):
    run = stack.launch([write("a")], hooks=[ASKS])
    [question] = run.questions()
    run.post("cancel")
    late = stack.api.post(f"/approvals/{question['id']}", json={"answer": "approve"})
    run.wait("cancelled")
    assert (late.status_code, files(run), stack.items("/approvals", run=run.id)) == (409, [], [])
    assert "before anyone answered" in run.denials()[0]["reason"]


def test_a_path_that_became_a_link_out_of_scope_is_denied_though_approved(stack, tmp_path):
    run = stack.launch([write("sub/a")], hooks=[ASKS])
    run.questions()
    (run.workspace / "sub").symlink_to(tmp_path)
    run.answer("approve")
    run.wait("succeeded")
    assert list(tmp_path.iterdir()) == []
    assert [(d["hook"], d["answered_by"]) for d in run.denials()] == [("file_scope", "admin")]


def test_several_questions_are_open_at_once_and_each_takes_one_answer(stack):
    reads = together(*(call("Read", file_path=f"{{workspace}}/{name}") for name in "ab"))
    run = stack.launch([reads], hooks=[ASKS], files={"a": "first", "b": "second"})
    first, _ = run.questions(2)
    with ThreadPoolExecutor(4) as people:
        post = lambda _: stack.api.post(f"/approvals/{first['id']}", json={"answer": "reject"})  # noqa: E731
        responses = list(people.map(post, range(4)))
    assert sorted(response.status_code for response in responses) == [200, 409, 409, 409]
    assert any("admin has already rejected" in response.text for response in responses)
    assert run.get()["state"] == "waiting"
    run.answer("approve")
    run.wait("succeeded")
    assert ("1\tfirst" in run.told(), "1\tsecond" in run.told()) == (False, True)


def test_an_edit_is_judged_again_and_keeps_the_secret_of_a_field_left_alone(stack):
    stack.api.put("/secrets/EDITED", json={"value": "not-for-the-record"})
    steps = [write("a", "not-for-the-record"), write("b")]
    run = stack.launch(steps, {"files": {"denied": ["off"]}}, [ASKS])
    [question] = run.questions()
    shown = question["tool_input"]
    assert shown["content"] == "[secret:EDITED]"
    spoilt = {"answer": "approve", "tool_input": {**shown, "content": "[secret:EDITED]!"}}
    assert stack.api.post(f"/approvals/{question['id']}", json=spoilt).status_code == 422
    edits = [
        {**shown, "file_path": f"{run.workspace}/moved"},
        {"file_path": f"{run.workspace}/off", "content": "Typed not-for-the-record"},
    ]
    asked = [run.answer("approve", tool_input=edit) for edit in edits]
    run.wait("succeeded")
    assert files(run) == ["moved"]
    assert (run.workspace / "moved").read_text() == "not-for-the-record"
    assert [denial["hook"] for denial in run.denials()] == ["file_scope"]
    answered = [stack.api.get(f"/approvals/{each['id']}").json() for each in asked]
    assert [each["denied_by"] for each in answered] == ["", "file_scope"]
    ran, denied = (line for line in run.told().splitlines() if "A person edited" in line)
    assert f'It runs with these values in place of yours: {{"file_path": "{run.workspace}/m' in ran
    assert "It was denied" in denied and "Typed [secret:EDITED]" in denied


def test_standing_approvals_cover_what_they_say_until_revoked(stack):
    on_d = [{"field": "file_path", "op": "equals", "value": "d"}]
    other = {"name": "other", "kind": "rule", "config": {"action": "ask", "match": on_d}}
    run = stack.launch([write(name) for name in "aabcde"], hooks=[ASKS, other])
    asked = [run.answer("approve", scope="call"), run.answer("approve", scope="hook")]
    run.questions()
    standing = stack.items(f"/runs/{run.id}/standing-approvals")
    assert "exactly this input" in standing[0]["description"]
    stack.api.delete(f"/runs/{run.id}/standing-approvals/{standing[1]['id']}")
    asked += [run.answer("reject"), run.answer("reject")]
    run.wait("succeeded")
    assert [question["tool_input"]["file_path"][-1] for question in asked] == list("abde")
    assert files(run) == list("abc")


def test_a_standing_approval_of_a_hook_does_not_cover_what_its_deny_rules_may_match(stack):
    rules = {"ask": ["Bash(echo *)"], "deny": ["Bash(touch *)"]}
    hook = {"name": "rules", "kind": "permissions", "config": rules}
    steps = [bash("echo a"), bash("echo b"), bash("echo c; $(cat program) d")]
    spec = {"tools": ["Bash"], "sandbox": {"enabled": False}}
    run = stack.launch(steps, spec, [hook], files={"program": "touch"})
    run.answer("approve", scope="hook")
    assert run.answer("reject")["tool_input"] == steps[2]["calls"][0]["input"]
    run.wait("succeeded")
    assert (run.results()[:2], files(run)) == (["a", "b"], ["program"])


def test_a_command_is_the_same_call_however_the_model_describes_it(stack):
    steps = [call("Bash", command="echo a", description=text) for text in ("Print", "Say a")]
    spec = {"tools": ["Bash"], "sandbox": {"enabled": False}}
    run = stack.launch([*steps, bash("echo b")], spec, [ASKS])
    run.answer("approve", scope="call")
    assert run.answer("reject")["tool_input"] == {"command": "echo b"}
    run.wait("succeeded")
    assert run.results()[:2] == ["a", "a"]


def test_the_agent_asks_a_question_except_in_autonomous_mode(stack):
    options = [{"label": colour, "description": colour} for colour in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Colour", "multiSelect": False, "options": options}
    steps = [call("AskUserQuestion", questions=[question])] * 2
    run = stack.launch(steps, {"mode": "interactive", "otherwise": "deny"})
    empty = stack.api.post(f"/approvals/{run.questions()[0]['id']}", json={"answer": "approve"})
    assert empty.status_code == 422
    assert run.answer("approve", answers={"Which?": "Blue"})["kind"] == "question"
    run.answer("approve", note="Teal, really.")
    run.wait("succeeded")
    assert ("Blue" in run.results()[0], "Teal, really." in run.results()[1]) == (True, True)

    alone = stack.launch([*steps[:1], write("a")], {"mode": "autonomous"}, [ASKS])
    alone.wait("succeeded")
    assert (alone.events("approval"), len(alone.denials()), files(alone)) == ([], 2, [])


@pytest.mark.sandbox
def test_an_unlisted_host_is_a_question_or_a_recorded_denial(stack):
    # Never approved, so the sandbox's proxy contacts nothing.
    fetch = bash("curl -sS -m 60 http://unlisted.test/")
    own = bash(f"curl -sS -m 5 --noproxy '' {stack.url}/healthz")
    run = stack.launch([own, fetch], {"tools": ["Bash"]})
    question = run.answer("reject")
    assert (question["kind"], question["tool_input"]) == ("network", {"host": "unlisted.test"})
    assert run.wait("succeeded")["call_count"] == 2
    assert [(d["source"], d["tool_input"]["host"]) for d in run.denials()] == [
        ("sandbox", "127.0.0.1"),
        ("person", "unlisted.test"),
    ]

    spec = {"tools": ["Bash"], "mode": "autonomous", "files": {"denied": ["off"]}}
    alone = stack.launch([fetch, bash("cat off")], spec, files={"off": "text"})
    alone.wait("succeeded")
    by_sandbox, by_cli = alone.denials()
    assert (by_sandbox["source"], by_cli["source"]) == ("sandbox", "cli")
    assert "unlisted.test" in by_sandbox["reason"]


def test_a_stop_withdraws_the_other_open_questions(stack):
    reads = together(*(call("Read", file_path=f"{{workspace}}/{name}") for name in "ab"))
    run = stack.launch([reads], hooks=[ASKS], files={"a": "first", "b": "second"})
    run.questions(2)
    run.answer("stop")
    run.wait("stopped", timeout=30)
    assert [denial["verdict"] for denial in run.denials()] == ["stop", "deny"]


def test_an_approval_after_an_interrupt_is_too_late(stack):
    run = stack.launch([write("a")], hooks=[ASKS])
    [question] = run.questions()
    run.post("interrupt")
    late = stack.api.post(f"/approvals/{question['id']}", json={"answer": "approve"})
    run.wait("stopped")
    assert (late.status_code, files(run)) == (409, [])
