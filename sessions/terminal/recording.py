"""Storing what a client reports, through the same `RunStore` as a worker's."""

import json
from collections import OrderedDict
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from hooks_registry.models import Actor
from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, storable_text
from sessions.agent.remote import wire
from sessions.base.encryption import seal
from sessions.configuration.secrets import current_masker
from sessions.models import DENYING, Attempt, ClientSession, Run, State
from sessions.record import events
from sessions.record.journal import unnumbered
from sessions.record.store import RunStore
from sessions.runs.budgets import add_spending
from sessions.terminal import untrusted
from sessions.terminal.liveness import hold_session
from sessions.terminal.questions import expire_questions, keep_own_answer
from sessions.terminal.verdicts import vouched_for

_KEPT_STORES = 64
_stores: OrderedDict[tuple[UUID, int], RunStore] = OrderedDict()
"""By session and the last number received. A store knows the hooks' states, and reading those
anew for each call would make a session slower the longer it is."""


def store_batch(*, session_id: UUID, batch: wire.Batch, person: Actor) -> wire.Receipt:
    # Masking a long input takes time, so it is done before the database is locked.
    masker = current_masker() if batch.entries else Masker({})
    for entry in batch.entries:
        untrusted.check_item(entry.item)
    items = [untrusted.masked(entry.item, masker) for entry in batch.entries]
    with transaction.atomic():
        session = hold_session(session_id, person)
        run = session.attempt.run
        if run.state == State.WAITING:
            expire_questions(run)
        store = _stores.pop((session_id, session.received), None)
        store = store or RunStore(session.attempt, run_is_held=True)
        store.attempt = session.attempt
        writer, refused = _Writer(store, batch.sent_at), {}
        for entry, item in zip(batch.entries, items, strict=True):
            if entry.number > session.received:
                session.received, why = entry.number, writer.write(entry, item)
            else:
                why = session.refused.get(str(entry.number))
            if why:
                refused[entry.number] = why
        store.append()
        if batch.entries:
            ClientSession.objects.filter(id=session_id).update(
                received=session.received, refused=refused
            )
        if not writer.wrote:
            Run.objects.filter(id=run.id).update(heartbeat_at=timezone.now())
    _stores[session_id, session.received] = store
    with suppress(KeyError):  # Another thread may have taken the oldest.
        if len(_stores) > _KEPT_STORES:
            _stores.popitem(last=False)
    return wire.Receipt(cancelled_by=run.cancelled_by, refused=refused)


class _Writer:
    """Turns one batch's entries into events and decisions. The caller holds the run."""

    def __init__(self, store: RunStore, sent_at: datetime) -> None:
        self._store, self._attempt, self._run = store, store.attempt, store.attempt.run
        self._sent_at, self._now = sent_at, timezone.now()
        self.wrote = False

    def write(self, entry: wire.BatchEntry, item: wire.Item) -> str | None:
        """`item` is the entry's, masked. Returns why a decision was stored as a denial instead."""
        # Only the difference between the client's times counts, so its clock may be wrong.
        age = max(self._sent_at - entry.at, timedelta(0))
        self._at = self._now - min(age, self._now - self._attempt.created_at)
        run = self._run
        match item:
            case wire.Decided():
                assert isinstance(entry.item, wire.Decided)
                return self._decision(item, entry.item.record)
            case wire.Built():
                unbuilt = Attempt.objects.filter(id=self._attempt.pk)
                unbuilt.update(setting=item.snapshot.model_dump(mode="json"))
            case wire.Started():
                cli_id = storable_text(item.conversation)
                _, is_new = run.client_conversations.get_or_create(cli_id=cli_id)
                started = {"model": item.model, "cli_version": item.cli_version}
                if is_new:
                    self._queue(events.SessionStarted(tools=[], **started))
            case wire.Prompted():
                text = cut(item.text)
                Run.objects.filter(id=run.id, prompt="").update(prompt=text)
                self._queue(events.UserMessage(text=text, author=str(run.author)))
            case wire.Said():
                self._queue(events.AgentText(**cut(item.model_dump(exclude={"type"}))))
            case wire.Finished():
                self._queue(events.ToolResult(**cut(item.model_dump(exclude={"type"}))))
            case wire.Spent():
                run.cost_usd = round((run.cost_usd or 0) + item.cost_usd, 6)
                run.input_tokens += item.input_tokens
                run.output_tokens += item.output_tokens
                totals = {name: getattr(run, name) for name in events.Usage.model_fields}
                Run.objects.filter(id=run.id).update(**totals)
                self._queue(events.Usage(**totals))
                add_spending(run.spec_id, item.cost_usd, run.author, own_account=True)
            case wire.Noticed():
                self._queue(events.Notice(level=item.level, text=cut(item.text, 10_000)))
            case wire.Noted():
                self._queue(events.HookActed(**cut(item.record.model_dump())))
            case wire.Reacted():
                self._store.unsaved_states |= item.states
                self._queue(events.HookInput(**item.record.model_dump()))
        return None

    def _queue(self, event: events.EventData) -> None:
        self.wrote = True
        self._store.queued.append(unnumbered(event)._replace(ts=self._at))

    def _decision(self, item: wire.Decided, sent: DecisionRecord) -> str | None:
        self.wrote = True
        record, refusal = vouched_for(item.record, self._attempt)
        if record.hook:
            record.hook = record.hook[: untrusted.MAX_HOOK_NAME]  # A mask may be longer.
        record.masked |= (sent.tool_input, sent.first_input) != (
            item.record.tool_input,
            item.record.first_input,
        )
        record.states = {} if record.verdict in DENYING else item.states
        call = self._run.events.filter(tool_use_id=record.tool_use_id, type=events.ToolCall.type)
        again = bool(record.tool_use_id) and call.exists()
        if record.tool_use_id and not again:
            given = record.tool_input if record.first_input is None else record.first_input
            self._queue(
                events.ToolCall(
                    tool_use_id=record.tool_use_id,
                    tool_name=record.tool_name,
                    tool_input=cut(given),
                    parent_tool_use_id=item.parent_tool_use_id,
                )
            )
        seq = self._store.store_decision(record, again=again)
        if refusal is None:
            keep_own_answer(record, self._run)
        if _outcome(sent) != _outcome(item.record):
            told = {"verdict": record.verdict, "reason": refusal or sent.reason}
            sealed = seal(json.dumps(_outcome(sent.model_copy(update=told))))
            self._run.unmasked_outcomes.create(seq=seq, sealed=sealed)
        return refusal


def _outcome(record: DecisionRecord) -> list[object]:
    return [record.tool_name, record.tool_input, record.verdict, record.reason, record.tool_use_id]
