"""What a client reports is stored once, is its own, and gives no secret back."""

import uuid

import pytest

from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.masking import Masker
from sessions.agent.remote import wire
from sessions.agent.remote.client import Refused, RemoteSession
from sessions.models import Decision, Event, Run, Tally, Total
from sessions.review.digest import digesting
from sessions.runs.budgets import why_spent
from tests.sessions.terminal.conftest import FOLDER, NO_PUSH, Laptop
from tests.support.judged import replayed

SECRET = "tok-4f9a1c7e55d2"


def test_a_session_is_a_run_that_can_be_reviewed_and_replayed(work, ann, send, signed_in, admin):
    work(workspace={"source": "git", "url": "https://git.example.com/shop.git"})
    terminal = ann.open()
    terminal.session.queue(wire.Started(conversation="c1", model="opus"))
    terminal.session.queue(wire.Prompted(text="Ship the <b>basket</b>."))
    listing = terminal.call("ls")
    result = {"tool_use_id": listing.call.tool_use_id, "tool_name": "Bash", "result": "basket.py"}
    terminal.session.queue(wire.Finished(**result))
    terminal.call("git push origin topic")
    asked = terminal.call("make deploy")
    claims = {"answered_by": "admin", "signers": ("bob",)}
    terminal.store(asked, verdict="allow", source="person", question=asked, **claims)
    terminal.session.queue(wire.Said(text="I could not push."))
    terminal.session.end(wire.Closing(state="succeeded"))

    (run,) = send("GET", "/runs", driver="terminal")["items"]
    assert send("GET", "/runs", driver="worker")["items"] == []
    expected = {"author": "ann", "machine": "ann-laptop", "workspace": FOLDER, "state": "succeeded"}
    assert run == run | expected | {"call_count": 3, "denial_count": 1}
    assert Decision.objects.values_list("answered_by", "signers").last() == ("ann", None)
    assert [denial["hook"] for denial in send("GET", "/denials")["items"]] == ["no-push"]
    digesting.digest(digesting.BATCH)
    assert send("GET", "/search", q="basket")["items"]
    assert sum(Total.objects.filter(measure="decisions").values_list("amount", flat=True)) == 3
    assert sum(Tally.objects.filter(measure="decisions").values_list("amount", flat=True)) == 3

    chain = [entry["name"] for entry in send("GET", f"/runs/{run['id']}")["chain"]]
    assert chain == ["transcript", "file_scope", "step", "no-push"]
    page = signed_in.get(terminal.opened.page).text
    for shown in ("&lt;b&gt;basket", "ann-laptop", FOLDER, "I could not push.", "client's word"):
        assert shown in page
    for control in ('id="composer"', "Run again", 'name="mode"', "to-changes", "shop.git"):
        assert control not in page
    for decision in Decision.objects.all():
        assert signed_in.get(f"/decisions/{decision.pk}").status_code == 200
    for route, method, body in (
        ("messages", "POST", {"text": "Go on."}),
        ("interrupt", "POST", {}),
        ("mode", "PUT", {"mode": "plan"}),
    ):
        refusal = send(method, f"/runs/{run['id']}/{route}", body, expect=409)
        assert "ann's own machine" in refusal["detail"]

    push = {"branch": "topic", "message": "Ship it.", "digest": "0" * 64}
    send("POST", f"/runs/{run['id']}/pushes", push, expect=409)

    mended = NO_PUSH | {"config": NO_PUSH["config"] | {"deny": ["Bash(git push --force:*)"]}}
    replay = replayed(admin, hooks=[mended])
    assert (replay.calls, replay.newly_allowed, replay.inexact) == (3, 1, 0)


def test_a_retry_stores_nothing_twice(work, ann):
    work()
    ann.wire.to_lose = 1
    terminal = ann.open()
    terminal.session.queue(wire.Prompted(text="Go."))
    ann.wire.to_lose = 1
    terminal.call("ls")
    assert Run.objects.get().call_count == 1
    types = Event.objects.order_by("seq").values_list("type", flat=True)
    assert list(types) == ["state", "user_message", "tool_call", "decision"]


def test_a_client_writes_only_to_its_own_open_session(work, ann, send):
    work()
    session_id = uuid.uuid4()
    terminal, bob = ann.open(id=session_id), Laptop("bob", "admin")
    question_id, _ = terminal.ask(terminal.judge("make deploy"))
    borrowed = RemoteSession(bob.server, session_id, terminal.opened)
    for act in (borrowed.send, lambda: borrowed.withdraw(question_id)):
        with pytest.raises(Refused, match="no such"):
            act()
    with pytest.raises(Refused, match="no such session"):
        bob.server.request(
            "POST", f"/sessions/{session_id}/end", wire.Receipt, wire.Closing(state="failed")
        )
    with pytest.raises(Refused, match="another session"):
        bob.open(id=session_id)
    assert terminal.run.state == "waiting"

    terminal.session.end(wire.Closing(state="succeeded"))
    with pytest.raises(Refused, match="has ended"):
        terminal.call("ls")
    assert not Decision.objects.exists()


def test_only_those_who_may_launch_a_spec_get_it(work, ann, send):
    send("PUT", "/groups/release", {"members": []})
    work(access={"launch": ["release"]})
    with pytest.raises(Refused, match="operators in release"):
        ann.server.offer("work")
    with pytest.raises(Refused, match="your role is viewer"):
        Laptop("val", "viewer").server.offer("work")
    send("PUT", "/groups/release", {"members": ["ann"]})
    terminal = ann.open(" work ")
    send("PUT", "/groups/release", {"members": []})
    with pytest.raises(Refused, match="operators in release"):
        terminal.call("ls")


def test_no_answer_holds_a_secret_or_confirms_a_guess(work, ann, send):
    limits = {"name": "limits", "kind": "limits", "config": {"calls": 50}}
    work(limits, env={"OLD": f"x{SECRET}"}, system_prompt=f"Use {SECRET}.")
    send("PUT", "/secrets/TOKEN", {"value": SECRET})
    terminal = ann.open()
    assert SECRET not in "".join(ann.wire.answers)

    ann.wire.answers.clear()
    terminal.session.queue(wire.Started(conversation="c1"))
    terminal.session.queue(wire.Prompted(text=f"Log in with {SECRET}."))
    guess = terminal.call(f"echo {SECRET}")
    question_id, _ = terminal.ask(guess)
    terminal.session.withdraw(question_id)
    terminal.session.end(wire.Closing(state="failed", reason=SECRET))
    with pytest.raises(Refused):
        ann.server.offer(SECRET)
    with pytest.raises(Refused):
        ann.server.request("POST", "/sessions", wire.Opened, wire.Said(text=SECRET))
    assert "[secret:" not in "".join(ann.wire.answers)
    assert ann.open(resume="c1").opened.history == [guess.outcome()]

    assert Decision.objects.get().masked
    stored = [list(model.objects.values()) for model in (Run, Event, Decision)]
    assert SECRET not in str([stored, list(terminal.run.approvals.values())])


def test_a_hook_that_needs_or_holds_a_secret_refuses_the_session(work, ann, send):
    work(NO_PUSH | {"config": {"deny": [f"Bash(echo {SECRET})"]}})
    send("PUT", "/secrets/TOKEN", {"value": SECRET})
    with pytest.raises(Refused, match="no-push holds a secret's value"):
        ann.open()
    config = {"command": "true", "secrets": ["TOKEN"]}
    send("POST", "/hooks", {"name": "scan", "kind": "command", "config": config}, expect=201)
    send("PUT", "/baseline", {"hooks": ["scan"]})
    with pytest.raises(Refused, match="scan needs the secret TOKEN"):
        ann.open()
    assert not Run.objects.exists()


def test_a_malformed_entry_is_refused_and_holds_up_no_other(work, ann):
    work()
    terminal = ann.open()
    sound = DecisionRecord.of(terminal.judge("ls"), Masker({}))
    faults = [
        {"tool_name": "PushBranch"},
        {"tool_use_id": "x" * 5000},
        {"hook": "h" * 65},
        {"version": -1},
        {"at": sound.at.replace(tzinfo=None)},
        {"disk": {"glob /*": 7}},
    ]
    for fault in faults:
        with pytest.raises(Refused):
            terminal.session.store(wire.Decided(record=sound.model_copy(update=fault)))
    terminal.call("echo \0")
    assert Decision.objects.get().tool_input == {"command": "echo ␀"}


def test_a_wrong_clock_dates_nothing_outside_the_session(work, ann):
    work()
    terminal = ann.open()
    terminal.session.queue(wire.Said(text="Old."))
    terminal.session.queue(wire.Said(text="New."))
    for entry, year in zip(terminal.session._unsent[1:], (1990, 2990), strict=True):
        entry.at = entry.at.replace(year=year, day=1)
    terminal.session.send()
    old, new = Event.objects.filter(type="text").order_by("seq").values_list("ts", flat=True)
    assert terminal.run.created_at <= old <= new <= terminal.run.heartbeat_at


def test_another_version_is_told_which_to_install(work, ann):
    work()
    ann.server._http.headers[wire.VERSION_HEADER] = "0.0.1"
    with pytest.raises(Refused, match=f"client 0.0.1.*install Hookboard {wire.VERSION}"):
        ann.open()


def test_the_baseline_comes_along_and_has_the_switch(work, ann, send):
    work()
    send("POST", "/hooks", NO_PUSH | {"name": "everywhere"}, expect=201)
    send("PUT", "/baseline", {"hooks": ["everywhere"]})
    assert [hook.definition.name for hook in ann.open().opened.chain] == ["everywhere", "no-push"]
    send("PUT", "/baseline", {"require_sandbox": True})
    with pytest.raises(Refused, match="An admin can turn them on"):
        ann.open()
    send("PUT", "/baseline", {"require_sandbox": True, "own_sessions": "on"})
    assert ann.open().run.is_live
    send("PUT", "/baseline", {"own_sessions": "off"})
    assert send("PUT", "/baseline", {"hooks": ["everywhere"]})["own_sessions"] == "off"
    with pytest.raises(Refused, match="An admin can turn them on"):
        ann.server.offer("work")


def test_a_sessions_cost_counts_for_its_person_and_against_no_budget(work, ann, send):
    work(limits={"daily_budget_usd": 1})
    send("PUT", "/budgets", {"daily_usd": 1})
    terminal = ann.open()
    terminal.session.queue(wire.Spent(cost_usd=2.5, input_tokens=10, output_tokens=5))
    terminal.session.send()
    assert send("GET", "/overview")["cost_by_person"] == [{"person": "ann", "cost_usd": 2.5}]
    assert {each["spent_usd"] for each in send("GET", "/budgets")["people"]} == {0}
    assert why_spent(terminal.run.latest_attempt()) == ""
