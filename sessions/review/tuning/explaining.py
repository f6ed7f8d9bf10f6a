"""A stored decision with its whole chain, and what could change it."""

from dataclasses import dataclass
from functools import cached_property

from hooks_registry.calls import ToolInput, same_input
from hooks_registry.errors import NotFound
from hooks_registry.facts.tools import PUSH_BRANCH
from hooks_registry.models import Actor, Hook
from hooks_registry.record.records import ReactionRecord, StepRecord
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.registry.examples import Trial
from sessions.configuration.bench import WORKSPACE, moved
from sessions.models import Approval, Decision
from sessions.record.events import HookInput
from sessions.review.tuning.passes import Pass, passes_of
from sessions.workspaces.pushes.push_guard import push_chain


@dataclass
class Explanation:
    """What the Explain page shows of one stored decision: its passes, steps and approvals."""

    decision: Decision

    @property
    def first_input(self) -> ToolInput:
        first = self.decision.first_input
        return dict(self.decision.tool_input if first is None else first)

    @cached_property
    def steps(self) -> list[StepRecord]:
        return list(map(StepRecord.model_validate, self.decision.steps))

    @cached_property
    def reactions(self) -> list[ReactionRecord]:
        """What hooks with state printed or remembered when the call's result came."""
        call = self.decision
        if not call.tool_use_id or call.verdict != "allow":
            return []
        results = call.run.events.filter(tool_use_id=call.tool_use_id, type=HookInput.type)
        steps = results.order_by("seq").values_list("data__steps", flat=True)
        return [ReactionRecord.model_validate(step) for some in steps for step in some]

    @cached_property
    def approvals(self) -> list[Approval]:
        call = self.decision
        if (
            not call.tool_use_id
            or call.source == "sandbox"
            or (call.source == "cli" and not call.asked)
        ):
            return []
        asked = call.run.approvals.filter(tool_use_id=call.tool_use_id, tool_name=call.tool_name)
        return list(asked.select_related("answered_by", "standing__author").order_by("created_at"))

    @cached_property
    def passes(self) -> list[Pass]:
        edits = [
            approval.edited_input
            for approval in self.approvals
            if approval.edited_input and not same_input(approval.edited_input, approval.tool_input)
        ]
        built_ins = () if self.is_push else self.decision.run.built_ins
        return passes_of(self.steps, self.chain, self.first_input, edits, built_ins=built_ins)

    @property
    def is_push(self) -> bool:
        return self.decision.tool_name == PUSH_BRANCH

    @cached_property
    def chain(self) -> list[ChainedHook]:
        """A push is judged by the hooks that name it, which may be newer than its attempt."""
        if not self.is_push:
            return self.decision.attempt.chain
        known = {hook.definition.name: hook for hook in push_chain(self.decision.run)}
        return [known[step.hook] for step in self.steps if step.hook in known]

    @cached_property
    def hooks(self) -> list[str]:
        """The chain's hooks that still exist. A later hook of the same name does not count."""
        used = Hook.objects.active().filter(versions__attempts=self.decision.attempt)
        if self.is_push:
            used = Hook.objects.active().filter(name__in=[step.hook for step in self.steps])
        return list(used.values_list("name", flat=True))

    @property
    def objector(self) -> str | None:
        """The hook that denied or asked, which no allow overturns."""
        if self.decision.verdict != "allow" and self.decision.hook:
            return self.decision.hook
        asking = (step.hook for step in self.steps if step.verdict == "ask" and not step.observe)
        return next(asking, None)

    @property
    def by_baseline(self) -> bool:
        """Whether the objector was one of the baseline's hooks, which no spec can take off."""
        return any(
            h.origin == "baseline" and h.definition.name == self.objector for h in self.chain
        )

    @property
    def observers(self) -> list[str]:
        """The observing hooks that would have objected."""
        objecting = (s for s in self.steps if s.observe and s.verdict in ("deny", "stop", "ask"))
        return list(dict.fromkeys(step.hook for step in objecting))

    def trial(self, hook: str | None = None) -> Trial:
        """The call for the test bench: as `hook` last saw it, or else as the agent made it."""
        seen = current = self.first_input
        for each in self.passes:
            current = each.edit or current
            for stage in each.stages:
                if stage.hook == hook and stage.part == "judged":
                    seen = current
                if stage.said and stage.said.new_input is not None and not stage.observe:
                    current = stage.said.new_input
            if self.decision.hook != hook:
                break
        call = self.decision
        tool_input, cwd = moved([seen, call.cwd], call.run.workspace, WORKSPACE)
        return Trial.model_construct(
            tool_name=call.tool_name,
            tool_input=tool_input,
            agent=(call.agent_type or "subagent") if call.agent_id else "",
            cwd="" if cwd == WORKSPACE else cwd,
        )


def explain(*, decision_id: int, viewer: Actor) -> Explanation:
    rows = Decision.objects.visible_to(viewer).select_related("run__spec", "attempt")
    if (decision := rows.filter(pk=decision_id).first()) is None:
        raise NotFound(f"There is no decision {decision_id}.")
    return Explanation(decision)
