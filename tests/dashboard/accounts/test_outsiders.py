"""Walks every route as an operator outside a spec's groups, who must learn nothing of it.

Each request is made before the hidden spec exists and after, and the replies must be the same. So
that this cannot pass by asking nothing, a route must answer an insider differently, or be listed
in `APART`. A new route may need a value in `Hidden.values`, or a body in `BODIES`.
"""

import json
import re
from copy import deepcopy
from difflib import unified_diff
from functools import cache
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from django.contrib.messages import get_messages
from django.db import transaction
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from dashboard.accounts.access import needed_role
from dashboard.accounts.models import User
from dashboard.server.socket_routes import websocket_urlpatterns
from dashboard.specs.form import spec_controls
from sessions.automation.schedules.services import ScheduleDefinition, create_schedule
from sessions.base.days import quarter_of
from sessions.configuration.baseline import update_baseline
from sessions.configuration.groups import set_groups
from sessions.configuration.specs import create_spec
from sessions.models import (
    Baseline,
    ClientSession,
    DenialGroup,
    Firing,
    Run,
    Spec,
    Spending,
    StandingApproval,
)
from sessions.review.denials.services import Review, review_group
from sessions.runs.approvals.history import change_mode
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition
from tests.dashboard.accounts.test_keeping_to_the_spec import ask
from tests.dashboard.accounts.test_roles import LEAST, NO_SUCH_ROUTE, OPEN, routes, starred
from tests.support.chain import rule
from tests.support.changed import Changed
from tests.support.judged import judged_run, replayed, store_spec
from tests.support.recorded import Recorded

LOCKS = rule("locks", "deny", "Write", "file_path", "glob", "*.lock")
ASKING = rule("locks", "ask", "Write", "file_path", "glob", "*.lock")
BASELINE = BaselineDefinition(require_sandbox=True, own_sessions="on")
HIDDEN = "tidy"
"""The spec that `Changed` records its runs in."""

APART = """
    /account /account/password /account/profile /account/tokens /account/tokens/*/revoke /sign-out
    /api/v1/me /api/v1/tokens /api/v1/tokens/* /api/v1/openapi.json /api/v1/workers
    /api/v1/kinds /api/v1/hooks /api/v1/hooks/* /api/v1/bench /hooks/-/bench /schedules/-/next
    /specs/-/bench /account/connect /device /api/v1/terminal/logout
    /api/v1/terminal/sessions/*/records /api/v1/terminal/sessions/*/end
    /api/v1/terminal/sessions/*/questions /api/v1/terminal/sessions/*/questions/*
"""
"""Routes that show nothing of specs or runs, or only to their author. They too are walked."""

SOCKETS = {"/ws/runs/*", "/ws/approvals"}
"""Each is shown to close or fall silent in test_access.py."""

BODIES = {
    "/launch": {"spec": HIDDEN, "prompt": "Go."},
    "/launch/issue": {"spec": HIDDEN, "issue": "https://forge.invalid/a/b/issues/1"},
    "/replays": {"spec": HIDDEN},
    "/replays/-/hook": {"kind": "audit_log", "name": "log", "replay_spec": HIDDEN},
    "/replays/-/spec": {"replay_stored": HIDDEN, "replay_spec": HIDDEN},
    "/api/v1/runs": {"spec": HIDDEN, "prompt": "Go."},
    "/api/v1/terminal/sessions": {"id": str(uuid4()), "spec": HIDDEN, "driver": "terminal"}
    | {"machine": "laptop", "folder": "/work"},
    "/api/v1/terminal/sessions/*/records": {"sent_at": "2026-01-01T00:00:00Z"},
    "/api/v1/terminal/sessions/*/end": {"state": "stopped"},
    "/api/v1/replays": {"spec": HIDDEN},
    "/approvals/*/answer": {"answer": "reject"},
    "/api/v1/approvals/*": {"answer": "reject"},
    "/api/v1/denial-groups/*/review": {"review": "right"},
    "/api/v1/runs/*/messages": {"text": "Go on."},
    "/api/v1/runs/*/mode": {"mode": "plan"},
    "/api/v1/runs/*/pushes": {"branch": "fix", "message": "Fix", "digest": "0" * 64},
    "/api/v1/runs/*/review": {"items": [{"kind": "comment", "text": "Rename it."}]},
    "/runs/*/comments": {"item": json.dumps({"kind": "comment", "text": "Rename it."})},
    "/runs/*/messages": {"text": "Go on."},
    "/runs/*/mode": {"mode": "plan"},
    "/denials/groups/*/review": {"review": "right"},
}
# What differs from one moment to the next: CSRF tokens, and how long ago something was.
NOISE = re.compile(r'(?<=")\w{64}(?=")|<time.*?</time>|data-quiet[\w-]*="[^"]*"')
# The bar counts an insider's questions on every page, which would excuse every page.
BADGE = re.compile(r'<title>.*?</title>|<span id="waiting-count".*?</span>', re.S)


class Hidden:
    """A spec for the group `data`, with one of everything that can belong to a spec."""

    def __init__(self, admin, folder):
        fields = {"name": HIDDEN, "script": "tour", "access": {"view": ["data"]}}
        fields |= {"hooks": [{"name": "locks", "observe": True}], "subagents": {"walrus": {}}}
        fields |= {"tools": ["Write", "Bash"], "sandbox": {"enabled": False}}
        create_spec(definition=SpecDefinition.parse(fields), author=admin)
        judged_run(admin, folder, [("Write", {"file_path": "walrus.lock"})], spec=HIDDEN)
        replay = replayed(admin, spec=HIDDEN, hooks=[ASKING])
        replayed(admin, hooks=[ASKING])  # Of the open spec, but it covers this one too.
        replayed(admin, draft_spec={**fields, "access": {}}, opened_on={"name": HIDDEN})
        work = Changed(admin, folder / "hidden")
        work.start()
        run = work.run
        run.deny("Write", {"file_path": "a.lock"}, hook="locks", reason="The walrus said no.")
        run.deny("Walrus", {"note": "walrus"}, hook="walrus")
        watched = {"hook": "locks", "version": 1, "verdict": "deny", "observe": True, "ms": 1}
        watched |= {"new_input": None, "context": "", "end_turn": False, "again": False}
        watched |= {"fault": False}
        run.call("Write", {"file_path": "b.lock"}, steps=[{**watched, "reason": "Walrus."}])
        work.record({"a.txt": "walrus"})
        with transaction.atomic():
            change_mode(run.row, "interactive", admin)
        standing = StandingApproval.objects.create(run=run.row, askers=[], author=admin)
        run.end()
        timing = {"name": HIDDEN, "spec": HIDDEN, "prompt": "Walrus.", "cron": "@daily"}
        schedule = create_schedule(definition=ScheduleDefinition.parse(timing), author=admin)
        Firing.objects.create(schedule=schedule, due_at=timezone.now(), run=run.row)
        question = ask(Recorded(admin))
        session = ClientSession.objects.create(id=uuid4(), attempt=question.run.latest_attempt())
        spent = {"spec": run.row.spec, "person": admin, "usd": 1.5}
        Spending.objects.create(quarter=quarter_of(timezone.now()), **spent)
        self.values = {
            "run_id": run.id,
            "approval_id": question.id,
            "replay_id": replay.id,
            "group": replay.found.get().pk,
            "decision_id": run.row.decisions.first().pk,
            "group_id": DenialGroup.objects.get(hook="walrus").pk,
            "file_id": run.row.changes.files.get().pk,
            "standing_id": standing.pk,
            "seq": run.row.events.filter(type="tool_call").first().seq,
            "last": run.row.last_seq,
            "after": 0,
            "number": 1,
            "token_id": 0,
            "session_id": session.id,
            "question_id": question.id,
            "hook": "locks",
            "path": "a.txt",
        }
        Run.objects.filter(spec__name=HIDDEN).update(scripted=False, cost_usd=1.5)
        # Only now, as it keeps the hidden spec from being launched.
        update_baseline(definition=BASELINE, author=admin)


@cache
def reachable():
    """Each method and route that an operator's role allows."""
    found = []
    for route in dict.fromkeys(routes(get_resolver().url_patterns)):
        star = starred(route)
        methods = {"GET"} | {m for m in ("POST", "PUT", "DELETE") if (m, star) in LEAST}
        methods -= {"PUT", "DELETE"} if star == "/launch" else set()
        if star not in OPEN | NO_SUCH_ROUTE and star != "/api/v1/openapi.json":
            found += [(m, route) for m in sorted(methods) if needed_role(m, route[1:]) != "admin"]
    return found


def requests(values, shared_group):
    """For each route: about the hidden things, and with each filter that can name one."""
    named = {"spec": HIDDEN, "run": values["run_id"], "again": values["run_id"]}
    named |= {"call": values["decision_id"], "group": values["group_id"]}
    for method, route in reachable():
        known = values | {"name": "locks" if "/hooks/" in route else HIDDEN}
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda at, known=known: str(known[at[1]]), route)
        yield method, route, path, {"q": "lock"} if route.endswith("/search") else {}
        if "group_id" in route and method == "GET":
            yield method, route, path.replace(str(values["group_id"]), str(shared_group)), {}
        if method == "GET" and ("<" not in route or route == "/hooks/<str:name>"):
            yield method, route, path, named | {"q": "lock"}
            for name in ("run", "group"):
                if re.search("denials|approval|search", route):
                    words = {"q": "lock"} if route.endswith("/search") else {}
                    yield method, route, path, {name: named[name], **words}
        if route == "/specs/-/bench":
            yield method, route, path, {"spec": HIDDEN}


async def _streamed(reply):
    return b"".join([part async for part in reply])


def reply_to(client, method, route, path, query):
    body = BODIES.get(starred(route), {}) if method != "GET" else None
    if body and route == "/replays/-/spec":
        body = (
            spec_controls().write(SpecDefinition(name="draft").model_dump(mode="json"), "") | body
        )
    send = getattr(client, method.lower())
    as_json = {"content_type": "application/json"} if body is not None and "/api/" in path else {}
    cookies = deepcopy(client.cookies)  # One route signs out.
    with transaction.atomic():
        reply = send(path, body, query_params=query, **as_json)
        content = async_to_sync(_streamed)(reply) if reply.streaming else reply.content
        transaction.set_rollback(True)
    client.cookies = cookies
    text = content.decode(errors="replace") + "".join(map(str, get_messages(reply.wsgi_request)))
    return f"{reply.status_code} {reply.get('Location', '')}\n{NOISE.sub('', text)}"


def client_of(person):
    client = Client()
    client.force_login(person)
    return client


@pytest.fixture
def shared_group(admin, tmp_path):
    """What everyone may see: a spec, and a reviewed group that the hidden spec will add to."""
    store_spec(admin, [LOCKS])
    run = Recorded(admin, spec="work", scripted=False)
    run.deny("Write", {"file_path": "a.lock"}, hook="locks")
    run.end()
    group = DenialGroup.objects.get()
    review_group(group_id=group.pk, review=Review(review="right"), author=admin)
    return group.pk


def test_no_route_tells_an_outsider_anything(admin, operator, shared_group, tmp_path):
    insider = User.objects.create(username="insider", role="operator", password="!")
    set_groups(person=insider, names=["data"], author=admin)
    set_groups(person=operator, names=["web"], author=admin)
    client = client_of(operator)

    before = transaction.savepoint()
    values = Hidden(admin, tmp_path).values
    baseline = Baseline.objects.get()
    asked = list(requests(values, shared_group))
    with_it = [reply_to(client, *each) for each in asked]
    # The same person, so that the replies differ by nothing else.
    set_groups(person=operator, names=["data"], author=admin)
    telling = set()
    for each, seen in zip(asked, with_it, strict=True):
        if each[:2] not in telling and BADGE.sub("", reply_to(client, *each)) != BADGE.sub(
            "", seen
        ):
            telling.add(each[:2])
    transaction.savepoint_rollback(before)
    baseline.save_base(raw=True)  # With the time that it had.
    assert not Spec.objects.filter(name=HIDDEN).exists()

    leaks = []
    for each, seen in zip(asked, with_it, strict=True):
        assert not seen.startswith(("5", "401", "302 /sign-in?")), each
        lines = (text.splitlines() for text in (reply_to(client, *each), seen))
        leaks += unified_diff(*lines, tofile=str(each), n=0, lineterm="")
    assert not leaks, "\n".join(leaks)
    answered = {each[:2] for each, seen in zip(asked, with_it, strict=True) if seen[:3] != "405"}
    untried = [(m, r) for m, r in sorted(answered - telling) if starred(r) not in APART.split()]
    assert not untried, f"An insider learns nothing either, so nothing is shown of {untried}"
    assert set(map(starred, routes(websocket_urlpatterns))) == SOCKETS
