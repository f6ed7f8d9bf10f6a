"""A live run of invented calls, stored and announced as a worker would, with no agent behind it."""

import random
import time

from django.utils import timezone

from dashboard.accounts.services import first_admin
from sessions.record.broadcast import announce
from sessions.record.events import TextDelta
from tests.benchmarks.history import REASON, YEAR
from tests.benchmarks.invented_calls import OBSERVER, invent
from tests.support.recorded import Recorded

CALLS_A_STEP = 4


class PlayedRun:
    def __init__(self):
        self._run = Recorded(first_admin())
        self.url, self._random = self._run.url, random.Random(6)
        self._script = self._play()

    @property
    def events(self):
        return self._run.row.last_seq

    def grow(self, events):
        """By so many events, as fast as they can be stored."""
        for _ in range(events):
            while not next(self._script):
                pass
        self._rest()

    def stream(self, events, a_second):
        """At an even pace, with each text's words between."""
        began = time.monotonic()
        for number in range(1, events + 1):
            while not next(self._script):
                time.sleep(0.005)
            time.sleep(max(began + number / a_second - time.monotonic(), 0))
        self._rest()

    def _rest(self):
        """No worker speaks for it, and the reaper must not take it for lost."""
        self._run.claim.update(heartbeat_at=timezone.now() + YEAR)

    def _play(self):
        """Yields True after storing an event, and False after announcing a word."""
        run = self._run
        while True:
            for _ in range(48):
                yield from self._step(None)
            task = run.request("Agent", {"subagent_type": "tester", "description": "Run the tests"})
            yield True
            run.decide(task)
            yield True
            for _ in range(12):
                yield from self._step(task["tool_use_id"])
            run.finish(task)
            yield True

    def _step(self, parent):
        run, calls = self._run, list(invent(self._random, "billing", CALLS_A_STEP))
        for word in calls[0].saying.split():
            delta = TextDelta(text=f"{word} ", parent_tool_use_id=parent)
            announce(run.id, {"type": delta.type, "data": delta.model_dump()})
            yield False
        run.say(calls[0].saying, parent)
        yield True
        for made in calls:
            call = run.request(made.tool, made.input, parent)
            yield True
            denied = made.objector not in (None, OBSERVER)
            denial = {"verdict": "deny", "hook": made.objector, "version": 1, "reason": REASON}
            run.decide(call, **(denial if denied else {}))
            yield True
            run.finish(call, REASON if denied else made.result, ran=not denied)
            yield True
