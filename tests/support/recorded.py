"""Runs that are written straight into the database, for tests of what shows them."""

import pytest

from hooks_registry.record.records import DecisionRecord
from sessions.configuration.specs import create_spec
from sessions.models import Run, Spec, State
from sessions.record import events
from sessions.record.store import RunStore
from sessions.runs.endings import Ending
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.worker.attempt.claim import Claim


class Recorded:
    def __init__(self, author, prompt="Tidy up.", spec="tidy", started=True, hooks=(), **fields):
        if not Spec.objects.filter(name=spec).exists():
            definition = SpecDefinition.parse({"name": spec, "script": "tour", "hooks": [*hooks]})
            create_spec(definition=definition, author=author)
        run = launch_run(launch=Launch(spec=spec, prompt=prompt), author=author)
        self.id, self.url, self.author = run.id, f"/runs/{run.id}", author
        if started:
            self.start()
        Run.objects.filter(id=run.id).update(**fields)
        self._calls = 0

    @property
    def row(self):
        return Run.objects.get(id=self.id)

    def start(self):
        self.claim = Claim.take(self.row.latest_attempt().pk, "test")
        self.store = RunStore(self.claim.attempt, self.claim.token)

    def say(self, text, parent=None):
        self.store.append(events.AgentText(text=text, parent_tool_use_id=parent))

    def request(self, tool, tool_input, parent=None):
        self._calls += 1
        call = {"tool_use_id": f"toolu_{self._calls}", "tool_name": tool, "tool_input": tool_input}
        self.store.append(events.ToolCall(**call, parent_tool_use_id=parent))
        return call

    def decide(self, call, **decision):
        unset = ("hook", "version", "answered_by", "first_input", "agent_id", "agent_type")
        usual = {"verdict": "allow", "reason": "", "source": "hook", "mode": "guided", "cwd": "/w"}
        usual |= {"masked": False, "steps": [], "disk": {}, **dict.fromkeys(unset)}
        self.store.store_decision(DecisionRecord(**usual | call | decision))

    def finish(self, call, result="Done.", ran=True):
        told = {"result": result, "is_error": not ran, "ran": ran, "duration_ms": 12}
        self.store.append(events.ToolResult(**call, **told))

    def call(self, tool, tool_input, result="Done.", parent=None, **decision):
        call = self.request(tool, tool_input, parent)
        self.decide(call, **decision)
        self.finish(call, result, ran=decision.get("verdict", "allow") == "allow")
        return call

    def deny(self, tool, tool_input, hook="no-way", version=1, reason="Not here.", **more):
        by = {"hook": hook, "version": version, "reason": reason}
        return self.call(tool, tool_input, verdict="deny", **by, **more)

    def end(self, state="succeeded", reason=""):
        # An unread message would make the ending a follow-up.
        self.row.messages.update(delivered=True, status="read")
        self.claim.end(Ending(State(state), reason))
        return self


@pytest.fixture
def record(admin):
    """record(prompt, spec=, started=, **fields of the run): a running run with no worker."""
    return lambda *arguments, **options: Recorded(admin, *arguments, **options)
