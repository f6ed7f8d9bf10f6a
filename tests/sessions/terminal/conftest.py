"""The real client, whose requests reach the real routes through Django's test client."""

import asyncio
import uuid
from dataclasses import replace

import httpx
import pytest
from django.contrib.auth import get_user_model
from django.test import Client

from dashboard.accounts.services import create_token
from hooks_registry.calls import Call
from hooks_registry.facts.disk import Disk, on_machine
from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.masking import Masker
from sessions.agent.guard_builder import build_guard, file_scope, surroundings_of
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.agent.remote import wire
from sessions.agent.remote.client import Server
from sessions.models import Run

FOLDER = "/home/ann/shop"
NO_PUSH = {
    "name": "no-push",
    "kind": "permissions",
    "config": {"deny": ["Bash(git push:*)"], "ask": ["Bash(make deploy:*)"]},
}


class Wire(httpx.BaseTransport):
    """Keeps what came back, and loses the next `to_lose` answers after the server has acted."""

    def __init__(self):
        self.answers, self.to_lose = [], 0

    def handle_request(self, request):
        headers = {name: request.headers[name] for name in ("Authorization", wire.VERSION_HEADER)}
        answer = Client().generic(
            request.method, request.url.path, request.content, "application/json", headers=headers
        )
        self.answers.append(answer.content.decode())
        if self.to_lose:
            self.to_lose -= 1
            raise httpx.ReadError("lost")
        return httpx.Response(answer.status_code, content=answer.content)


class Laptop:
    def __init__(self, name, role="operator"):
        self.person = get_user_model().objects.create(username=name, role=role)
        self.server = Server("http://testserver", create_token(user=self.person))
        self.wire = self.server._http._transport = Wire()
        self.server._http._mounts = {}

    def open(self, spec="work", **more):
        opening = {"id": uuid.uuid4(), "driver": "terminal", "machine": "ann-laptop", **more}
        return Terminal(self.server.open(wire.Opening(spec=spec, folder=FOLDER, **opening)))


class Terminal:
    """Judges by the chain that the server gave."""

    def __init__(self, session):
        self.session, self.opened = session, session.opened
        spec, machine = self.opened.spec, Disk()
        with on_machine(machine):
            scope = file_scope(spec, FOLDER)
            links = [hook.link(surroundings_of(spec, scope)) for hook in self.opened.chain]
            self.guard = build_guard(spec, scope, links, history=self.opened.history)
        session.queue(wire.Built(snapshot=GuardSnapshot(workspace=FOLDER, machine=machine.facts)))

    @property
    def run(self):
        return Run.objects.get(id=self.opened.run_id)

    def judge(self, command):
        call = Call("Bash", {"command": command}, FOLDER, tool_use_id=f"toolu_{uuid.uuid4().hex}")
        return asyncio.run(self.guard.evaluate_and_count(call))

    def store(self, decision, states=None, **changes):
        record = DecisionRecord.of(replace(decision, **changes), Masker({}))
        return self.session.store(wire.Decided(record=record, states=states or {}))

    def call(self, command, **more):
        self.store(decision := self.judge(command), **more)
        return decision

    def ask(self, decision):
        question = wire.NewQuestion.of(uuid.uuid4(), decision, Masker({}))
        return question.id, self.session.ask(question)


@pytest.fixture
def work(send):
    def work(*hooks, **spec):
        for hook in hooks or [NO_PUSH]:
            send("POST", "/hooks", hook, expect=201)
        names = [hook["name"] for hook in hooks or [NO_PUSH]]
        body = {"name": "work", "tools": ["Bash"], "hooks": names, **spec}
        send("POST", "/specs", body, expect=201)

    return work


@pytest.fixture
def ann(db):
    return Laptop("ann")
