"""The one SDK callback per hook event, which runs a guard's hooks in order."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hooks_registry.builtins.modes import plan_news
from hooks_registry.calls import Reaction
from hooks_registry.decisions import ChainDecision, EventStep
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from hooks_registry.protocol.wire import (
    Callback,
    edit_notice,
    read_call,
    read_event_call,
    write_decision,
)
from hooks_registry.record.records import HookNote
from hooks_registry.record.refusals import RefusalDetector
from hooks_registry.record.results import hidden_failure, unjudged, without_large_copies
from hooks_registry.record.transcript import RESULT_EVENTS, Transcript

STOP_EVENTS = ("Stop", "SubagentStop")
MAX_FAULTY_STOPS = 3
SESSION_END_SECONDS = 30
"""For all SessionEnd hooks together, since a cancelled run waits for them too."""


def _never(prompt: str) -> bool:
    return False


def _within_reach(reaction: Reaction, event: str) -> Reaction:
    """What a reaction can do at this event. The rest is only recorded."""
    if event == "PostToolUseFailure":
        told = "\n".join(filter(None, [reaction.block, reaction.context]))
        return replace(reaction, block=None, context=told, new_output=None)
    if event == "PreCompact":
        return replace(reaction, context="")
    return replace(reaction, block=None) if event in ("SessionStart", "SubagentStart") else reaction


class Dispatcher:
    """Answers the SDK's hook events for one session.

    PreToolUse goes to the guard, and every other event to the links that react to it.
    """

    def __init__(
        self,
        guard: Guard,
        transcript: Transcript,
        *,
        cwd: str,
        home: str,
        before_call: Callable[[], None] = lambda: None,
        finish_result: Callable[[Mapping[str, Any]], Awaitable[Reaction]] | None = None,
        is_old_news: Callable[[str], bool] = _never,
        was_sent: Callable[[str], bool] = _never,
        wakes: bool = True,
        resumed: bool = False,
        told_of_plan_mode: bool | None = False,
        approves: bool = True,
    ) -> None:
        """Unless it `approves`, an allowed call still meets the CLI's own permission prompt."""
        self._approves = approves
        self.guard = guard
        self.transcript = transcript
        self._before_call = before_call
        self.failure: str | None = None
        """Why the session has failed, though the CLI will report success."""
        self.stop_reason: str | None = None
        """Why a hook ended this turn on an event other than PreToolUse."""
        self.blocked_prompts: list[str] = []
        """The CLI drops these, and no result names them as answered."""
        self.told_of_plan_mode = told_of_plan_mode
        """Whether the model believes that it is in plan mode. None if that is unknown."""
        self.resumed = resumed
        """Whether the session goes on with an earlier conversation."""
        self.wakes = wakes
        """Whether a background command that ends may start a turn. Never after a stop."""
        self.was_sent = was_sent
        """Whether a person sent that prompt and still awaits its answer."""
        self.is_old_news = is_old_news
        """Whether the model already knows what that notification of the CLI's would tell it."""
        self.finish_result = finish_result
        """Awaited before the hooks see a call's result, which it may hold back and replace."""
        self._refusals = RefusalDetector(guard, transcript)
        transcript.begin()
        self.home = home
        self._known = {"cwd": cwd, "home": home}
        self._turn: str | None = None
        self._faulty_stops: Counter[str] = Counter()
        self._session: dict[str, Any] = {}
        """The fields that every event has. Empty until the first prompt."""
        self._objections: dict[tuple[str, str | None], str] = {}

    @property
    def objection(self) -> str | None:
        """A Stop hook's block that was overridden: the CLI gives up after several in a row."""
        return next(iter(self._objections.values()), None)

    def callbacks(self) -> dict[str, Callback]:
        reacted_to = [event for link in self.guard.links for event in link.reactors]
        events = dict.fromkeys([*RESULT_EVENTS, "UserPromptSubmit", "PostToolBatch", *reacted_to])
        events.pop("SessionEnd", None)  # See `end_session`.
        return {"PreToolUse": self._on_call, **dict.fromkeys(events, self._on_event)}

    async def end_session(self) -> None:
        """Runs the SessionEnd hooks, once. The CLI does not call back for this event."""
        session, self._session = self._session, {}
        wire = {**session, "hook_event_name": "SessionEnd", "reason": "other"}
        deadline = asyncio.get_running_loop().time() + SESSION_END_SECONDS
        for link in self.guard.links:
            if session and "SessionEnd" in link.reactors:
                try:
                    async with asyncio.timeout_at(deadline):
                        for step in await self._run_among([link], wire):
                            await self._noted(step)
                except TimeoutError:
                    late = f"SessionEnd hooks have {SESSION_END_SECONDS} s in all."
                    await self._note(link, wire, "fault", f"The hook {link.name} was ended. {late}")

    async def _on_call(self, wire: Any, tool_use_id: str | None, context: Any) -> dict[str, Any]:
        self._before_call()
        decision = await self.guard.decide(read_call(wire, tool_use_id, **self._known))
        for step in decision.steps:
            if step.answer.warning:
                await self._note(step.link, wire, "warning", step.answer.warning)
        edit = edit_notice(decision, self.transcript.masker)
        told = "\n".join(filter(None, [edit, decision.context, self._plan_mode_notice(wire)]))
        return write_decision(replace(decision, context=told), approve=self._approves)

    def _plan_mode_notice(self, wire: Mapping[str, Any]) -> str:
        planning = self.guard.mode == "plan"
        if wire.get("agent_id") or planning == self.told_of_plan_mode:
            return ""
        self.told_of_plan_mode = planning
        return plan_news(planning)

    def _is_task_notification(self, prompt: Mapping[str, Any]) -> bool:
        """The CLI reports a background command as a prompt, recognizable only by its text."""
        text = str(prompt.get("prompt")).strip()
        tagged = text.startswith("<task-notification>") and text.endswith("</task-notification>")
        return tagged and not self.was_sent(text)

    async def _on_event(self, wire: Any, tool_use_id: str | None, context: Any) -> dict[str, Any]:
        event = wire["hook_event_name"]
        if event == "SessionStart" and wire.get("source") != "compact":
            return {}  # The first prompt stands in for the others.
        is_news = event == "UserPromptSubmit" and self._is_task_notification(wire)
        if is_news and self.is_old_news(wire["prompt"]):
            return {"decision": "block", "reason": "The agent has this result already."}
        # A message that arrives in mid-turn fires this event too, with the turn's own id.
        if event == "UserPromptSubmit" and wire.get("prompt_id", object()) != self._turn:
            stopped = self.guard.stopped_by or self.stop_reason or self.failure
            if is_news and (stopped or not self.wakes):
                return {"decision": "block", "reason": "The turn has ended."}
            self._turn = wire.get("prompt_id")
            self.guard.new_turn()
            self.stop_reason = None
            self._objections.clear()
        if event == "PostToolBatch":
            for done in wire["tool_calls"]:
                call = read_call({**wire, **done}, **self._known)
                await self._refusals.review(call, done.get("tool_response"))
        blocks: list[str] = []
        contexts: list[str] = []
        specific: dict[str, Any] = {}
        if event == "UserPromptSubmit" and not self._session:
            self._session = {key: wire.get(key) for key in ("session_id", "transcript_path", "cwd")}
            contexts += await self._start_session()
            if why_not := self.failure or self.stop_reason:
                self.blocked_prompts.append(wire.get("prompt", ""))
                return {"decision": "block", "reason": why_not}
        if event in RESULT_EVENTS:
            await self._check_what_ran(wire)
            self._refusals.note_result(wire)
            wire = without_large_copies(wire)
        if event in RESULT_EVENTS and self.finish_result is not None:
            finished = await self.finish_result(wire)
            contexts += filter(None, [finished.context])
            if finished.new_output is not None:
                wire = {**wire, "tool_response": finished.new_output}
                specific["updatedToolOutput"] = finished.new_output
        for step in await self._run_hooks(wire):
            link, reaction = step.link, await self._noted(step)
            if link.observe:
                continue
            reaction = _within_reach(reaction, step.given["hook_event_name"])
            if event in STOP_EVENTS:
                self._keep_objection(link, wire, reaction.block)
            if reaction.new_output is not None:
                wire = {**wire, "tool_response": reaction.new_output}
                specific["updatedToolOutput"] = reaction.new_output
            blocks += filter(None, [reaction.block])
            contexts += filter(None, [reaction.context])
            if reaction.end_turn or (reaction.block and event == "UserPromptSubmit"):
                why = reaction.stop_reason or reaction.block or ""
                self.stop_reason = f"The hook {link.name} ended the turn. {why}".strip()
        if event in RESULT_EVENTS:
            self.transcript.result(wire)
        if event in (*RESULT_EVENTS, "UserPromptSubmit"):
            contexts += filter(None, [self._plan_mode_notice(wire)])

        output: dict[str, Any] = {}
        if contexts:
            specific["additionalContext"] = "\n".join(contexts)
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": event, **specific}
        if blocks:
            output |= {"decision": "block", "reason": "\n".join(blocks)}
        if blocks and event == "UserPromptSubmit":
            # With `continue_: False` the CLI would keep the prompt, and send it with the next one.
            if not is_news:
                self.blocked_prompts.append(wire.get("prompt", ""))
            return output
        # A stop inside a subagent ends only that subagent; its result then ends the parent's turn.
        if self.stop_reason is not None or self.guard.stopped_by is not None:
            output["continue_"] = False
        return output

    async def _check_what_ran(self, result: Mapping[str, Any]) -> None:
        if wrong := unjudged(self.transcript.decisions.get(result.get("tool_use_id")), result):
            self.failure = self.stop_reason = f"{self.transcript.masker.text(wrong):.2000}"
            call = read_call(result, **self._known)
            self.guard.stopped_by = ChainDecision(call, call.tool_input, "deny", self.failure)
            await self._note(Link("transcript", builtin=True), result, "fault", wrong)

    async def _start_session(self) -> list[str]:
        """Runs the SessionStart hooks and returns their context. A block is only recorded.

        The CLI fires this event before it knows of any callback, so the first prompt stands in.
        """
        source = "resume" if self.resumed else "startup"
        wire = {**self._session, "hook_event_name": "SessionStart", "source": source}
        contexts = []
        for step in await self._run_hooks(wire):
            link, reaction = step.link, await self._noted(step)
            if reaction.end_turn and not link.observe:
                why = reaction.stop_reason
                self.stop_reason = f"The hook {link.name} ended the turn. {why}".strip()
            contexts += [reaction.context] if reaction.context and not link.observe else []
        return contexts

    def _keep_objection(self, link: Link, wire: Mapping[str, Any], block: str | None) -> None:
        key = (link.name, wire.get("agent_id"))
        who = f"the subagent {wire.get('agent_type')}" if wire.get("agent_id") else "the agent"
        self._objections.pop(key, None)
        if block:
            self._objections[key] = f"The hook {link.name} never let {who} finish. {block}"

    async def _note(self, link: Link, wire: Mapping[str, Any], what: Any, text: str = "") -> None:
        about = {key: wire.get(key) for key in ("tool_name", "tool_use_id", "agent_type")}
        hook: dict[str, Any] = {"hook": link.name, "version": link.version, "observe": link.observe}
        await self.transcript.note(
            HookNote(what=what, event=wire["hook_event_name"], text=text, **hook, **about)
        )

    async def _run_hooks(self, wire: Mapping[str, Any]) -> list[EventStep]:
        """A command that failed, but was made to succeed, is a failure to the hooks that remember.

        The others get the result that they can mask if they ask for it, and else the failure.
        """
        links = self.guard.links
        if (failure := hidden_failure(wire)) is None:
            return await self._run_among(links, wire)
        maskers = [
            link for link in links if "PostToolUse" in link.reactors and not link.keeps_state
        ]
        steps = await self._run_among(maskers, wire)
        for step in steps:
            if step.reaction.new_output is not None and not step.link.observe:
                masked = hidden_failure({**wire, "tool_response": step.reaction.new_output})
                failure = masked or {**failure, "error": "The command failed."}
        return steps + await self._run_among([k for k in links if k not in maskers], failure)

    async def _run_among(self, links: Sequence[Link], wire: Mapping[str, Any]) -> list[EventStep]:
        """Only the guard's `react_all` stores the hooks' states, and the event for replay."""
        return await self.guard.react_all(wire, read_event_call(wire, **self._known), links)

    async def _noted(self, step: EventStep) -> Reaction:
        """Records what a hook did, and gives the reaction that counts."""
        link, reaction, event = step.link, step.reaction, step.given["hook_event_name"]
        note = partial(self._note, link, step.given)
        if step.fault:
            await note("fault", step.fault)
            return Reaction() if link.observe else self._after_fault(link, event, step.fault)
        if reaction.warning:
            await note("warning", reaction.warning)
        if reaction.audit:
            await note("audit")
        if reaction.block:
            await note("block", reaction.block)
        if reaction.end_turn:
            await note("stop", reaction.stop_reason)
        return reaction

    def _after_fault(self, link: Link, event: str, text: str) -> Reaction:
        if event in ("SessionStart", "UserPromptSubmit"):
            self.failure = text
            return Reaction(block=text, end_turn=event == "SessionStart")
        if event == "PreCompact":
            return Reaction()  # Blocked, the conversation would outgrow the model's context.
        if event not in STOP_EVENTS:
            return Reaction(block=text if link.tells_faults else None)
        self._faulty_stops[link.name] += 1
        if self._faulty_stops[link.name] <= MAX_FAULTY_STOPS:
            return Reaction(block=text)
        self.failure = text
        return Reaction(end_turn=True, stop_reason=text)
