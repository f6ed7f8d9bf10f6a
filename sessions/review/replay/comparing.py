"""One attempt's recorded calls, judged by a draft and compared with the record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hooks_registry.calls import Call, Mode, changed_fields, same_input
from hooks_registry.decisions import ChainDecision
from hooks_registry.facts.disk import on_machine
from hooks_registry.facts.tools import NETWORK_ACCESS
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.redaction import cut
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.models import DENYING, Attempt, Doubt, ReplayedCall, VerdictChange
from sessions.review.denials.shapes import shape_of
from sessions.review.replay.recorded_calls import RecordedCall
from sessions.review.replay.recorded_events import RecordedEvent, events_of
from sessions.review.replay.replay_guard import ReplayGuard
from sessions.review.replay.snapshot import RecordedDisk
from sessions.specs.baseline import in_force
from sessions.specs.definition import SpecDefinition

_NEWLY = {
    "allow": VerdictChange.NEWLY_ALLOWED,
    "ask": VerdictChange.NEWLY_ASKED,
    **dict.fromkeys(DENYING, VerdictChange.NEWLY_DENIED),
}


@dataclass(frozen=True)
class ReplayDraft:
    """The spec and hooks that a replay tries."""

    spec: SpecDefinition
    chain: Sequence[ChainedHook]
    enforce_observed: bool

    def chain_for(self, frozen: Sequence[ChainedHook]) -> list[ChainedHook]:
        """Hooks that were added at launch stay, unless the spec now enforces them itself."""
        own = {hook.definition.name for hook in self.chain if not hook.observe}
        added = [h for h in frozen if h.origin == "launch" and h.definition.name not in own]
        enforced = {"observe": False} if self.enforce_observed else {}
        return in_force([hook.model_copy(update=enforced) for hook in (*self.chain, *added)])


class Comparison:
    """Finds the calls of one attempt that a draft would have judged differently."""

    def __init__(self, attempt: Attempt, draft: ReplayDraft, earlier: "Comparison | None") -> None:
        """`earlier` is the comparison of the run's previous attempt."""
        self._snapshot = snapshot = GuardSnapshot.model_validate(
            attempt.setting or {"workspace": attempt.run.workspace or "/workspace"}
        )
        frozen, self._modes = attempt.chain, (attempt.spec.mode, draft.spec.mode)
        drafts, olds = (earlier._draft, earlier._frozen) if earlier else (None, None)
        chain = draft.chain_for(attempt.own_hooks)
        was_private, source = not attempt.run.in_place, draft.spec.workspace.source
        # A follow-up keeps its run's workspace, whatever source the spec has by then.
        private = was_private if source == attempt.spec.workspace.source else source != "in_place"
        if attempt.run.is_clients:
            private = was_private = False
        author = attempt.run.author.get_username()
        self._draft: ReplayGuard = ReplayGuard(
            draft.spec,
            chain,
            snapshot,
            private=private,
            frozen=frozen,
            earlier=drafts,
            author=author,
        )
        self._frozen: ReplayGuard = ReplayGuard(
            attempt.spec,
            frozen,
            snapshot,
            private=was_private,
            frozen=frozen,
            earlier=olds,
            author=author,
        )
        self.needs_steps = self._draft.reuses_answers or self._frozen.reuses_answers
        self._stop_lifted = False
        # A question at a person's own prompt is stored first, and again, whole, with its answer.
        answered = attempt.decisions.filter(asked__isnull=False).exclude(verdict="ask")
        later = answered.values_list("tool_use_id", flat=True) if attempt.run.is_clients else ()
        self._answered_later = set(later)
        self._attempt, self._mode = attempt, attempt.spec.mode
        if self._draft.keeps_state or self._frozen.keeps_state:
            asked = attempt.decisions.filter(asked__isnull=False).values_list(
                "asked__at", flat=True
            )
            times = [datetime.fromisoformat(at) for at in asked if at]
            self._draft.expect_questions(times)
            self._frozen.expect_questions(times)

    def events(self) -> Iterator[RecordedEvent]:
        """The attempt's other events that hooks with state need, to be merged with its calls."""
        return events_of(self._attempt, recorded=self._frozen.events, wanted=self._draft.events)

    async def compare(
        self, rows: Sequence[RecordedCall | RecordedEvent], counts: Counter[str]
    ) -> list[ReplayedCall]:
        found = []
        with on_machine(self._draft.machine):
            for row in rows:
                self._mode = row.mode or self._mode
                if isinstance(row, RecordedEvent):
                    await self._draft.react(row, self._draft_mode(self._mode))
                    await self._frozen.react(row, self._mode)
                    continue
                if row.verdict == "ask" and row.tool_use_id in self._answered_later:
                    continue
                if self._is_later_refusal(row):
                    self._passed(row)
                    continue
                counts["calls"] += 1
                if call := await self._compared(row, counts):
                    counts[call.change] += 1
                    found.append(call)
                self._frozen.guard.remember(row.outcome())
                # This has no effect if the draft's own outcome was remembered already.
                self._draft.guard.remember(row.outcome())
                self._passed(row)
        return found

    def _passed(self, row: RecordedCall) -> None:
        self._draft.passed(row)
        self._frozen.passed(row)

    def _is_later_refusal(self, row: RecordedCall) -> bool:
        """Whether the sandbox or the CLI made this decision, after the chain's own.

        A client's later decision says that the server's answer was lost.
        """
        if row.source == "cli" or (self._attempt.run.is_clients and row.source != "sandbox"):
            return self._frozen.guard.remembers(row.tool_use_id)
        return row.source == "sandbox" or row.tool_name == NETWORK_ACCESS

    async def _compared(self, row: RecordedCall, counts: Counter[str]) -> ReplayedCall | None:
        if row.source == "cli" and row.hook is None:
            return self._found(row, VerdictChange.INEXACT, doubt=Doubt.CLI)
        if row.after_a_stop and not self._stop_lifted:
            return None
        mode = row.asked["mode"] if row.asked else row.mode
        disk = RecordedDisk(row.asked["disk"] if row.asked else row.disk, self._snapshot, row.cwd)
        call = Call(
            row.tool_name,
            row.given_input,
            row.cwd,
            tool_use_id=row.tool_use_id,
            agent_id=row.agent_id,
            agent_type=row.agent_type,
            home=self._snapshot.home,
            disk=disk,
            at=row.chain_at,
        )
        now = await self._draft.evaluate(row, call, self._draft_mode(mode))
        change, guessed = _change(row, now), disk.guessed
        doubt = await self._doubt(row, call, mode, now, changed=change is not None)
        if not row.after_a_stop:
            self._stop_lifted = row.chain_verdict == "stop" and now.verdict != "stop" and not doubt
        if doubt:
            found = self._found(row, VerdictChange.INEXACT, now, doubt=doubt)
            await self._keep_states(row, call, now, as_recorded=True)
            return found
        # A question that is still asked keeps the answer that it got.
        if now.verdict != row.chain_verdict or (change and not row.asked):
            self._draft.guard.remember(now.outcome())
        await self._keep_states(row, call, now, as_recorded=now.verdict == "ask")
        guessed |= bool(change) and (self._draft.machine.guessed or self._draft.state_guessed)
        counts["guessed"] += guessed
        return self._found(row, change, now, guessed=guessed) if change else None

    async def _keep_states(
        self, row: RecordedCall, call: Call, now: ChainDecision, *, as_recorded: bool
    ) -> None:
        """`as_recorded` is true where the draft's verdict does not say whether the call runs."""
        if not self._draft.keeps_state and not self._frozen.keeps_state:
            return
        ran, last = row.verdict == "allow", replace(call, mode=row.mode, at=row.decided_at)
        if row.asked:
            # The change that counts was made after the wait, and on any edit.
            disk = RecordedDisk(row.asked["disk"] | row.disk, self._snapshot, row.cwd)
            edited = not same_input(row.tool_input, row.chain_input)
            last = replace(
                last, disk=disk, tool_input=row.tool_input if edited else call.tool_input
            )
        if ran:
            # Most drafts leave the hooks with state alone, and judging twice doubles the time.
            plain = not (row.asked or row.first_input is not None or now.rewritten)
            alike = plain and now.verdict == "allow" and now.call.mode == row.mode
            alike = alike and self._frozen.remembers_like(self._draft)
            await self._frozen.let_run(row, last, now if alike else None)
        if ran if as_recorded else now.verdict == "allow":
            given = last.tool_input if as_recorded else call.tool_input
            drafted = replace(last, tool_input=given, mode=self._draft_mode(row.mode))
            await self._draft.let_run(row, drafted, None if row.asked else now)

    def _draft_mode(self, then: Mode) -> Mode:
        """A mode that a person switched to stays, where the draft lets people switch."""
        frozen, drafted = self._modes
        return (
            drafted if frozen != drafted and (then == frozen or drafted == "autonomous") else then
        )

    async def _doubt(
        self, row: RecordedCall, call: Call, mode: Mode, now: ChainDecision, *, changed: bool
    ) -> Doubt | None:
        if row.masked:
            return Doubt.MASKED
        if row.after_a_stop:
            return Doubt.AFTER_A_STOP
        # No answer of a hook that runs code could undo another's denial.
        if self._draft.answers.missing and now.verdict not in DENYING:
            return Doubt.CODE
        # A difference is the draft's doing only if the run's own chain repeats the record.
        if changed and _change(row, await self._frozen.evaluate(row, call, mode)):
            return Doubt.UNREPEATABLE
        return None

    def _found(
        self,
        row: RecordedCall,
        change: VerdictChange,
        now: ChainDecision | None = None,
        *,
        doubt: str = "",
        guessed: bool = False,
    ) -> ReplayedCall:
        hook, reason, new_input = row.hook, row.reason, None
        if now is not None and now.verdict not in DENYING:
            then, final = row.chain_input, now.call.tool_input
            differing = changed_fields(then, final)
            new_input = cut({key: final.get(key) for key in differing}, 2000) or None
        if now is not None and change == VerdictChange.REWRITTEN:
            enforced = (step for step in reversed(now.steps) if not step.link.observe)
            last = next((step for step in enforced if step.answer.new_input is not None), None)
            hook, reason = (last.link.name, last.answer.reason) if last else (None, "")
        elif now is not None and now.verdict != "allow":
            hook, reason = now.hook, now.reason
        if doubt == Doubt.CODE:
            hook = self._draft.answers.missing
        workspace = self._snapshot.workspace
        return ReplayedCall(
            decision_id=row.id,
            change=change,
            doubt=doubt,
            hook=hook or "",
            tool_name=row.tool_name,
            shape=shape_of(row.tool_name, row.given_input, cwd=row.cwd, workspace=workspace),
            before=row.chain_verdict,
            after=now.verdict if now else "",
            reason=reason[:1000],
            guessed=guessed,
            new_input=new_input,
        )


def _change(row: RecordedCall, now: ChainDecision) -> VerdictChange | None:
    if _NEWLY[now.verdict] != _NEWLY[row.chain_verdict]:
        return _NEWLY[now.verdict]
    runs_otherwise = now.verdict not in DENYING and not same_input(
        now.call.tool_input, row.chain_input
    )
    return VerdictChange.REWRITTEN if runs_otherwise else None
