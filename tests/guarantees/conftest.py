"""The product's promises, through the real Redis, worker and CLI."""

import uuid

import pytest

from tests.support.steps import delegate, in_turn


class Agent:
    """Makes calls as the main agent or as a subagent."""

    def __init__(self, stack, subagent):
        self.stack, self.type = stack, subagent

    def launch(self, calls, spec=None, hooks=(), **options):
        spec = spec or {}
        if self.type:
            calls = [delegate(self.type, *calls)]
            self._prompt = calls[0]["input"]["prompt"]
            spec = {**spec, "subagents": {self.type: {}}}
        self._run = self.stack.launch(in_turn(*calls), spec, hooks, **options)
        return self._run

    def results(self):
        return self.stack.model.results(self._prompt) if self.type else self._run.results()

    def denied_by(self):
        denials = self._run.denials()
        assert all(denial["agent_type"] == self.type for denial in denials)
        return [denial["hook"] for denial in denials]


@pytest.fixture(params=[None, "helper"], ids=["main agent", "subagent"])
def agent(request, stack):
    return Agent(stack, request.param)


@pytest.fixture
def workspace(stack):
    """A new folder, alone in its parent, so that a test can put files beside it."""
    folder = stack.root / uuid.uuid4().hex / "workspace"
    folder.mkdir(parents=True)
    return folder
