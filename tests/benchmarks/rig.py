"""Hookboard and the bare SDK, side by side on one scripted model that notes when it is asked."""

import json
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sessions.scripted import ScriptedModel, messages_api
from sessions.scripted.conversations import Conversation, Conversations
from tests.benchmarks import bare
from tests.benchmarks.hooks import TEN
from tests.support import web
from tests.support.agent import bash
from tests.support.own_environment import forget_the_developers_variables
from tests.support.stack import Stack, accepted


class _Timed(Conversations):
    def __init__(self):
        super().__init__(Conversation([], {}))
        self.asked = defaultdict(list)
        self.last = {}

    def reply(self, request):
        prompt = messages_api.opening(request)[-1]
        self.asked[prompt].append(time.monotonic())
        self.last[prompt] = request
        return super().reply(request)


class Rig:
    def __init__(self, stack, bare_process):
        self.stack, self._bare = stack, bare_process
        self._timed = stack.model._conversations
        for hook in TEN:
            accepted(stack.api.post("/hooks", json=hook))
        for name, enabled in (("open", False), ("sandboxed", True), ("set-up", True)):
            spec = {"name": name, "tools": ["Bash"], "sandbox": {"enabled": enabled}}
            spec |= {"setup": "true"} if name == "set-up" else {}
            accepted(stack.api.post("/specs", json=spec | {"hooks": [h["name"] for h in TEN]}))

    def prompt(self, calls):
        """A new prompt, to which the model makes that many Bash calls, no two alike."""
        prompt = f"Benchmark {uuid.uuid4().hex}"
        self.stack.model.serve(prompt, [bash(f"echo step {number}") for number in range(calls)])
        return prompt

    def asked(self, prompt, calls):
        """When the model got each request. Fails unless every call really ran."""
        told = [
            text
            for message in self._timed.last[prompt]["messages"]
            for block in messages_api.blocks(message["content"])
            if block["type"] == "tool_result"
            for text in messages_api.texts([block])
        ]
        assert [text.split("\n")[0] for text in told] == [f"step {n}" for n in range(calls)], told
        return self._timed.asked[prompt]

    def finished(self, prompts, calls):
        return all(len(self._timed.asked[prompt]) > calls for prompt in prompts)

    def bare(self, prompts, **how):
        return self._bare.submit(bare.sessions, prompts, self.stack.model.env, **how).result()

    def launch(self, prompt, *, sandbox=False, setup=False):
        body = {"spec": "set-up" if setup else "sandboxed" if sandbox else "open", "prompt": prompt}
        return accepted(self.stack.api.post("/runs", json=body)).json()["id"]

    def socket_address(self, run_id):
        return f"{self.stack.url.replace('http', 'ws', 1)}/ws/runs/{run_id}"

    @property
    def credentials(self):
        return {"Authorization": f"Bearer {self.stack.token}"}

    def watch(self, run_id):
        """Follows the run to its end, on the socket that its page uses."""
        address = f"{self.socket_address(run_id)}?view=page"
        with web.connect(address, additional_headers=self.credentials) as socket:
            for frame in map(json.loads, socket):
                if frame.get("live") is False:
                    assert frame["state"] == "succeeded", self.stack.log
                    return


@contextmanager
def rig(*flags):
    forget_the_developers_variables()
    model = ScriptedModel()
    model._conversations = _Timed()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        stack = Stack(folder, cleanup.enter_context(model), *flags)
        cleanup.callback(stack.close)
        yield Rig(stack.start(), cleanup.enter_context(bare.bare_process()))
