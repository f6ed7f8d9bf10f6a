import csv
import io
import json
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from hooks_registry.facts.tools import NETWORK_ACCESS
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.models import Approval, Event, Spec
from sessions.review.denials.shapes import shape_of
from sessions.runs.approvals import lifecycle

PUSH = {"command": "git push -f"}


def items(api, path):
    return api.get(f"/api/v1{path}").json()["items"]


@async_to_sync
async def body(response):
    return b"".join([chunk async for chunk in response.streaming_content]).decode()


def rows(api, path):
    text = body(api.get(f"/api/v1{path}"))
    assert text[0] == "\ufeff"
    return list(csv.DictReader(io.StringIO(text[1:])))


@pytest.mark.parametrize(
    ("tool", "tool_input", "shape"),
    [
        ("Bash", {"command": "cd a && git -C b push -f | tail"}, "git push"),
        ("Bash", {"command": "sudo /bin/rm -r x; gh pr merge 7"}, "sudo, rm, gh pr merge"),
        ("Bash", {"command": "npm -w api publish; pnpm -w add x"}, "npm publish, pnpm add"),
        ("Bash", {"command": "pnpm --filter api publish"}, "pnpm publish"),
        ("Bash", {"command": "git --work-tree src push; make -n all"}, "git push, make all"),
        ("Bash", {"command": "kubectl --kubeconfig prod delete pod x"}, "kubectl delete"),
        ("Bash", {"command": "aws --output json s3 rm x"}, "aws s3 rm"),
        ("WebFetch", {"url": "https://Example.com:8/a"}, "example.com"),
        ("Edit", {"file_path": "/w/src/a.PY"}, "src/*.py"),
        ("Read", {"file_path": "a/../.env"}, ".env"),
        ("Read", {"file_path": "/w2/12/a"}, "/w2/*/*"),
    ],
)
def test_a_shape_is_what_repeats_share(tool, tool_input, shape):
    assert shape_of(tool, tool_input, cwd="/w", workspace="/w") == shape


def test_repeats_fold_with_what_came_next_and_are_filtered(api, record):
    run = record()
    run.deny("Bash", PUSH)
    run.call("Read", {}, agent_id="a", agent_type="scout")
    run.deny("Bash", {"command": "git push --force"})
    run.call("Bash", {"command": "git push"})
    run.deny("Bash", PUSH, agent_id="a", agent_type="scout")
    [group] = items(api, "/denial-groups")
    live = items(api, f"/denial-groups/{group['id']}/denials")
    assert [denial["sequel"] for denial in live] == [None, "another_way", "retried"]
    assert live[1]["next_tool_input"] == {"command": "git push"}
    run.end()
    other = record(spec="other")
    other.deny("Bash", PUSH)
    other.end("cancelled")
    [group] = items(api, "/denial-groups")
    assert (group["count"], group["scripted"], sum(group["trend"])) == (4, 4, 4)
    assert list(group["sequels"].values()) == [1, 1, 1, 1]
    wanted = {"spec=tidy": [3], "agent=main": [3], "spec=tidy&agent=scout": [1], "hook=x": []}
    for query, counts in (wanted | {"since=2020-01-01": [4], "until=2020-01-01": []}).items():
        assert [each["count"] for each in items(api, f"/denial-groups?{query}")] == counts


@pytest.mark.parametrize("asked", [True, False])
def test_a_call_that_the_sandbox_refuses_again_is_a_retry(api, record, asked):
    run = record()
    for command in ("curl a.test/1", "curl a.test/2", "ls", "curl a.test/3"):
        call = run.request("Bash", {"command": command})
        run.decide(call)
        host = {"tool_name": NETWORK_ACCESS, "tool_input": {"host": "a.test"}, "tool_use_id": None}
        if command != "ls":
            run.decide(host if asked else call, verdict="deny", source="sandbox")
    run.end()
    sequels = [row["sequel"] for row in reversed(rows(api, "/denials.csv"))]
    assert sequels == ["retried", "another_way", "gave_up"]


def test_every_denial_offers_any_denied_tool_and_exports_what_it_lists(api, signed_in, record):
    runs = [record(scripted=False), record(scripted=False), record()]
    for run in runs:
        run.deny("mcp__db__query", {})
    assert '<option value="mcp__db__query"' in signed_in.get("/denials").text
    assert "<option>mcp__db__query<" in signed_in.get("/search?q=here").text
    for query, count in {f"run={runs[0].id}": 1, "scripted=false": 2, "scripted=true": 1}.items():
        page = signed_in.get(f"/denials?{query}").text
        assert f'href="/api/v1/denials.csv?{query}"' in page
        assert page.count('class="denial-row"') == len(rows(api, f"/denials.csv?{query}")) == count


def test_a_reviewed_group_comes_last_and_exports_as_text(api, signed_in, record):
    run = record()
    run.deny("Read", {"file_path": "é"})
    run.deny("Bash", PUSH, reason="=1+1")
    latest, earlier = (group["id"] for group in items(api, "/denial-groups"))
    url = f"/denials/groups/{latest}/review"
    refused = signed_in.post(url, {"review": "odd", "note": "Kept."})
    assert (refused.status_code, "Kept." in refused.text) == (422, True)
    page = signed_in.post(url, {"review": "false_alarm", "note": "1/2"}, follow=True)
    assert "A false alarm." in page.text
    assert f'href="{reverse("explain", args=[run.row.decisions.latest("id").pk])}"' in page.text
    first = api.get("/api/v1/denial-groups?limit=1").json()
    both = first["items"] + items(api, f"/denial-groups?cursor={first['next']}")
    assert [group["id"] for group in both] == [earlier, latest]
    push, read = rows(api, "/denials.csv")
    assert (push["reason"], push["note"], push["person"]) == ("'=1+1", "'1/2", "admin")
    assert read["tool_input"] == '{"file_path": "é"}'
    assert json.loads(body(api.get("/api/v1/denials.jsonl?tool=Bash")))["reason"] == "=1+1"
    assert signed_in.get("/denials/groups?since=soon").status_code == 400


def test_what_would_have_been_denied_is_apart_until_enforced(api, signed_in, admin, record):
    create_hook(definition=HookDefinition(name="trial", kind="audit_log"), author=admin)
    run = record(hooks=[{"name": "trial", "observe": True}])
    step = {"hook": "trial", "version": 1, "verdict": "deny", "reason": "No.", "observe": True}
    step |= {"new_input": None, "context": "", "ms": 1}
    run.call("Bash", PUSH, steps=[step | dict.fromkeys(("end_turn", "again", "fault"), False)])
    assert items(api, "/denials") == items(api, "/denial-groups") == []
    assert [group["hook"] for group in items(api, "/denial-groups?observed=true")] == ["trial"]
    assert "Enforce trial in tidy" in signed_in.get("/denials/observed").text
    signed_in.post("/denials/enforce", {"spec": "tidy", "hook": "trial"})
    assert Spec.objects.get().body["hooks"] == ["trial"]


def test_an_allowed_call_touches_no_group_and_more_groups_take_no_more_queries(signed_in, record):
    def queries(action, *arguments):
        with CaptureQueriesContext(connection) as made:
            action(*arguments)
        return [query["sql"] for query in made]

    run = record()
    run.deny("Bash", PUSH)
    assert not any("denialgroup" in sql for sql in queries(run.call, "Read", {}))
    few = len(queries(signed_in.get, "/denials/groups"))
    for number in range(4):
        run.deny("Read", {}, hook=f"hook-{number}")
    assert len(queries(signed_in.get, "/denials/groups")) == few


def test_the_history_of_approvals_outlives_events(api, signed_in, record):
    run = record()

    def ask():
        asks = [{"hook": "careful", "version": 1, "reason": "Sure?"}]
        deadline = timezone.now() + timedelta(hours=1)
        call = {"tool_name": "Bash", "tool_input": PUSH}
        approval = Approval(run=run.row, asks=asks, deadline=deadline, **call)
        lifecycle.open_approval(run.row, approval)
        return approval

    lifecycle.close_approval(ask(), Approval.Status.EXPIRED)
    for answer in ({"tool_input": {"command": "ls"}, "note": "@me"}, {"scope": "hook"}):
        api.post(
            f"/api/v1/approvals/{ask().id}", {"answer": "approve"} | answer, "application/json"
        )
    signed_in.post(f"{run.url}/revoke/{run.row.standing_approvals.get().pk}")
    signed_in.post(f"{run.url}/mode", {"mode": "interactive"})
    Event.objects.all().delete()
    answers = [entry["answer"] for entry in items(api, "/approval-history")]
    assert answers == ["mode", "revoked", "standing", "approved", "approved", "expired"]
    assert len(items(api, "/approval-history?person=admin")) == 5
    assert items(api, "/approval-history?until=2020-01-01") == []
    [edit] = rows(api, "/approval-history.csv?answer=edited")
    assert (edit["note"], edit["edited_input"]) == ("'@me", '{"command": "ls"}')
    exact = json.loads(body(api.get("/api/v1/approval-history.jsonl?answer=edited")))
    assert (exact["note"], exact["edited_input"]) == ("@me", {"command": "ls"})
    assert "command: git push -f" in signed_in.get("/approvals/history?answer=edited").text
