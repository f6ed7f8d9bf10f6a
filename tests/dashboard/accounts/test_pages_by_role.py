"""Every page opens for each role that may read it, and offers nothing that the role is refused."""

import re
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import get_resolver, resolve

from dashboard.accounts.access import why_refused
from sessions.configuration.groups import set_groups
from sessions.configuration.secrets import put_secret
from sessions.models import DenialGroup
from tests.dashboard.accounts.test_keeping_to_the_spec import ask
from tests.dashboard.accounts.test_roles import OPEN, ROLES, routes, starred
from tests.support.chain import rule
from tests.support.changed import Changed
from tests.support.judged import judged_run, replayed, store_spec
from tests.support.recorded import Recorded

LOCKS = rule("locks", "deny", "Write", "file_path", "glob", "*.lock")
VOID = {"br", "hr", "img", "input", "link", "meta", "col", "wbr"}


class Offers(HTMLParser):
    """Each request that a page's controls would make, but for those hidden from the role."""

    def __init__(self, role, path):
        super().__init__()
        self.role, self.path, self.open, self.found = role, path, [], set()

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        closed = ROLES.index(given.get("data-needs", "viewer")) > ROLES.index(self.role)
        inherited = self.open[-1] if self.open else {}
        state = {
            "closed": closed or inherited.get("closed"),
            "disabled": "disabled" in given or inherited.get("disabled"),
            "form": given if tag == "form" else inherited.get("form"),
        }
        if tag not in VOID:
            self.open.append(state)
        if state["closed"]:
            return
        if tag == "a" and given.get("href", "").startswith("/"):
            self.found.add(("GET", given["href"]))
        if not state["disabled"]:
            self.found |= {
                (m, given[key]) for m in ("GET", "POST") if (key := f"hx-{m.lower()}") in given
            }
            if tag == "button" and state["form"] and given.get("type") != "button":
                action = given.get("formaction") or state["form"].get("action") or self.path
                self.found.add((state["form"].get("method", "get").upper(), action))

    def handle_endtag(self, tag):
        if tag not in VOID:
            self.open.pop()


@pytest.fixture
def paths(admin, operator, api, tmp_path):
    """A path for each page, about things that exist."""
    store_spec(admin, [LOCKS])
    judged_run(admin, tmp_path, [("Write", {"file_path": "a.lock"})])
    replay = replayed(admin, hooks=[rule("locks", "ask", "Write", "file_path", "glob", "*.lock")])
    work = Changed(operator, tmp_path / "work")
    work.start()
    work.run.deny("Write", {"file_path": "a.lock"}, hook="locks")
    work.record({"a.txt": "a"})
    work.run.end()
    waiting = Recorded(operator)
    set_groups(person=operator, names=["work"], author=admin)
    for value in ("replaced-4711", "kept-safe-4711"):
        put_secret(name="work", value=value, author=admin)
    for route, body in {
        "schedules": {"spec": "work", "prompt": "Go.", "cron": "@daily"},
        "webhooks": {"url": "https://hooks.invalid/", "format": "slack"},
    }.items():
        api.post(f"/api/v1/{route}", {"name": "work", **body}, "application/json")
    values = {
        "run_id": work.run.id,
        "approval_id": ask(waiting).id,
        "replay_id": replay.id,
        "decision_id": work.run.row.decisions.get().pk,
        "group_id": DenialGroup.objects.get().pk,
        "file_id": work.run.row.changes.files.get().pk,
        "seq": work.run.row.events.get(type="tool_call").seq,
        "username": "operator",
        "kind": "rule",
        "group": replay.found.get().pk,
        "after": 0,
        "last": work.run.row.last_seq,
    }

    def path(route):
        known = values | {"name": "locks" if route.startswith("/hooks") else "work"}
        return re.sub(r"<\w+:(\w+)>", lambda found: str(known.get(found[1], 1)), route)

    every = routes(get_resolver().url_patterns)
    pages = [r for r in every if not r.startswith("/api/") and starred(r) not in OPEN]
    return [*(path(page) + "?days=0" * page.endswith("/disk/free") for page in pages), waiting.url]


def test_each_role_opens_its_pages_and_is_offered_only_what_it_may_do(
    paths, admin, operator, viewer
):
    wrong = []
    for person in (viewer, operator, admin):
        client = Client()
        client.force_login(person)
        for path in paths:
            if why_refused(person, "GET", resolve(urlsplit(path).path).route):
                continue
            reply = client.get(path)
            if reply.status_code not in (200, 204, 302, 405):
                wrong.append(f"{path} gives {person} {reply.status_code}")
            offers = Offers(person.role, path)
            offers.feed("" if reply.streaming else reply.text)
            wrong += [
                f"{path} offers {person} {method} {url}"
                for method, url in sorted(offers.found)
                if why_refused(
                    person, method, resolve(urlsplit(url).path or urlsplit(path).path).route
                )
            ]
    assert not wrong, "\n".join(wrong)
