"""An operator cannot weaken a spec, and a spec can forbid approving one's own run."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from dashboard.accounts.people import remove_person
from hooks_registry.builtins.modes import step_gate
from hooks_registry.errors import Forbidden, Invalid
from hooks_registry.facts.tools import ASK_A_PERSON, PRESENT_PLAN
from hooks_registry.links import Link
from sessions.models import Approval, Run
from sessions.runs.approvals.answering import ApprovalAnswer, answer_approval
from sessions.runs.approvals.lifecycle import open_approval
from sessions.runs.conversation import ModeSwitch, NewMessage, send_message, switch_mode
from sessions.runs.launching import Launch, launch_run
from tests.support.chain import call, decide, says
from tests.support.recorded import Recorded

JSON = "application/json"
REPOSITORY = {"source": "git", "url": "https://git.invalid/shop.git", "ref": "main"}


@pytest.fixture
def save_spec(api):
    api.post("/api/v1/hooks", {"name": "log", "kind": "audit_log"}, JSON)

    def save(**keys):
        assert api.put("/api/v1/specs/tidy", {"script": "tour", **keys}, JSON).status_code < 300

    return save


def ask(run, tool="Write", hook="step"):
    approval = Approval(
        run_id=run.id,
        tool_name=tool,
        tool_input={},
        call_digest="same",
        asks=[{"hook": hook, "version": None, "reason": ""}],
        deadline=timezone.now() + timedelta(hours=1),
    )
    open_approval(run.row, approval)
    return approval


def answer(approval, author, answer="approve", **more):
    given = ApprovalAnswer(answer=answer, **more)
    return answer_approval(approval_id=approval.id, answer=given, author=author).status


def switch(run, mode, author):
    return switch_mode(run_id=run.id, switch=ModeSwitch(mode=mode), author=author).mode


def say(run, author):
    return send_message(run_id=run.id, message=NewMessage(text="More."), author=author)


def test_a_launch_cannot_turn_a_specs_hook_into_an_observer(save_spec, operator):
    save_spec(hooks=["log"])
    launch = Launch(spec="tidy", prompt="Go", hooks=[{"name": "log", "observe": True}])
    first = launch_run(launch=launch, author=operator).latest_attempt().chain[0]
    assert (first.definition.name, first.observe) == ("log", False)


def test_an_operator_switches_a_guided_run_freely(save_spec, operator):
    save_spec()
    run, modes = Recorded(operator), ["interactive", "plan", "guided"]
    assert [switch(run, mode, operator) for mode in modes] == modes


def test_no_road_loosens_an_interactive_spec(save_spec, operator, admin):
    save_spec(mode="interactive")
    run = Recorded(operator)
    for mode in ("guided", "plan"):
        with pytest.raises(Forbidden):
            switch(run, mode, operator)
    step = ask(run)
    with pytest.raises(Forbidden):
        answer(step, operator, scope="call")
    assert answer(step, operator) == "approved"
    switch(run, "plan", admin)
    plan = ask(run, PRESENT_PLAN, "plan")
    with pytest.raises(Forbidden):
        answer(plan, operator, mode="guided")
    answer(plan, operator)
    assert run.row.mode == "interactive"
    switch(run, "guided", admin)
    run.end()
    assert say(run, operator).mode == "interactive"


def test_a_plan_spec_is_left_only_by_a_plan_and_plans_again_at_a_follow_up(save_spec, operator):
    save_spec(mode="plan")
    run = Recorded(operator)
    for mode in ("guided", "interactive"):
        with pytest.raises(Forbidden):
            switch(run, mode, operator)
    answer(ask(run, PRESENT_PLAN, "plan"), operator)
    assert run.row.mode == "guided"
    run.end()
    assert say(run, operator).mode == "plan"


def test_an_old_run_is_no_way_around_a_tightened_or_deleted_spec(save_spec, operator, api):
    save_spec()
    run, other = Recorded(operator), Recorded(operator)
    answer(ask(run), operator, scope="call")
    assert ask(run).status == "approved"
    run.end()
    other.end()
    save_spec(mode="interactive", hooks=["log"])
    resumed = say(run, operator)
    assert resumed.mode == "interactive"
    assert [hook.definition.name for hook in resumed.latest_attempt().chain] == ["log"]
    assert ask(run).status == "pending"
    api.delete("/api/v1/specs/tidy")
    with pytest.raises(Forbidden):
        say(other, operator)


def test_an_old_run_is_no_way_back_to_a_place_that_its_spec_has_left(save_spec, operator, admin):
    save_spec()
    run = Recorded(operator).end()
    for key, value in {"workspace": REPOSITORY, "queue": "far"}.items():
        save_spec(**{key: value})
        with pytest.raises(Forbidden, match=f"another {key}"):
            say(run, operator)
    assert say(run, admin).state == "queued"


def test_an_operator_cannot_swap_a_hooks_script_by_choosing_a_ref(save_spec, operator, admin, api):
    config = {"event": "PreToolUse", "command": "./hooks/check.sh"}
    api.post("/api/v1/hooks", {"name": "own", "kind": "command", "config": config}, JSON)

    def launch(author, **keys):
        launched = launch_run(launch=Launch(spec="tidy", prompt="Go", **keys), author=author)
        return launched.latest_attempt().spec.workspace.ref

    save_spec(workspace=REPOSITORY, hooks=["log"])
    assert launch(operator, ref="other") == "other"
    with pytest.raises(Invalid, match="The hook own"):
        launch(operator, ref="other", hooks=["own"])
    save_spec(workspace=REPOSITORY, hooks=["own"])
    with pytest.raises(Invalid, match="The hook own"):
        launch(operator, ref="other")
    assert [launch(operator, ref="main"), launch(admin, ref="other")] == ["main", "other"]
    assert Run.objects.count() == 3


def test_an_operators_follow_up_gives_no_new_hook_an_old_workspace(save_spec, operator, admin, api):
    def save_hook(**config):
        api.put("/api/v1/hooks/own", {"kind": "command", "config": config}, JSON)

    save_spec(workspace=REPOSITORY)
    unguarded = Recorded(operator).end()
    save_hook(command="./check.sh")
    save_spec(workspace=REPOSITORY, hooks=["own"])
    retimed, changed = Recorded(operator).end(), Recorded(operator).end()
    save_hook(command="./check.sh", timeout=5)
    assert say(retimed, operator).state == "queued"
    save_hook(command="./check.sh", protect=["Makefile"])
    for run in (unguarded, changed):
        with pytest.raises(Forbidden, match="The hook own is new"):
            say(run, operator)
        assert (run.row.state, run.row.attempts.count()) == ("succeeded", 1)
    message = NewMessage(text="Go on.", current_hooks=True)
    assert send_message(run_id=unguarded.id, message=message, author=admin).state == "queued"


@pytest.mark.parametrize(("mode", "added"), [("interactive", None), ("guided", "ask")])
def test_no_question_that_an_operator_brings_about_lifts_otherwise_deny(mode, added):
    def verdict(*own, tool="Write"):
        links = [Link("step", step_gate), *own, says("added", added, tighten_only=True)]
        return decide(links, replace(call(tool), mode=mode), "deny").verdict

    assert verdict() == "deny"
    assert verdict(says("own", "allow")) == verdict(says("own", "ask")) == "ask"
    assert verdict(tool=ASK_A_PERSON) == "ask"


def test_an_added_hook_is_no_way_to_approve_all_that_otherwise_asks(save_spec, operator):
    save_spec(otherwise="ask")
    launched = launch_run(launch=Launch(spec="tidy", prompt="Go", hooks=["log"]), author=operator)
    run = SimpleNamespace(id=launched.id, row=launched)
    with pytest.raises(Invalid, match="only once"):
        answer(ask(run, hook="log"), operator, scope="hook")
    assert answer(ask(run, hook="log"), operator, scope="call") == "approved"


def test_authors_reject_and_stop_but_only_others_approve(save_spec, operator, admin, signed_in):
    save_spec(self_approval=False, mode="plan")
    run = Recorded(admin)
    for approval, refusal in ((ask(run), "reject"), (ask(run, PRESENT_PLAN, "plan"), "stop")):
        assert "needs someone else to approve" in signed_in.get("/approvals").text
        with pytest.raises(Forbidden):
            answer(approval, admin)
        assert answer(approval, admin, refusal) in ("rejected", "stopped")
    with pytest.raises(Forbidden):
        switch(run, "guided", admin)
    answer(ask(run, hook="log"), operator, scope="hook")
    assert ask(run, hook="log").status == "approved"
    say(run, operator)
    with pytest.raises(Forbidden):
        answer(ask(run, hook="log"), operator)


def test_a_standing_approval_lapses_with_its_author(save_spec, operator, admin):
    save_spec()
    run = Recorded(admin)
    answer(ask(run), operator, scope="call")
    remove_person(username="operator", author=admin)
    assert ask(run).status == "pending"
