"""One hook in a chain. If it raises, hangs or answers nonsense, the call is denied."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from hooks_registry.calls import (
    PASS,
    Answer,
    Call,
    HookEvent,
    Judge,
    Reaction,
    Reactor,
    deny,
    same_input,
)
from hooks_registry.facts.tools import PUSH_BRANCH
from hooks_registry.registry.approvers import Approvers
from hooks_registry.secrecy.masking import Finder

DEFAULT_TIMEOUT = 60.0

Said = TypeVar("Said")


class HookFault(Exception):
    """A hook failed to give a usable answer. The message completes "The hook …"."""

    log = ""
    """What the hook had printed by then."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """The final verdict on a call. A stored decision holds enough to rebuild it."""

    tool_name: str
    tool_input: dict[str, Any]
    verdict: str
    reason: str = ""
    tool_use_id: str | None = None


@dataclass(frozen=True, slots=True)
class Closed:
    """Existing files and folders that a hook keeps from the agent."""

    off_limits: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Link:
    """One hook, ready to run in a session's chain.

    `judge` answers PreToolUse, and `reactors` answer the other hook events. The remaining fields
    tell the guard and the sandbox how to treat the hook.
    """

    name: str = ""
    judge: Judge | None = None
    reactors: Mapping[str, Reactor] = field(default_factory=dict)
    """The handlers of events other than PreToolUse, by event name."""
    version: int | None = None
    builtin: bool = False
    observe: bool = False
    tighten_only: bool = False
    """Whether its allows are ignored and, unless `may_rewrite`, its rewrites deny."""
    may_rewrite: bool = False
    finds_secrets: Finder | None = None
    """Finds secrets in text. They are masked in the record too."""
    masks_results: bool = False
    """Whether it masks what the model reads, for which a failing command must seem to succeed."""
    tells_faults: bool = False
    """Whether the model hears of its fault after a call, which can no longer be denied."""
    timeout: float = DEFAULT_TIMEOUT
    """In seconds."""
    remember: Callable[[Outcome], None] | None = None
    """Called with each final decision of the run in order, those of earlier attempts first."""
    on_denial: Callable[[str], Answer] | None = None
    """Given the reason of any hook's denial, which it may reword or turn into a stop."""
    closes: Callable[[], Closed] | None = None
    """Asked when a session starts, for the sandbox's lists and what searches omit."""
    is_off_limits: Callable[[str], bool] | None = None
    """Whether it closes an absolute path, existing or not. The run's changes leave those out."""
    on_host: bool = False
    """Whether it runs code outside every sandbox, where git could obey the agent's settings."""
    fetchable: tuple[str, ...] = ()
    """The hosts that it lists for WebFetch, which may therefore have private addresses."""
    explains_refusals: bool = False
    """Whether `judge` is free of side effects, and so may explain a refusal by the CLI."""
    judges_pushes: bool = False
    """Whether its configuration names PushBranch. No other link sees a push."""
    approvers: Approvers | None = None
    """Who must approve what it asks about. None if any one person may."""
    keeps_state: bool = False
    """Whether it reads `Call.state` and may answer with a new one.

    Such a hook must be a pure function of what it is given. It may judge one call several times,
    each time from the same state, and judges again after a wait for a person. Replay runs it.
    """

    async def consult(self, call: Call) -> Answer:
        if self.judge is None:
            return PASS
        try:
            answer = await self._run(self.judge, call, Answer)
        except HookFault as fault:
            reason = f"The hook {self.name} {fault}, so the call was not run."
            return Answer("deny", reason, fault=True, log=fault.log)
        if answer is PASS:
            return answer
        if same_input(answer.new_input, call.tool_input):
            answer = replace(answer, new_input=None)
        rewrites = answer.new_input is not None and answer.verdict not in ("deny", "stop")
        if rewrites and call.tool_name == PUSH_BRANCH:
            return deny(f"The hook {self.name} would change this push, which no hook may do.")
        return self._tightened(answer) if self.tighten_only else answer

    async def react(self, event: HookEvent) -> Reaction:
        return await self._run(self.reactors[event["hook_event_name"]], event, Reaction)

    def _tightened(self, answer: Answer) -> Answer:
        if answer.verdict in ("deny", "stop"):
            return answer
        if answer.new_input is not None and not self.may_rewrite:
            return deny(
                f"The hook {self.name} would change this input, but it was added at launch and "
                f"may only tighten the spec. {answer.reason}".strip()
            )
        return replace(answer, verdict=None) if answer.verdict == "allow" else answer

    async def _run(self, hook: Callable[[Any], Any], given: object, wanted: type[Said]) -> Said:
        started = time.monotonic()
        try:
            said = hook(given)
            if type(said) is not wanted and inspect.isawaitable(said):
                said = await self._awaited(said)
        except HookFault:
            raise
        except (Exception, SystemExit) as error:
            raise _failure(error) from error
        # A hook that blocks the event loop cannot be interrupted, but its late answer is void.
        if time.monotonic() - started > self.timeout:
            raise self._lateness()
        if not isinstance(said, wanted):
            raise HookFault(f"gave a malformed answer ({said!r:.200})")
        return said

    async def _awaited(self, pending: Awaitable[object]) -> object:
        async def contained() -> object:
            try:
                return await pending
            except SystemExit as error:  # It would end the event loop.
                raise _failure(error) from error

        # A task of its own, so that a hook that ignores cancellation cannot hold the chain.
        task = asyncio.ensure_future(contained())
        try:
            await asyncio.wait([task], timeout=self.timeout)
            if not task.done():
                raise self._lateness()
        finally:
            task.cancel()
        if task.cancelled():
            raise HookFault("was cancelled")
        return task.result()

    def _lateness(self) -> HookFault:
        return HookFault(f"gave no answer within {self.timeout:g} s")


def masks_results(links: Iterable[Link]) -> bool:
    return any(link.masks_results and not link.observe for link in links)


def _failure(error: BaseException) -> HookFault:
    return HookFault(f"failed ({type(error).__name__}: {error!s:.500})")
