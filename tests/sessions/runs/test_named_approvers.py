"""Who may answer a hook's questions, and when enough of them have."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib.auth import get_user_model
from django.test import Client

from dashboard.accounts.services import create_token
from hooks_registry.calls import Call
from hooks_registry.decisions import Reply
from hooks_registry.errors import Conflict, Forbidden, Invalid
from hooks_registry.registry.definitions import HookDefinition
from sessions.agent.offline import offline_guard
from sessions.configuration.baseline import update_baseline
from sessions.configuration.groups import Members, save_group
from sessions.configuration.hooks import create_hook, update_hook
from sessions.configuration.secrets import current_masker
from sessions.configuration.specs import create_spec
from sessions.models import Delivery, StandingApproval, Webhook
from sessions.runs.approvals import lifecycle
from sessions.runs.approvals.answering import ApprovalAnswer, answer_approval
from sessions.runs.approvals.inbox import inbox_of
from sessions.runs.approvals.questions import approval_for, reply_to
from sessions.runs.approvals.signatures import counts, why_unanswerable
from sessions.runs.conversation import ModeSwitch, switch_mode
from sessions.runs.launching import Launch, launch_run
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition

pytestmark = pytest.mark.django_db

DATA = {"groups": ["data"], "count": 2}
CALL = Call("Bash", {"command": "echo migrate"}, "/tmp", tool_use_id="t")


def person(name):
    return get_user_model().objects.get(username=name)


def put_in(group, *names):
    save_group(name=group, members=Members(members=names), author=person("admin"))


def hook(name, approvers):
    body = {"name": name, "kind": "rule", "config": {"action": "ask"}, "approvers": approvers}
    return HookDefinition.parse(body)


@pytest.fixture(autouse=True)
def _people(admin):
    for name in ("data1", "data2", "data3", "web1", "viewer"):
        role = "viewer" if name == "viewer" else "operator"
        get_user_model().objects.create(username=name, role=role)
    put_in("data", "data1", "data2", "data3", "viewer")
    put_in("web", "web1")


def launched(*approvers, by="admin", **spec):
    admin = person("admin")
    hooks = [
        create_hook(definition=hook(f"hook-{n}", each), author=admin).name
        for n, each in enumerate(approvers)
    ]
    body = {"name": "a", "script": [], "hooks": hooks, **spec}
    create_spec(definition=SpecDefinition.parse(body), author=admin)
    return launch_run(launch=Launch(spec="a", prompt="Migrate."), author=person(by))


def guard_of(run):
    attempt = run.latest_attempt()
    guard = offline_guard(attempt.spec, attempt.chain, Path("/tmp"), {}, [], built_ins=False)
    guard.mode = "guided"
    return guard


def asked(run):
    question = asyncio.run(guard_of(run).evaluate(CALL))
    approval = approval_for(question, run.latest_attempt(), current_masker())
    lifecycle.open_approval(run, approval)
    return approval


def answer(approval, name, word="approve", **more):
    given = ApprovalAnswer(answer=word, **more)
    return answer_approval(approval_id=approval.id, answer=given, author=person(name)).status


def test_two_different_members_approve_by_token_or_page_and_nobody_else_answers():
    events = ["approval.waiting", "approval.signed"]
    Webhook.objects.create(name="w", format="json", events=events)
    approval = asked(launched(DATA))

    def post(name, word="approve"):
        client = Client(headers={"Authorization": f"Bearer {create_token(user=person(name))}"})
        return client.post(f"/api/v1/approvals/{approval.id}", {"answer": word}, "application/json")

    refused = [post("admin"), post("web1"), post("web1", "reject"), post("viewer")]
    assert [each.status_code for each in refused] == [403] * 4
    first = post("data1").json()
    assert (first["status"], first["approvers"][0]["may_sign"]) == ("pending", ["data2", "data3"])
    page = Client()
    page.force_login(person("data1"))
    assert page.post(f"/approvals/{approval.id}/answer", {"answer": "approve"}).status_code == 409
    last = post("data2").json()
    assert (last["status"], last["signers"]) == ("approved", ["data1", "data2"])
    assert post("data3").status_code == 409
    told = Delivery.objects.order_by("created_at")
    missing = [(each.event, each.data["approval"]["approvers"][0]["missing"]) for each in told]
    assert missing == [("approval.waiting", 2), ("approval.signed", 1)]


@pytest.mark.parametrize("name", ["data1", "data2", "admin"])
def test_one_rejection_denies(name):
    approval = asked(launched(DATA))
    assert [answer(approval, "data1"), answer(approval, name, "reject")] == ["pending", "rejected"]


def test_each_hook_is_satisfied_and_the_inbox_says_for_whom_it_waits():
    approval = asked(launched(DATA, {"groups": " Web "}, None))

    def awaited():
        names = ("admin", "data1", "data3", "web1", "viewer")
        return [name for name in names if inbox_of(viewer=person(name))[0].mine]

    assert awaited() == ["data1", "data3", "web1"]
    assert [answer(approval, "data1"), answer(approval, "data2")] == ["pending"] * 2
    assert awaited() == ["web1"]
    assert answer(approval, "web1") == "approved"


@pytest.mark.parametrize("change", [None, {"is_active": False}, {"role": "viewer"}])
def test_a_signature_counts_only_while_its_signer_could_give_it(change):
    approval = asked(launched(DATA))
    answer(approval, "data1")
    if change:
        get_user_model().objects.filter(username="data1").update(**change)
    else:
        put_in("data", "data2", "data3")
    assert [answer(approval, "data2"), answer(approval, "data3")] == ["pending", "approved"]
    approval.refresh_from_db()
    assert reply_to(approval, asyncio.run(guard_of(approval.run).evaluate(CALL)), {}).signers == (
        "data2",
        "data3",
    )


def test_a_signer_who_is_back_in_the_group_can_end_the_wait():
    approval = asked(launched(DATA))
    answer(approval, "data1")
    put_in("data", "data2")
    assert answer(approval, "data2") == "pending"
    assert "only 1 can approve" in counts(approval)[0].shortfall
    with pytest.raises(Conflict):
        answer(approval, "data2")
    put_in("data", "data1", "data2")
    assert answer(approval, "data2") == "approved"


def test_self_approval_holds_and_no_standing_approval_answers():
    run = launched(DATA, by="data1", self_approval=False)
    StandingApproval.objects.create(run=run, askers=["hook-0@1"], author=person("data2"))
    approval = asked(run)
    with pytest.raises(Forbidden, match="You launched"):
        answer(approval, "data1")
    with pytest.raises(Invalid, match="by itself"):
        answer(approval, "data2", scope="hook")
    assert answer(approval, "data2") == "pending"


def test_approvers_need_only_see_the_spec_but_do_not_answer_for_those_who_launch_it():
    approval = asked(launched(DATA, None, access={"view": ["data"], "launch": ["web"]}))
    statuses = [answer(approval, name) for name in ("data1", "data2", "web1")]
    assert statuses == ["pending", "pending", "approved"]


@pytest.mark.parametrize(
    ("approvers", "spec", "able"),
    [
        ({"groups": ["dta"]}, {}, "nobody"),
        ({**DATA, "count": 4}, {}, "only 3"),
        (DATA, {"access": {"view": ["web"]}}, "nobody"),
    ],
)
def test_a_question_that_cannot_be_satisfied_says_so(approvers, spec, able):
    assert f"but {able} can approve" in why_unanswerable(asked(launched(approvers, **spec)))


@pytest.mark.parametrize(("frozen", "present"), [(None, DATA), (DATA, None)])
def test_both_the_frozen_and_the_present_approvers_hold(frozen, present):
    run = launched(frozen)
    update_hook(name="hook-0", definition=hook("hook-0", present), author=person("admin"))
    assert answer(asked(run), "data1") == "pending"


def test_with_passwords_off_a_local_account_is_no_second_approver(settings):
    approval = asked(launched(DATA))
    answer(approval, "data1")
    people = get_user_model().objects
    for name in ("data2", "data3"):
        people.filter(username=name).update(oidc_issuer="https://id.example", oidc_subject=name)
    settings.OIDC, settings.PASSWORDS = SimpleNamespace(issuer="https://id.example"), False
    with pytest.raises(Forbidden, match="single sign-on"):
        answer(approval, "data1")
    assert [answer(approval, "data2"), answer(approval, "data3")] == ["pending", "approved"]


@pytest.mark.parametrize("mode", ["guided", "interactive", "plan"])
def test_no_mode_switch_answers_for_the_approvers(mode):
    run = launched(DATA, mode="interactive")
    waiting = asked(run)
    switch_mode(run_id=run.id, switch=ModeSwitch(mode=mode), author=person("admin"))
    assert answer(waiting, "data1") == "pending"
    guard = guard_of(run)
    guard.mode, guard.ask = mode, lambda question: asyncio.sleep(0, Reply("approve", by="admin"))
    assert asyncio.run(guard.decide(CALL)).verdict == "deny"


@pytest.mark.parametrize("scope", ["call", "hook"])
def test_a_standing_approval_ends_when_its_hook_gains_approvers(scope):
    run = launched(None)
    answer(asked(run), "web1", scope=scope)
    assert asked(run).status == "approved"
    update_hook(name="hook-0", definition=hook("hook-0", DATA), author=person("admin"))
    assert answer(asked(run), "data1") == "pending"


@pytest.mark.parametrize("origin", ["baseline", "launch"])
def test_approvers_hold_in_the_baseline_and_at_launch_whatever_an_operator_adds(origin, admin):
    launched()
    create_hook(definition=hook("named", DATA), author=admin)
    create_hook(definition=hook("own-team", {"groups": ["web"]}), author=admin)
    if origin == "baseline":
        update_baseline(definition=BaselineDefinition.parse({"hooks": ["named"]}), author=admin)
    named = {"name": "named", "observe": origin == "baseline"}
    launch = Launch.parse({"spec": "a", "prompt": "Migrate.", "hooks": ["own-team", named]})
    approval = asked(launch_run(launch=launch, author=person("web1")))
    statuses = [answer(approval, name) for name in ("web1", "data1", "data2")]
    assert statuses == ["pending", "pending", "approved"]


def test_the_inbox_lists_what_waits_for_you_before_older_questions():
    run = launched(DATA)
    older, newer = asked(run), asked(run)
    answer(older, "data1")
    order = [[one.approval for one in inbox_of(viewer=person(n))] for n in ("data1", "data2")]
    assert order == [[newer, older], [older, newer]]


def test_an_imports_preview_warns_of_too_few_approvers(api):
    content = "hooks: [{name: h, kind: rule, approvers: {groups: [web], count: 2}}]"
    preview = api.post("/api/v1/import", {"content": content, "dry_run": True}, "application/json")
    assert "needs 2 people from web, but only 1 can approve" in preview.text


def test_an_approval_without_signatures_lets_nothing_run():
    guard = guard_of(launched(DATA))
    # As when someone types a masked secret back in, so that the edit changes nothing.
    edit = Reply("approve", by="data1", new_input=CALL.tool_input, signed_for=frozenset(["hook-0"]))
    replies = [edit, Reply("approve", by="a program")]

    async def ask(question):
        return replies.pop(0)

    guard.ask = ask
    decision = asyncio.run(guard.decide(CALL))
    assert (decision.verdict, replies) == ("deny", [])
    assert "needs 2 people from data" in decision.reason


def test_approvers_are_versioned_exported_and_warned_about(api):
    body = {"kind": "rule", "approvers": {"groups": "Web, ops", "count": 2}}
    saved = api.put("/api/v1/hooks/h", body, "application/json").json()
    assert saved["approvers"] == {"groups": ["web", "ops"], "count": 2}
    assert "no group named ops" in saved["warnings"][0] and "only 1" in saved["warnings"][0]
    assert "approvers:\n      groups: [web, ops]\n      count: 2" in api.get("/api/v1/export").text
    cleared = api.put("/api/v1/hooks/h", {"kind": "rule"}, "application/json").json()
    assert (cleared["version"], "approvers" in cleared) == (2, False)
    for bad in ({"groups": []}, {"groups": ["a"], "count": 0}, {"count": 2}):
        given = {"kind": "rule", "approvers": bad}
        assert api.put("/api/v1/hooks/h", given, "application/json").status_code == 422
