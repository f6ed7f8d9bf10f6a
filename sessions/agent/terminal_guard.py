"""The guard of a person's own Claude Code, whose permission prompt answers most questions."""

from dataclasses import replace

from hooks_registry.chain import judge_after_a_wait
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.facts.tools import ASK_A_PERSON
from hooks_registry.guard import Guard, answered


class TerminalGuard(Guard):
    """Stores a question that the person may answer, and returns it with the verdict `ask`.

    Any other goes to `ask`, as in every guard.
    """

    self_approval = False

    async def resolve_approval(self, question: ChainDecision) -> ChainDecision:
        theirs = self.self_approval or question.call.tool_name == ASK_A_PERSON
        if not theirs or any(step.link.approvers for step in question.asks):
            return await super().resolve_approval(question)
        return await self._stored(question)

    async def conclude_prompt(self, question: ChainDecision, reply: Reply) -> None:
        """Records the person's answer. An approved call has run by now, so no hook can deny it."""
        async with self._one_at_a_time:
            decision = answered(question, reply)
            if decision.verdict == "allow" and decision.stateful_steps:
                # Other calls may have changed the hooks' states while the prompt was open.
                call = replace(decision.call, again=True, at=self.clock())
                again = await judge_after_a_wait(decision, call, self.states)
                decision = replace(decision, call=call, steps=again.steps)
            await self._conclude(replace(decision, question=question))
