"""A message reaches the model once, or is shown as unread or withdrawn."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.agent import write
from tests.support.stack import wait_for


def statuses(run):
    """Each message's latest status, in the order of sending."""
    latest = {e["data"]["message_seq"]: e["data"]["status"] for e in run.events("message_status")}
    return [latest.get(event["seq"], "unread") for event in run.events("user_message")]


def requests_of(run):
    return [str(r["messages"]) for r in run.stack.model.requests if run._marker in str(r)]


def withdraw(run, number):
    run.post(f"messages/{run.events('user_message')[number]['seq']}/withdraw")
    wait_for(lambda: statuses(run)[number] == "withdrawn", "the message to be withdrawn")


def undelivered(stack):
    """No route tells this, since it is nothing to a person."""
    query = """SELECT 1 FROM agent_sessions_message m JOIN agent_sessions_run r ON r.id = m.run_id
        WHERE r.state = 'waiting' AND NOT m.delivered AND m.status = 'unread'"""
    with closing(sqlite3.connect(stack.data_dir / "hookboard.db")) as database:
        return database.execute(query).fetchall()


def waiting_with(stack, *texts):
    """A run that waits for an answer, with these messages in the CLI's queue."""
    run = stack.launch([write("a")], {"mode": "interactive"})
    run.questions()
    for text in (*texts, "Never mind."):
        run.post("messages", text=text)
    wait_for(lambda: not undelivered(stack), "the messages to be passed to the CLI")
    withdraw(run, -1)
    return run


@pytest.mark.parametrize(
    ("action", "state", "status"),
    [("cancel", "cancelled", "withdrawn"), ("interrupt", "stopped", "unread")],
)
def test_an_unread_message_keeps_no_run_going(stack, action, state, status):
    run = waiting_with(stack, "Mind the heron.")
    run.post(action)
    run.wait(state)
    assert len(requests_of(run)) == 1
    assert statuses(run) == ["read", status, "withdrawn"]

    run.post("messages", text="And the egret.")
    run.wait("succeeded")
    said = requests_of(run)[-1]
    counts = [said.count(text) for text in ("Mind the heron.", "Never mind.", "And the egret.")]
    assert counts == [int(status == "unread"), 0, 1]
    assert "unread" not in statuses(run)


def test_withdrawing_one_message_leaves_the_others_to_be_read(stack):
    run = waiting_with(stack, "Mind the heron.", "Mind the pike.")
    withdraw(run, 1)
    run.answer("approve")
    run.wait("succeeded")
    said = requests_of(run)[-1]
    assert [said.count(text) for text in ("heron", "pike", "Never mind.")] == [0, 1, 0]
    assert statuses(run) == ["read", "withdrawn", "read", "withdrawn"]
    late = stack.api.post(f"/runs/{run.id}/messages/1/withdraw")
    assert (late.status_code, "already read" in late.text) == (409, True)
