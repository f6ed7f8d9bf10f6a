"""A year of invented runs, written in bulk: a history to measure pages on."""

import json
import random
from datetime import timedelta
from functools import cache
from types import SimpleNamespace

from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from hooks_registry.builtins import BUILT_INS
from hooks_registry.models import HookVersion
from hooks_registry.registry.definitions import HookDefinition
from sessions.base.days import quarter_of
from sessions.configuration.hooks import create_hook
from sessions.configuration.specs import create_spec
from sessions.models import (
    MAIN_AGENT,
    Approval,
    Attempt,
    Decision,
    DenialGroup,
    DenialTally,
    Event,
    GroupedDenial,
    NextAction,
    Run,
    Spending,
)
from sessions.review.denials.grouping import objections_in
from sessions.review.digest.digesting import digest
from sessions.specs.definition import SpecDefinition
from tests.benchmarks.invented_calls import OBSERVER, TOPICS, WORKSPACE, invent

HOOKS = ["no-force-push", "trusted-sites", "protect-ci", "no-sudo", "dangerous", "no-prod-db"]
HOOKS += ["no-secrets", OBSERVER]
SPECS = {"fix-tests": 40, "review": 20, "upgrade": 15, "research": 10, "docs": 8, "triage": 4}
SPECS |= {"migrate": 2, "release": 1}
ACCESS = {name: {"view": ["data"]} for name in ("upgrade", "research", "migrate")}
ACCESS |= {name: {"view": ["data"], "launch": ["web"]} for name in ("fix-tests", "review")}
"""The group `web` is kept from a quarter of the runs."""
SUBAGENTS = {"tester": 6, "reviewer": 3, "scout": 1}
ENDINGS = {"succeeded": 80, "failed": 10, "stopped": 5, "cancelled": 4, "lost": 1}
REASON = "This is not allowed here. Ask a maintainer, or work on a new branch instead."
YEAR = timedelta(days=365)
LIVE_RUNS = 4


class History:
    def __init__(self, author):
        self.author, self.random = author, random.Random(6)
        for name in HOOKS:
            body = {"name": name, "kind": "domain_allowlist", "config": {"domains": ["pypi.org"]}}
            create_hook(definition=HookDefinition.parse(body), author=author)
        self.versions = list(HookVersion.objects.all())
        body = {
            "hooks": [{"name": name, "observe": name == OBSERVER} for name in HOOKS],
            "subagents": {name: {"description": name} for name in SUBAGENTS},
        }
        self.specs = {
            name: create_spec(
                definition=SpecDefinition.parse(
                    {"name": name, "access": ACCESS.get(name, {})} | body
                ),
                author=author,
            )
            for name in SPECS
        }
        self.groups, self.tallies, self.members = {}, {}, []
        self.events = self.decisions = 0

    def fill(self, events):
        """Until there are that many, spread evenly over the year up to now. Call it once."""
        start = timezone.now() - YEAR - timedelta(hours=1)
        with transaction.atomic(), connection.cursor() as cursor:
            while self.events < events:
                ending = self._pick(ENDINGS)
                self._add_run(start + YEAR * self.events / events, ending)
            # The same at every size, since a page with a live run's denials looks up their sequels.
            self.random.seed(7)
            for _ in range(LIVE_RUNS):
                self._add_run(start + YEAR, "running")
            DenialGroup.objects.bulk_create(self.groups.values())
            DenialTally.objects.bulk_create(self.tallies.values())
            GroupedDenial.objects.bulk_create(self.members)
            for statement in connection.ops.sequence_reset_sql(no_style(), [Decision]):
                cursor.execute(statement)
        while digest(2000):
            pass

    def _pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _add_run(self, at, state):
        topic, spec = self.random.choice(TOPICS), self.specs[self._pick(SPECS)]
        prompt = f"Fix the failing {topic} tests and explain the cause."
        run = Run(spec=spec, author=self.author, prompt=prompt, state=state, mode="guided")
        run.workspace, run.cost_usd = WORKSPACE, self.random.uniform(0.1, 1.5)
        run.created_at = run.queued_at = run.started_at = at
        run.ended_at = None if run.is_live else at + timedelta(minutes=9)
        run.heartbeat_at = at + YEAR  # So that no reaper takes a live one for lost.
        attempt = Attempt(run=run, number=1, spec_body=spec.body, chain_body=[], created_at=at)
        entries = [("user_message", {"text": prompt, "author": "admin", "attachments": []})]
        calls = self._calls(run, topic, entries)
        waited = timedelta(seconds=self.random.expovariate(1 / 120))
        asked = {"tool_name": "Bash", "tool_input": {}, "asks": [], "deadline": at}
        approval = Approval(run=run, status="approved", created_at=at - waited, **asked)
        approval.answered_at = at
        answer = {"id": str(approval.id), "tool_use_id": "toolu_0", "status": "approved"}
        entries += [
            ("answer", answer | {"standing": False, "note": "", "answers": None}),
            ("usage", {"cost_usd": run.cost_usd}),
            ("state", {"state": state, "reason": ""}),
        ]
        run.last_seq, run.call_count = len(entries), len(calls)
        run.denial_count = sum(call["verdict"] == "deny" for call, _ in calls)
        for row in (run, attempt, approval):
            row.save(force_insert=True)
        place = {"quarter": quarter_of(at), "spec": spec, "person": self.author}
        Spending.objects.get_or_create(**place, defaults={"usd": run.cost_usd})
        attempt.hook_versions.add(*self.versions)
        self._write(run, attempt, entries, calls)
        for (call, objector), (after, _) in zip(calls, [*calls[1:], (None, None)], strict=True):
            if objector:
                self._group(run, call, objector, after)

    def _calls(self, run, topic, entries):
        """Adds their events. A run has 50 calls on average, and a subagent makes its last third."""
        count, calls = 1 + int(self.random.expovariate(1 / 50)), []
        subagent = self._pick(SUBAGENTS)
        for number, made in enumerate(invent(self.random, topic, count)):
            agent = subagent if number > count * 2 / 3 else None
            hook = None if made.objector == OBSERVER else made.objector
            named = {"tool_use_id": f"toolu_{number}", "tool_name": made.tool}
            call = named | {"tool_input": made.input}
            self.decisions += 1
            said = call | {"id": self.decisions, "verdict": "deny" if hook else "allow"}
            said |= {"hook": hook, "version": hook and 1, "reason": REASON if hook else ""}
            said |= {"source": "hook" if hook else "otherwise", "agent_type": agent}
            seen = {"hook": OBSERVER, "version": 1, "verdict": "deny", "reason": REASON}
            observed = [seen] if made.objector == OBSERVER else []
            told = {"result": REASON if hook else made.result, "ran": not hook}
            entries += [
                ("text", {"text": made.saying}),
                ("tool_call", call),
                ("decision", said | {"observed": observed, "rewritten_by": []}),
                ("tool_result", named | told | {"is_error": bool(hook), "duration_ms": 12}),
            ]
            calls.append((said | {"seq": len(entries) - 1, "agent_id": agent}, made.objector))
        return calls

    def _write(self, run, attempt, entries, calls):
        both = {
            "run_id": run.id.hex,
            "ts": connection.ops.adapt_datetimefield_value(run.created_at),
        }
        usual = both | {"attempt_id": attempt.pk, "cwd": WORKSPACE, "mode": "guided"}
        usual |= {"masked": False, "disk": "{}"}
        decisions = [
            usual | call | {"tool_input": json.dumps(call["tool_input"]), "steps": _steps(objector)}
            for call, objector in calls
        ]
        _insert(Decision, decisions)
        events = [
            {**both, "seq": seq, "type": kind, "data": json.dumps(data), "digested": False}
            | {"tool_use_id": data.get("tool_use_id", "")}
            for seq, (kind, data) in enumerate(entries, 1)
        ]
        _insert(Event, events)
        self.events += len(events)

    def _group(self, run, call, objector, after):
        """What storing the decision and ending its run would do, without a query for each."""
        steps = [SimpleNamespace(**step) for step in json.loads(_steps(objector))]
        record = SimpleNamespace(**call, steps=steps, cwd=WORKSPACE)
        [objection] = objections_in(record, WORKSPACE)
        at, key, agent = run.created_at, objection.key, call["agent_type"] or MAIN_AGENT
        if key not in self.groups:
            review = self._pick({"": 7, "right": 2, "false_alarm": 1})
            reviewed = {"review": review, "reviewed_by": self.author, "reviewed_at": at}
            self.groups[key] = DenialGroup(
                key=key,
                reason=REASON,
                first_at=at,
                **objection.identity,
                **(reviewed if review else {}),
            )
        group, place = self.groups[key], (key, quarter_of(at), run.spec_id, agent)
        if place not in self.tallies:
            self.tallies[place] = DenialTally(
                group=group, quarter=quarter_of(at), spec=run.spec, agent=agent, first_at=at
            )
        member = GroupedDenial(group=group, tally=self.tallies[place], decision_id=call["id"])
        member.version, member.reason = objection.version, REASON
        if not (objection.observed or run.is_live):
            member.sequel = NextAction.GAVE_UP
            if after:
                same = after["tool_input"] == call["tool_input"]
                member.sequel = NextAction.RETRIED if same else NextAction.ANOTHER_WAY
                member.next_call_id = after["id"]
        self.members.append(member)
        for totals in (group, member.tally):
            totals.last_at = at
            for name in filter(None, ("count", member.sequel)):
                setattr(totals, name, getattr(totals, name) + 1)


@cache
def _steps(objector):
    """What each hook of the chain said, up to the one that objected."""
    names = [*(built_in.name for built_in in BUILT_INS), *HOOKS]
    silent = {"version": 1, "verdict": None, "reason": "", "new_input": None, "context": ""}
    silent |= {"end_turn": False, "again": False, "fault": False, "ms": 0.012}
    steps = [{"hook": name, "observe": name == OBSERVER, **silent} for name in names]
    if objector:
        steps = steps[: names.index(objector) + 1]
        steps[-1] |= {"verdict": "deny", "reason": REASON}
    return json.dumps(steps)


def _insert(model, rows):
    """Several times quicker than `bulk_create`."""
    columns, marks = ", ".join(rows[0]), ", ".join(["%s"] * len(rows[0]))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks})",
            [tuple(row.values()) for row in rows],
        )
