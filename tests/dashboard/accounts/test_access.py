"""A spec's `access`, for those who see it: acting on runs, changes of access, and open sockets."""

import asyncio
import json
import re
from datetime import timedelta

import pytest
from asgiref.sync import sync_to_async

from dashboard.approvals import sockets as approval_sockets
from dashboard.runs import feed, sockets
from hooks_registry.errors import Conflict
from sessions.automation.schedules.firing import fire_due
from sessions.automation.schedules.services import ScheduleDefinition, create_schedule
from sessions.configuration.groups import delete_group, set_groups
from sessions.configuration.specs import create_spec, delete_spec, get_spec, update_spec
from sessions.models import Firing, LogEntry, Run, StandingApproval
from sessions.runs.authority import still_stands
from sessions.runs.launching import save_as_live
from sessions.specs.access import Access
from sessions.specs.definition import SpecDefinition
from tests.dashboard.accounts.test_keeping_to_the_spec import ask
from tests.dashboard.accounts.test_outsiders import client_of, reachable, reply_to
from tests.support.recorded import Recorded


def limit(admin, name="tidy", **access):
    changed = get_spec(name=name).definition.model_copy(update={"access": Access.parse(access)})
    update_spec(name=name, definition=changed, author=admin)


@pytest.mark.parametrize(
    ("access", "sees", "launches"),
    [
        ({}, True, True),
        ({"view": " Web, data"}, True, True),
        ({"view": ["data"]}, False, False),
        ({"view": ["wbe"]}, False, False),
        ({"view": []}, False, False),
        ({"launch": ["data"]}, True, False),
        ({"view": ["web"], "launch": []}, True, False),
        ({"view": ["data"], "launch": ["web"]}, True, True),
    ],
)
def test_who_sees_old_runs_and_who_launches(admin, operator, api_of, access, sees, launches):
    set_groups(person=operator, names=["web"], author=admin)
    run, api = Recorded(operator).end(), api_of(operator)
    limit(admin, **access)
    launched = api.post("/api/v1/runs", {"spec": "tidy", "prompt": "Go."}, "application/json")
    assert launched.status_code == (201 if launches else 403 if sees else 422)
    assert api.get(f"/api/v1{run.url}").status_code == (200 if sees else 404)
    assert api_of(admin).get(f"/api/v1{run.url}").status_code == 200


def test_neither_deleting_a_group_nor_deleting_a_spec_opens_its_runs(admin, operator, api_of):
    set_groups(person=operator, names=["web"], author=admin)
    run, api = Recorded(admin).end(), api_of(operator)
    limit(admin, view=["web"])
    assert LogEntry.objects.latest("id").detail == "access: everyone → view [web]"
    assert api.get(f"/api/v1{run.url}").status_code == 200
    delete_group(name="web", author=admin)
    assert api.get(f"/api/v1{run.url}").status_code == 404
    assert "There is no group named web" in client_of(admin).get("/specs/tidy").text
    delete_spec(name="tidy", author=admin)
    create_spec(definition=SpecDefinition(name="tidy"), author=admin)
    assert api.get("/api/v1/runs?spec=tidy").json()["items"] == []


def test_every_act_on_a_run_is_refused_to_an_operator_who_only_sees_it(admin, operator):
    run = Recorded(operator)
    standing = StandingApproval.objects.create(run=run.row, askers=[], author=operator)
    values = {"run_id": run.id, "approval_id": ask(run).id, "seq": 1, "standing_id": standing.pk}
    assert still_stands(standing)
    limit(admin, launch=["data"])
    client, tried = client_of(operator), 0
    for method, route in reachable():
        if method != "GET" and re.search("run_id|approval_id|/launch|/runs$", route):
            path = re.sub(r"<(?:\w+:)?(\w+)>", lambda at: str(values[at[1]]), route)
            assert "Only operators in data" in reply_to(client, method, route, path, {}), route
            tried += 1
    assert tried > 20
    assert not still_stands(StandingApproval.objects.get())


def test_a_schedule_skips_once_its_author_has_lost_access(admin, operator):
    Recorded(admin).end()
    nightly = ScheduleDefinition(name="nightly", spec="tidy", prompt="Go.", cron="@daily")
    due = create_schedule(definition=nightly, author=operator).next_at
    limit(admin, launch=["data"])
    fire_due(due + timedelta(seconds=1))
    assert "operator, may no longer launch it" in Firing.objects.get(run=None).reason


def test_a_folder_in_use_does_not_name_a_hidden_run(admin):
    hidden = Recorded(admin, in_place=True, workspace="/work/payroll")
    limit(admin, view=["data"])
    other = Recorded(admin, spec="open").end().row
    with pytest.raises(Conflict, match="/work is in use") as refusal:
        save_as_live(Run(spec=other.spec, in_place=True, workspace="/work"))
    assert not re.search(f"payroll|{hidden.id}", str(refusal.value))


def test_an_operator_tries_drafts_but_runs_no_code_and_saves_nothing(admin, operator, api_of):
    Recorded(admin).end()
    api, call = api_of(operator), {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    plain = {"name": "no-bash", "kind": "rule", "config": {"tools": ["Bash"]}}
    code = {"name": "check", "kind": "command", "config": {"command": "true"}}

    def post(path, client=api, **body):
        return client.post(f"/api/v1{path}", body, "application/json")

    assert post("/bench", call=call, hooks=[plain]).json()["verdict"] == "deny"
    assert post("/bench", call=call, hooks=[code]).json()["untried"] == ["check"]
    assert post("/bench", call=call, hooks=[code], run_code=True).status_code == 403
    assert post("/replays", spec="tidy", hooks=[code]).status_code == 403
    own = post("/replays", spec="tidy", hooks=[plain]).json()["id"]
    others = post("/replays", api_of(admin), spec="tidy").json()["id"]
    assert post(f"/replays/{others}/cancel").status_code == 403
    assert post(f"/replays/{own}/cancel").json()["state"] == "cancelled"
    assert api.post(f"/replays/{own}/save").status_code == 403
    assert "What changes in no-bash" in client_of(admin).get(f"/replays/{own}").text

    post("/hooks", api_of(admin), **plain)
    example = {"kind": "rule", "add": "deny", "call.tool": "Bash", "call.command": "ls"}
    assert "Only an admin can change" in api.post("/hooks/-/bench?hook=no-bash", example).text
    assert not api.get("/api/v1/hooks/no-bash").json().get("examples")


def test_one_person_alone_is_shown_no_groups(admin, signed_in):
    def shown():
        pages = signed_in.get("/settings").text, signed_in.get("/specs/-/new").text
        return "/settings/groups" in pages[0], "access.view" in pages[1]

    assert shown() == (False, False)
    set_groups(person=admin, names=["web"], author=admin)
    assert shown() == (True, True)


@pytest.mark.django_db(transaction=True)
async def test_open_sockets_send_nothing_once_a_person_has_left(admin, operator, monkeypatch):
    monkeypatch.setattr(feed, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(approval_sockets, "_POLL_SECONDS", 0.02)

    def prepare():
        set_groups(person=operator, names=["web"], author=admin)
        run = Recorded(admin)
        limit(admin, view=["web"])
        ask(run)
        return run, run.row.last_seq

    def opened(watch):
        inbox, sent = asyncio.Queue(), asyncio.Queue()
        inbox.put_nowait({"type": "websocket.connect"})
        scope = {"type": "websocket", "url_route": {"kwargs": {"run_id": run.id}}, "user": operator}
        return asyncio.create_task(watch(scope, inbox.get, sent.put)), inbox, sent

    run, last = await sync_to_async(prepare)()
    async with asyncio.timeout(30):
        watching, _, events = opened(sockets.watch_run)
        counting, inbox, questions = opened(approval_sockets.watch_approvals)
        for sent in (events, questions):
            assert await sent.get() == {"type": "websocket.accept"}
        assert [json.loads((await events.get())["text"])["seq"] for _ in range(last)][-1] == last
        assert str(run.id) in (await questions.get())["text"]

        await sync_to_async(set_groups)(person=operator, names=[], author=admin)
        await sync_to_async(run.say)("Not for those who left.")
        assert await events.get() == {"type": "websocket.close", "code": 4404}
        # One poll may have begun before the change.
        assert (await questions.get())["text"] == "[]" or (await questions.get())["text"] == "[]"
        inbox.put_nowait({"type": "websocket.disconnect"})
        await asyncio.gather(watching, counting)
        again, _, events = opened(sockets.watch_run)
        assert (await events.get())["code"] == 4404
        await again
