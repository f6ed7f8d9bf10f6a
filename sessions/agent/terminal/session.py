"""One `hookboard claude`: the CLI, the listener for its hooks, and its conversations.

hookboard claude ── the spec's chain ── HTTPS ──> server: stores each decision, then says so
  └─ claude --settings …   `http` hooks to loopback, with `onFailure: block`
"""

import asyncio
import json
import shlex
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from uuid import UUID, uuid4

from hooks_registry.errors import HookboardError
from sessions.agent.remote import wire
from sessions.agent.remote.client import Server, ServerAway
from sessions.agent.remote.consent import Consents
from sessions.agent.terminal.arguments import Arguments
from sessions.agent.terminal.cli_settings import guarding_settings
from sessions.agent.terminal.conversation import Conversation
from sessions.agent.terminal.conversation_locks import ConversationLocks
from sessions.agent.terminal.listener import Json, Listener
from sessions.agent.terminal.local_chain import LocalChain, Place
from sessions.agent.terminal.process import run_cli
from sessions.agent.terminal.settings_files import own_hooks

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
        self._session_ids: dict[str, UUID] = {}
        self._locks = ConversationLocks(consents.folder.with_name("conversations.lock"))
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
            # The CLI shows only this fixed text until a hook has answered. A longer one wraps.
            waiting=self._offered.approvers and f"waits for approval by {self._offered.approvers}",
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
        if has_screen and self._conversations:
            # The command that the CLI has just printed names a file that is gone, and has no hooks.
            own = ["--spec", self._offered.spec.name, "--url", self._server.url]
            again = shlex.join([*own, "--", "--resume", list(self._conversations)[-1]])
            self._tell(f"To resume under the hooks, use this instead: hookboard claude {again}")
        return status

    @property
    def _banner(self) -> str:
        return (
            f"The spec {self._offered.spec.name} guards this session. Your prompts, the agent's "
            f"calls, their results and its answers are recorded at {self._server.url}"
        )

    def _say(self, line: str) -> None:
        if not self._has_screen:
            self._tell(line)

    async def _answer(self, event: Json) -> Json:
        self._settings_file.unlink(missing_ok=True)
        name, cli_id = event["hook_event_name"], event["session_id"]
        if (conversation := self._conversations.get(cli_id)) is None:
            async with self._opening:  # It may be about to open, or to be replaced.
                conversation = self._conversations.get(cli_id)
        if name == "ConfigChange":
            return self._on_settings_change(conversation)
        if name == "SessionEnd":
            # At an exit, the conversation ends once the status is known.
            if conversation and event.get("reason") in ("clear", "resume"):
                self._locks.release(cli_id)
                self._endings.append(asyncio.create_task(self._conversations.pop(cli_id).leave()))
            return {}
        greeting = {}
        if name == "UserPromptSubmit" or (name == "PreToolUse" and conversation is None):
            try:
                news = await asyncio.shield(self._open_or_renew(event))
            except HookboardError as error:
                self._say(str(error))
                return {"decision": "block", "reason": f"Hookboard: {error}"}
            if news:
                greeting = {"systemMessage": news}
                self._say(news)
        if (conversation := self._conversations.get(cli_id)) is None:
            return {}
        output = await conversation.answer(_with_monitor_as_bash(event))
        for key in ("systemMessage", "stopReason"):
            if line := output.get(key):
                self._say(line)
        return greeting | output

    async def _open_or_renew(self, event: Json) -> str:
        """Gives a line for the person, if there is news.

        Only at the first prompt is it known which conversation was resumed. A terminal may then
        stay open for days, so each later prompt takes the spec and baseline as they now are.
        """
        cli_id = event["session_id"]
        async with self._opening:
            if (old := self._conversations.get(cli_id)) is None:
                await asyncio.gather(*self._endings, return_exceptions=True)
                new = await self._open(event)
                return self._with_approvers(f"Recorded at {new.recording.remote.url}", new)
            if event["hook_event_name"] != "UserPromptSubmit" or not await self._is_outdated(old):
                return ""
            del self._conversations[cli_id]  # A background agent's call now waits for the new one.
            try:
                new = await self._open(event, replaces=self._session_ids[cli_id])
            except HookboardError:
                self._conversations[cli_id] = old
                raise
            old.stop_following()
            news = "The spec or its hooks were changed, and the change holds from here on."
            return self._with_approvers(news, new)

    def _with_approvers(self, news: str, conversation: Conversation) -> str:
        """With no screen, each question gets a line of its own instead."""
        if not (self._has_screen and (who := conversation.chain.approvers)):
            return news
        return f"{news}\nSome calls wait for approval by {who}, at {self._server.url}/approvals"

    async def _is_outdated(self, conversation: Conversation) -> bool:
        """Raises if the session may not go on."""
        try:
            offer = await asyncio.to_thread(self._server.offer, self._offered.spec.name)
        except ServerAway:
            return False  # Calls are denied until it is back.
        if conversation.chain.is_of(offer):
            return False
        self._chain_for(offer)
        return await conversation.can_be_replaced()

    async def _open(self, event: Json, replaces: UUID | None = None) -> Conversation:
        cli_id = event["session_id"]
        opening = wire.Opening(
            id=self._opening_ids.setdefault(cli_id, uuid4()),
            spec=self._offered.spec.name,
            driver="terminal",
            machine=socket.gethostname()[:255],
            folder=str(self._place.folder),
            resume=cli_id,
            alone=self._locks.hold(cli_id),
            replaces=replaces,
        )
        remote = await asyncio.to_thread(self._server.open, opening)
        del self._opening_ids[cli_id]
        try:
            chain = self._chain_for(remote.opened)
        except HookboardError as error:
            with suppress(HookboardError):
                await asyncio.to_thread(remote.end, wire.Closing(state="failed", reason=str(error)))
            raise
        self._conversations[cli_id] = conversation = Conversation(
            event, remote, chain, self._place, token=self._token, tell=self._say
        )
        self._session_ids[cli_id] = opening.id
        return conversation

    def _chain_for(self, offer: wire.Offer) -> LocalChain:
        """The spec as it is now, which may not be as it was at the start."""
        self._consents.require(offer.chain)
        chain = LocalChain(offer, self._place)
        if not self._offered.is_of(offer) and not set(chain.search_rules) <= set(self._closed):
            raise HookboardError(
                "The spec has changed, and closes more files. So that searches omit them, leave "
                "and start `hookboard claude` again with `-- --continue`."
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
