"""How a client's session ends, sleeps, is cancelled and is resumed."""

import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.agent.remote import wire
from sessions.agent.remote.client import Refused
from sessions.models import Decision, Delivery, Run, Total, Webhook
from sessions.review.digest import digesting
from sessions.terminal import liveness
from sessions.upkeep import retention
from sessions.worker.reaper import reap_silent
from tests.sessions.terminal.conftest import NO_PUSH, Laptop


def fall_silent():
    Run.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))


def test_a_sleeping_laptop_is_no_crash_and_goes_on(work, ann, signed_in):
    work()
    terminal = ann.open()
    fall_silent()
    reap_silent(timezone.now())
    liveness.SilenceWatch().round()  # The server has only just started.
    terminal.session.send()
    liveness.end_silent(timezone.now() - liveness.SILENCE)
    assert terminal.run.state == "running"

    fall_silent()
    liveness.end_silent(timezone.now() - liveness.SILENCE)
    assert (terminal.run.state, "asleep" in terminal.run.error) == ("stopped", True)
    assert "if it comes back" in signed_in.get(terminal.opened.page).text
    terminal.call("ls")
    assert (terminal.run.state, terminal.run.error, terminal.run.call_count) == ("running", "", 1)


def test_a_silence_is_announced_only_if_it_cut_work_short(work, ann):
    work()
    Webhook.objects.create(name="chat", events=["run.finished", "run.lost"])
    terminal = ann.open()

    def announced():
        terminal.session.send()
        liveness.end_silent(timezone.now())
        assert terminal.run.state == "stopped"
        digesting.digest(digesting.BATCH)
        endings = Total.objects.filter(measure="endings").values_list("amount", flat=True)
        assert sum(endings) == Delivery.objects.count()
        return Delivery.objects.count()

    terminal.call("ls")
    terminal.session.queue(wire.Said(text="Done."))
    assert announced() == 0 and "was idle" in terminal.run.error
    terminal.call("make")
    assert announced() == 1 and "before the agent had finished" in terminal.run.error
    assert announced() == 1

    terminal.session.send()
    ann.person.is_active = False
    ann.person.save()
    with pytest.raises(Refused):
        terminal.call("ls")
    liveness.end_silent(timezone.now())
    assert "ann may no longer use work" in terminal.run.error


@pytest.mark.parametrize("asleep", [False, True])
def test_cancel_denies_further_calls_and_records_that(work, ann, send, asleep):
    work()
    terminal = ann.open()
    if asleep:
        liveness.end_silent(timezone.now())
    assert send("POST", f"/runs/{terminal.run.id}/cancel")["state"] == "cancelled"
    assert terminal.session.send().cancelled_by == "admin"
    ann.wire.to_lose = 1
    with pytest.raises(Refused, match="admin cancelled this run"):
        terminal.call("ls", states={"no-push": {"calls": 1}})
    assert Decision.objects.values_list("verdict", "answered_by").get() == ("deny", "admin")
    assert not terminal.run.hook_state_changes.exists()
    assert terminal.ask(terminal.judge("make deploy"))[1].answer == "unanswerable"
    terminal.session.end(wire.Closing(state="succeeded"))
    assert terminal.run.state == "cancelled"
    send("POST", f"/runs/{terminal.run.id}/cancel", expect=409)


def test_resuming_keeps_the_run_its_counts_and_its_states(work, ann, settings):
    work({"name": "limits", "kind": "limits", "config": {"calls": 2}})
    first = ann.open()
    first.session.queue(wire.Started(conversation="before-clear"))
    first.call("ls", states={"limits": {"seen": ["a"]}})
    first.session.queue(wire.Started(conversation="after-clear"))
    first.call("pwd", states={"limits": {"seen": ["a", "b"]}})

    beside = ann.open(resume="after-clear")
    assert beside.run != first.run
    assert beside.opened.states == {"limits": {"seen": ["a", "b"]}}
    assert first.session.send() == wire.Receipt()
    assert Laptop("bob").open(resume="after-clear").opened.states == {}

    fall_silent()
    second = ann.open(resume="before-clear", machine="ann-desktop")
    assert (second.run, second.run.machine, second.opened.resumed) == (
        first.run,
        "ann-desktop",
        True,
    )
    assert second.opened.states == beside.opened.states
    assert second.call("date").verdict != "allow"
    with pytest.raises(Refused, match="resumed elsewhere"):
        first.call("ls")
    first_path = f"{first.session._path}/end"
    ann.server.request("POST", first_path, wire.Receipt, wire.Closing(state="failed"))
    assert second.run.state == "running"

    second.session.end(wire.Closing(state="succeeded"))
    settings.KEEP_WORKSPACES = timedelta(microseconds=1)
    retention.remove_old()
    assert ann.open(resume="before-clear").run == first.run


def test_a_client_takes_new_hooks_in_the_same_run_unless_that_is_cancelled(work, ann, send):
    work({"name": "limits", "kind": "limits", "config": {"calls": 9}})
    ids = [uuid.uuid4(), uuid.uuid4()]
    first = ann.open(id=ids[0])
    asked = first.call("ls", verdict="ask")
    first.store(asked, verdict="deny", source="person")
    send("POST", "/hooks", NO_PUSH, expect=201)
    send("PUT", "/baseline", {"hooks": ["no-push"]})

    ann.wire.to_lose = 1
    second = ann.open(id=ids[1], resume="c1", replaces=ids[0])
    assert (second.run, second.judge("git push").verdict) == (first.run, "deny")
    assert [outcome.verdict for outcome in second.opened.history] == ["deny"]
    assert not second.run.events.filter(type="state", data__state="stopped").exists()

    send("POST", f"/runs/{second.run.id}/cancel")
    with pytest.raises(Refused, match="cancelled this run"):
        ann.open(resume="c1", replaces=ids[1])
