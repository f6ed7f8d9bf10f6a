"""Invented runs, written in bulk: a history to measure pages on."""

import random
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from hooks_registry.definitions import HookDefinition
from hooks_registry.models import HookVersion
from sessions.models import Approval, Attempt, Decision, Event, Run
from sessions.services.hooks import create_hook
from sessions.services.specs import create_spec
from sessions.specs.definition import SpecDefinition

HOOKS = ["no-force-push", "trusted-sites", "protect-ci", "no-sudo", "lockfiles", "no-prod-db"]
TOPICS = ["billing", "checkout", "invoices", "sign-in", "exports", "webhooks", "reports", "cache"]
ENDINGS = ["succeeded"] * 16 + ["failed", "failed", "stopped", "cancelled"]


class History:
    def __init__(self, author):
        self.author, self.random = author, random.Random(6)
        for name in HOOKS:
            body = {"name": name, "kind": "domain_allowlist", "config": {"domains": ["pypi.org"]}}
            create_hook(definition=HookDefinition.parse(body), author=author)
        self.versions = list(HookVersion.objects.all())
        self.specs = [
            create_spec(definition=SpecDefinition.parse({"name": n, "hooks": HOOKS}), author=author)
            for n in ("fix-tests", "research", "upgrade")
        ]

    @transaction.atomic
    def add_run(self, days_ago, calls=49):
        """It has four events a call, and four more."""
        pick, at = self.random.choice, timezone.now() - timedelta(days=days_ago)
        topic, spec, ending = pick(TOPICS), pick(self.specs), pick(ENDINGS)
        prompt = f"Fix the failing {topic} tests and explain the cause."
        times = {"created_at": at, "started_at": at, "ended_at": at}
        run = Run.objects.create(
            spec=spec, author=self.author, prompt=prompt, state=ending, mode="guided", **times
        )
        body = spec.definition.model_dump(mode="json")
        attempt = Attempt.objects.create(run=run, number=1, spec_body=body, chain_body=[], **times)
        attempt.hook_versions.set(self.versions)
        entries = [("user_message", {"text": prompt, "author": "admin", "attachments": []})]
        decisions = []
        for number in range(calls):
            path = f"src/{topic}/step_{self.random.randrange(50_000)}.py"
            hook = pick(HOOKS[:4] + HOOKS[:2] + HOOKS[:1]) if self.random.random() < 0.03 else None
            command = "git push --force origin main" if hook else f"pytest -q {path}"
            call = {"tool_use_id": f"toolu_{number}", "tool_name": "Bash"}
            call["tool_input"] = {"command": command}
            said = call | {"verdict": "deny" if hook else "allow", "hook": hook, "version": 1}
            said |= {"source": "hook", "reason": "Push to a new branch instead." if hook else ""}
            row = {"cwd": "/w", "mode": "guided", "masked": False, "steps": [], "disk": {}}
            seq = len(entries) + 3
            decisions.append(Decision(run=run, attempt=attempt, seq=seq, ts=at, **row, **said))
            output = f"{path} ....F\nFAILED test_total - AssertionError: {number} != 42\n1 failed"
            entries += [
                ("text", {"text": f"The {topic} total looks wrong, so I will run the tests."}),
                ("tool_call", call),
                ("decision", said | {"observed": [], "rewritten_by": []}),
                ("tool_result", call | {"result": output, "ran": not hook, "is_error": bool(hook)}),
            ]
        for row in Decision.objects.bulk_create(decisions):
            entries[row.seq - 1][1]["id"] = row.pk
        waited = timedelta(seconds=self.random.expovariate(1 / 120))
        asked = {"tool_name": "Bash", "tool_input": {}, "asks": [], "deadline": at}
        approval = Approval.objects.create(
            run=run, status="approved", created_at=at - waited, answered_at=at, **asked
        )
        answer = {"id": str(approval.id), "tool_use_id": "toolu_0", "status": "approved"}
        entries += [
            ("answer", answer | {"standing": False, "note": "", "answers": None}),
            ("usage", {"cost_usd": self.random.uniform(0.1, 1.5)}),
            ("state", {"state": ending, "reason": ""}),
        ]
        Event.objects.bulk_create(
            Event(
                run=run,
                seq=seq,
                ts=at,
                type=kind,
                data=data,
                tool_use_id=data.get("tool_use_id", ""),
            )
            for seq, (kind, data) in enumerate(entries, 1)
        )
        Run.objects.filter(id=run.id).update(last_seq=len(entries), call_count=calls)
        return run
