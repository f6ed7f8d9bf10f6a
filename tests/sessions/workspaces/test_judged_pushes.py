import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.contrib.auth import get_user_model
from django.db import connections
from django.utils import timezone

from hooks_registry.calls import Call
from hooks_registry.errors import Conflict, Forbidden
from hooks_registry.record.records import DecisionRecord
from hooks_registry.registry.definitions import HookDefinition
from sessions.agent.offline import offline_guard
from sessions.configuration.baseline import update_baseline
from sessions.configuration.groups import Members, save_group
from sessions.configuration.hooks import create_hook, update_hook
from sessions.configuration.secrets import current_masker, put_secret
from sessions.configuration.specs import create_spec
from sessions.models import Changes, DenialGroup
from sessions.record.events import Phase
from sessions.record.store import RunStore
from sessions.runs.approvals.answering import ApprovalAnswer, answer_approval, pending_approvals
from sessions.runs.approvals.lifecycle import expire_push_questions
from sessions.runs.attempt_folders import own_workspace
from sessions.runs.conversation import NewMessage, send_message
from sessions.runs.launching import Launch, launch_run
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition
from sessions.workspaces.pushes import services, task

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("redis")]

ASK = {"tools": ["PushBranch"], "action": "ask"}
AFTER_READING = {
    "tools": ["PushBranch"],
    "reason": "It read customer data.",
    "after": {
        "tools": ["Read"],
        "match": [{"field": "file_path", "op": "glob", "value": "customers/**"}],
    },
}


@pytest.fixture
def repository(git_server):
    return git_server.seed({"a.txt": "one\n"})


@pytest.fixture
def ended(admin, git_server, repository):
    """Makes a run that has ended after adding b.txt. Its spec has the rules that are given."""

    def make(rules=(), **spec):
        put_secret(name="GIT", value=git_server.token, author=admin)
        workspace = {"source": "git", "url": repository.url, "credential": "GIT"}
        hooks = [stored(f"rule-{n}", config, admin) for n, config in enumerate(rules)]
        body = {"name": "a", "script": [], "workspace": workspace, "hooks": hooks, **spec}
        create_spec(definition=SpecDefinition.parse(body), author=admin)
        run = launch_run(launch=Launch(spec="a", prompt="Fix it."), author=admin)
        run.state, run.origin = "succeeded", {"commit": repository.head}
        run.workspace = str(own_workspace(run.id))
        run.save(update_fields=["state", "origin", "workspace"])
        Path(run.workspace).mkdir(parents=True)
        add_files(run, "b.txt")
        return run

    return make


def stored(name, config, admin):
    definition = HookDefinition.parse({"name": name, "kind": "rule", "config": config})
    return create_hook(definition=definition, author=admin).name


def give_every_run(config, admin):
    baseline = BaselineDefinition.parse({"hooks": [stored("everywhere", config, admin)]})
    update_baseline(definition=baseline, author=admin)


def operator(name):
    return get_user_model().objects.create(username=name, role="operator")


def add_files(run, *paths):
    patches = [f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+new\n".encode() for path in paths]
    Changes.objects.filter(run=run).delete()
    digest = hashlib.sha256(b"".join(patches)).hexdigest()
    changes = Changes.objects.create(run=run, digest=digest, file_count=len(paths))
    for number, (path, patch) in enumerate(zip(paths, patches, strict=True)):
        changes.files.create(number=number, path=path, patch=patch)


def record_a_read(run, path):
    attempt = run.latest_attempt()
    guard = offline_guard(attempt.spec, attempt.chain, Path(run.workspace), {}, [], built_ins=False)
    call = Call("Read", {"file_path": f"{run.workspace}/{path}"}, run.workspace, tool_use_id=path)
    record = DecisionRecord.of(asyncio.run(guard.evaluate(call)), current_masker())
    RunStore(attempt, run_is_held=True).store_decision(record)


def pushed(run, author=None, **fields):
    digest = Changes.objects.get(run=run).digest
    request = services.PushRequest(branch="fix", message="Fix it", digest=digest, **fields)
    return carried_out(services.request_push(run=run, request=request, author=author or run.author))


def carried_out(push):
    task.execute(str(push.id))
    push.refresh_from_db()
    return push


def answer(word, author, **more):
    given = ApprovalAnswer(answer=word, **more)
    return answer_approval(
        approval_id=pending_approvals(viewer=author).get().id, answer=given, author=author
    )


def test_each_push_is_judged_on_the_files_of_its_own_commit(ended, repository):
    keep_out = {
        "tools": ["PushBranch"],
        "match": [{"field": "files", "op": "glob", "value": "ci/*"}],
    }
    run = ended([keep_out, {}], otherwise="deny")
    assert pushed(run).state == "succeeded"
    add_files(run, "b.txt", "c.txt")
    second = pushed(run)
    add_files(run, "b.txt", "c.txt", "ci/run")
    assert "The hook rule-0 denied it." in pushed(run).error
    assert repository.branches()["fix"] == second.commit
    assert [(one.verdict, one.tool_input) for one in run.decisions.order_by("seq")] == [
        (verdict, {"branch": "fix", "url": repository.url, "files": [path]})
        for verdict, path in [("allow", "b.txt"), ("allow", "c.txt"), ("deny", "ci/run")]
    ]
    assert DenialGroup.objects.get().tool_name == "PushBranch"


@pytest.mark.parametrize("in_the_run", [True, False], ids=["spec", "later-baseline"])
def test_no_push_after_reading_customer_data(ended, admin, repository, in_the_run):
    run = ended([AFTER_READING] if in_the_run else [])
    record_a_read(run, "a.txt")
    if not in_the_run:
        give_every_run(AFTER_READING, admin)
    first = pushed(run)
    record_a_read(run, "customers/list.csv")
    add_files(run, "b.txt", "c.txt")
    assert "It read customer data." in pushed(run).error
    assert repository.branches()["fix"] == first.commit


def test_a_push_needs_its_named_approvers_until_it_is_sent(ended, admin, repository):
    run, people = ended([ASK]), [operator(f"data{n}") for n in range(3)]
    body = {"name": "rule-0", "kind": "rule", "config": ASK}
    named = HookDefinition.parse(body | {"approvers": {"groups": ["data"], "count": 2}})
    update_hook(name="rule-0", definition=named, author=admin)
    assert "nobody can approve" in pushed(run).error

    def sign(person):
        try:
            return answer("approve", person).status
        finally:
            connections.close_all()

    save_group(name="data", members=Members(members="data0 data1"), author=admin)
    push = pushed(run)
    with ThreadPoolExecutor(2) as at_once:
        assert sorted(at_once.map(sign, people[:2])) == ["approved", "pending"]
    save_group(name="data", members=Members(members="data1 data2"), author=admin)
    assert (carried_out(push).state, "fix" in repository.branches()) == ("waiting", False)
    assert [answer("approve", one).status for one in people[1:]] == ["pending", "approved"]
    assert carried_out(push).commit == repository.branches()["fix"]
    assert run.decisions.latest("seq").signers == ["data1", "data2"]


def test_a_question_waits_for_someone_else_and_covers_one_push(ended, admin, repository):
    run, pusher, approver = ended([ASK], self_approval=False), operator("pusher"), operator("other")
    push = pushed(run, pusher)
    assert (push.state, list(repository.branches())) == ("waiting", ["main"])
    for involved in (admin, pusher):
        with pytest.raises(Forbidden, match="someone else"):
            answer("approve", involved)
    answer("approve", approver)
    assert carried_out(push).state == "succeeded"
    assert run.decisions.get().answered_by == "other"

    add_files(run, "b.txt", "c.txt")
    second = pushed(run)
    answer("reject", pusher, note="Not yet.")
    assert carried_out(second).error == "pusher rejected this push. Their note: Not yet."
    assert repository.branches()["fix"] == push.commit
    run.refresh_from_db()
    assert (run.state, run.denial_count) == ("succeeded", 1)


def test_the_hooks_judge_again_after_the_wait(ended, admin, repository):
    push = pushed(ended([ASK]))
    answer("approve", admin)
    give_every_run(ASK, admin)
    assert carried_out(push).state == "waiting"
    approval = answer("approve", admin)
    baseline = BaselineDefinition.parse(
        {"hooks": [stored("freeze", {"tools": ASK["tools"]}, admin)]}
    )
    update_baseline(definition=baseline, author=admin)
    assert "The hook freeze denied it." in carried_out(push).error
    approval.refresh_from_db()
    assert (approval.denied_by, list(repository.branches())) == ("freeze", ["main"])


def test_a_question_ends_at_its_deadline_or_with_a_follow_up(ended, admin, signed_in):
    run = ended([ASK])
    first = pushed(run)
    assert signed_in.get("/").context["sections"] == {"Needs you": [run]}
    run.approvals.update(deadline=timezone.now())
    expire_push_questions()
    assert "Nobody answered" in carried_out(first).error
    second = pushed(run)
    run = send_message(run_id=run.id, message=NewMessage(text="More."), author=admin)
    assert "followed up" in carried_out(second).error
    assert (run.state, run.denial_count, pending_approvals(viewer=run.author).count()) == (
        "queued",
        2,
        0,
    )


def test_a_failed_verify_blocks_a_push_unless_an_admin_gives_a_reason(ended, api):
    run, other = ended(verify="make test"), operator("other")
    RunStore(run.latest_attempt(), run_is_held=True).append(Phase(name="verify", status="failed"))
    with pytest.raises(Conflict, match="verify failed"):
        pushed(run, override=" \n")
    with pytest.raises(Forbidden, match="Only an admin"):
        pushed(run, other, override="It is flaky.")
    assert pushed(run, override="It is flaky.").state == "succeeded"
    assert api.get(f"/api/v1/runs/{run.id}/pushes").json()["items"][0]["override"] == "It is flaky."
    assert any("It is flaky." in one.data["text"] for one in run.events.filter(type="notice"))
