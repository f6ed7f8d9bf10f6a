"""One `hookboard claude`: the CLI, the listener for its hooks, and its conversations.

hookboard claude ── the spec's chain ── HTTPS ──> server: stores each decision, then says so
  └─ claude --settings …   `http` hooks to loopback, with `onFailure: block`
"""

import asyncio
import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from uuid import UUID, uuid4

from hooks_registry.errors import HookboardError
from sessions.agent.remote import wire
from sessions.agent.remote.client import Server
from sessions.agent.remote.consent import Consents
from sessions.agent.terminal.arguments import Arguments
from sessions.agent.terminal.cli_settings import guarding_settings
from sessions.agent.terminal.conversation import Conversation
from sessions.agent.terminal.listener import Json, Listener
from sessions.agent.terminal.local_chain import LocalChain, Place
from sessions.agent.terminal.process import run_cli
from sessions.agent.terminal.settings_files import own_hooks

_OPENING_EVENTS = ("UserPromptSubmit", "PreToolUse")
_HOOKS_CHANGED = (
    "Claude Code's own hooks, plugins or variables were changed in a settings file. They could "
    "alter a call after it was judged, so the change waits for the next start."
)


class TerminalSession:
    """Runs Claude Code under an offered spec. Each of its conversations is a run on the server."""

    def __init__(
        self,
        server: Server,
        offer: wire.Offer,
        place: Place,
        *,
        token: str,
        consents: Consents,
        tell: Callable[[str], None],
    ) -> None:
        """`tell` prints a line for the person. It is used only while the CLI draws no screen."""
        self._server, self._place, self._token = server, place, token
        self._consents, self._tell = consents, tell
        self._offered = LocalChain(offer, place)
        self._closed = self._offered.search_rules
        self._own_hooks = own_hooks(place.folder)
        self._settings_file = place.scratch / "settings.json"
        self._conversations: dict[str, Conversation] = {}
        self._opening_ids: dict[str, UUID] = {}
        self._opening = asyncio.Lock()
        self._endings: list[asyncio.Task[None]] = []
        self._has_screen = False

    async def run(
        self, cli: str, arguments: Arguments, environ: Mapping[str, str], *, has_screen: bool
    ) -> int:
        """Gives the CLI's exit status."""
        self._has_screen = has_screen
        listener = Listener(self._answer)
        settings = guarding_settings(
            arguments.settings,
            file=self._settings_file,
            folder=self._place.folder,
            url=listener.url,
            key=listener.key,
            closed=self._closed,
            banner=self._banner,
            waiting=self._waiting,
        )
        if self._offered.spec.mode == "plan":
            settings["permissions"]["defaultMode"] = "plan"
        self._settings_file.write_text(json.dumps(settings), encoding="utf-8")
        self._say(self._banner)
        command = [cli, "--settings", str(self._settings_file), *arguments.passed_on]
        async with listener.serving():
            status = await run_cli(command, environ)
        endings = [*self._endings, *(one.end(status) for one in self._conversations.values())]
        for outcome in await asyncio.gather(*endings, return_exceptions=True):
            if outcome is not None:
                self._tell(str(outcome))
        return status

    @property
    def _banner(self) -> str:
        return (
            f"The spec {self._offered.spec.name} guards this session. Your prompts, the agent's "
            f"calls, their results and its answers are recorded at {self._server.url}"
        )

    @property
    def _waiting(self) -> str:
        """The CLI shows nothing that a hook says before it has answered, but this fixed text."""
        enforced = (hook.definition for hook in self._offered.hooks if not hook.observe)
        who = [f"{hook.approvers} ({hook.name})" for hook in enforced if hook.approvers]
        who += [] if self._offered.spec.self_approval else ["another person"]
        where = f"{self._server.url}/approvals"
        return f"a question waits for approval by {' or '.join(who)} at {where}" if who else ""

    def _say(self, line: str) -> None:
        if not self._has_screen:
            self._tell(line)

    async def _answer(self, event: Json) -> Json:
        self._settings_file.unlink(missing_ok=True)
        name, cli_id = event["hook_event_name"], event["session_id"]
        conversation = self._conversations.get(cli_id)
        if name == "ConfigChange":
            return self._on_settings_change(conversation)
        if name == "SessionEnd":
            # At an exit, the conversation ends once the status is known.
            if conversation and event.get("reason") in ("clear", "resume"):
                self._endings.append(asyncio.create_task(self._conversations.pop(cli_id).leave()))
            return {}
        greeting = {}
        if conversation is None and name in _OPENING_EVENTS:
            try:
                conversation = await asyncio.shield(self._open(event))
            except HookboardError as error:
                self._say(str(error))
                return {"decision": "block", "reason": f"Hookboard: {error}"}
            greeting = {"systemMessage": f"Recorded at {conversation.recording.remote.url}"}
            self._say(greeting["systemMessage"])
        if conversation is None:
            return {}
        output = await conversation.answer(_with_monitor_as_bash(event))
        for key in ("systemMessage", "stopReason"):
            if line := output.get(key):
                self._say(line)
        return greeting | output

    async def _open(self, event: Json) -> Conversation:
        """At the first prompt, since only then is it known which conversation was resumed."""
        cli_id = event["session_id"]
        async with self._opening:
            if cli_id in self._conversations:
                return self._conversations[cli_id]
            await asyncio.gather(*self._endings, return_exceptions=True)
            opening = wire.Opening(
                id=self._opening_ids.setdefault(cli_id, uuid4()),
                spec=self._offered.spec.name,
                driver="terminal",
                machine=socket.gethostname()[:255],
                folder=str(self._place.folder),
                resume=cli_id,
            )
            remote = await asyncio.to_thread(self._server.open, opening)
            del self._opening_ids[cli_id]
            try:
                chain = self._chain_for(remote.opened)
            except HookboardError as error:
                with suppress(HookboardError):
                    closing = wire.Closing(state="failed", reason=str(error))
                    await asyncio.to_thread(remote.end, closing)
                raise
            self._conversations[cli_id] = conversation = Conversation(
                event, remote, chain, self._place, token=self._token, tell=self._say
            )
            return conversation

    def _chain_for(self, opened: wire.Opened) -> LocalChain:
        """The server freezes the spec as it is now, which may not be as it was offered."""
        self._consents.require(opened.chain)
        chain = LocalChain(opened, self._place)
        if not self._offered.is_of(opened) and not set(chain.search_rules) <= set(self._closed):
            raise HookboardError(
                "The spec has changed, and closes more files. Start `hookboard claude` again, so "
                "that searches omit them."
            )
        return chain

    def _on_settings_change(self, conversation: Conversation | None) -> Json:
        if own_hooks(self._place.folder) == self._own_hooks:
            return {}
        if conversation:
            conversation.notice(_HOOKS_CHANGED)
        return {"decision": "block", "reason": _HOOKS_CHANGED, "systemMessage": _HOOKS_CHANGED}


def _with_monitor_as_bash(event: Json) -> Json:
    """Monitor runs a shell command too, which every hook on Bash must judge."""
    is_command = event.get("tool_name") == "Monitor" and "command" in event["tool_input"]
    return {**event, "tool_name": "Bash"} if is_command else event
