"""One attempt's recorded calls, judged by a draft and compared with the record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hooks_registry.calls import Call, Mode, changed_fields, same_input
from hooks_registry.decisions import ChainDecision
from hooks_registry.facts.disk import on_machine
from hooks_registry.facts.tools import NETWORK_ACCESS
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.redaction import cut
from sessions.models import DENYING, Attempt, Change, Doubt, ReplayedCall
from sessions.review.denials.shapes import shape_of
from sessions.review.replay.recorded_calls import RecordedCall
from sessions.review.replay.replay_guard import ReplayGuard
from sessions.review.replay.snapshot import GuardSnapshot, RecordedDisk
from sessions.specs.baseline import in_force
from sessions.specs.definition import SpecDefinition

_NEWLY = {
    "allow": Change.NEWLY_ALLOWED,
    "ask": Change.NEWLY_ASKED,
    **dict.fromkeys(DENYING, Change.NEWLY_DENIED),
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
        self._draft: ReplayGuard = ReplayGuard(
            draft.spec, chain, snapshot, private=private, frozen=frozen, earlier=drafts
        )
        self._frozen: ReplayGuard = ReplayGuard(
            attempt.spec, frozen, snapshot, private=was_private, frozen=frozen, earlier=olds
        )
        self.needs_steps = self._draft.reuses_answers or self._frozen.reuses_answers
        self._stop_lifted = False

    async def compare(
        self, rows: Sequence[RecordedCall], counts: Counter[str]
    ) -> list[ReplayedCall]:
        found = []
        with on_machine(self._draft.machine):
            for row in rows:
                if self._is_later_refusal(row):
                    continue
                counts["calls"] += 1
                if call := await self._compared(row, counts):
                    counts[call.change] += 1
                    found.append(call)
                self._frozen.guard.remember(row.outcome())
                # This has no effect if the draft's own outcome was remembered already.
                self._draft.guard.remember(row.outcome())
        return found

    def _is_later_refusal(self, row: RecordedCall) -> bool:
        """Whether the sandbox or the CLI made this decision, after the chain's own."""
        if row.source == "cli":
            return self._frozen.guard.remembers(row.tool_use_id)
        return row.source == "sandbox" or row.tool_name == NETWORK_ACCESS

    async def _compared(self, row: RecordedCall, counts: Counter[str]) -> ReplayedCall | None:
        if row.source == "cli" and row.hook is None:
            return self._found(row, Change.INEXACT, doubt=Doubt.CLI)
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
        )
        now = await self._draft.evaluate(row, call, self._draft_mode(mode))
        change, guessed = _change(row, now), disk.guessed
        doubt = await self._doubt(row, call, mode, now, changed=change is not None)
        if not row.after_a_stop:
            self._stop_lifted = row.chain_verdict == "stop" and now.verdict != "stop" and not doubt
        if doubt:
            return self._found(row, Change.INEXACT, now, doubt=doubt)
        # A question that is still asked keeps the answer that it got.
        if now.verdict != row.chain_verdict or (change and not row.asked):
            self._draft.guard.remember(now.outcome())
        guessed |= bool(change) and self._draft.machine.guessed
        counts["guessed"] += guessed
        return self._found(row, change, now, guessed=guessed) if change else None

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
        change: Change,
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
        if now is not None and change == Change.REWRITTEN:
            last = next((s for s in reversed(now.steps) if s.answer.new_input is not None), None)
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


def _change(row: RecordedCall, now: ChainDecision) -> Change | None:
    if _NEWLY[now.verdict] != _NEWLY[row.chain_verdict]:
        return _NEWLY[now.verdict]
    runs_otherwise = now.verdict not in DENYING and not same_input(
        now.call.tool_input, row.chain_input
    )
    return Change.REWRITTEN if runs_otherwise else None
