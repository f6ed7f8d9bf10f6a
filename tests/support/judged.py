"""Runs whose calls a live chain has judged and stored, with no agent."""

import asyncio
import json

from hooks_registry.calls import Call
from hooks_registry.registry.definitions import HookDefinition
from sessions.agent.session_config import SessionConfig
from sessions.base.lease import REPLAY_LEASE
from sessions.configuration.hooks import create_hook
from sessions.configuration.specs import create_spec
from sessions.models import Decision
from sessions.options import build_session_options
from sessions.review.replay import services
from sessions.review.replay.request import ReplayRequest
from sessions.review.replay.working import work
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.worker.attempt.preparation import store_snapshot


def store_spec(author, hooks, **spec):
    for hook in hooks:
        create_hook(definition=HookDefinition.parse(hook), author=author)
    usual = {"name": "work", "script": "tour", "hooks": [hook["name"] for hook in hooks]}
    usual |= {"tools": ["Read", "Write", "Edit", "Grep", "Bash", "WebFetch"]}
    usual |= {"sandbox": {"enabled": False}}
    create_spec(definition=SpecDefinition.parse(usual | spec), author=author)


def judged_run(author, workspace, calls, ask=None, secrets=None, spec="work"):
    """`calls` are pairs of a tool and its input."""
    run = launch_run(launch=Launch(spec=spec, prompt="Work."), author=author)
    attempt, records = run.latest_attempt(), []

    async def keep(record):
        records.append(json.loads(record.model_dump_json()))

    config = SessionConfig(
        workspace, secrets or {}, ask, record=keep, chain=attempt.chain, private=not run.in_place
    )
    built = build_session_options(config, workspace.parent / str(run.id), attempt.spec)
    store_snapshot(attempt, built)

    async def decide():
        for number, (tool, given) in enumerate(calls):
            if number % 3 == 0:
                built.guard.new_turn()
            known = {"tool_use_id": f"toolu_{number}", "home": built.dispatcher.home}
            await built.guard.decide(Call(tool, given, str(workspace), **known))

    asyncio.run(decide())
    rows = (Decision(run=run, attempt=attempt, seq=n, **r) for n, r in enumerate(records, 1))
    Decision.objects.bulk_create(rows)
    return run


def replayed(author, **request):
    wanted = ReplayRequest.parse({"spec": "work", **request})
    replay = services.start_replay(request=wanted, author=author)
    assert REPLAY_LEASE.take(replay.id)
    work(replay)
    return services.get_replay(replay_id=replay.id, viewer=replay.author)
