"""Runs one command, with no agent: in a box of its own, or under a supervisor with no sandbox."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import FileScope
from sessions.isolation import credentials
from sessions.isolation.box import messages
from sessions.isolation.box.launch import ENDED, Box
from sessions.isolation.box_plan import BoxRules, prepare_box
from sessions.isolation.folders import Folders
from sessions.isolation.leftovers import take_inventory, tidy
from sessions.isolation.processes import MARK, end_agent, program, supervised
from sessions.isolation.proxy import open_box_proxy
from sessions.isolation.proxy.base_server import readable
from sessions.isolation.reach import Reach
from sessions.isolation.shell import prepare_git, shell_variables


@dataclass(frozen=True)
class Ended:
    """A command's exit status."""

    status: int
    note: str = ""
    """What the sandbox has to add to the command's output."""


class OneCommand:
    """Prepares a sandbox for one command. Cancelling `run` ends all that the command started."""

    def __init__(
        self,
        scope: FileScope,
        folders: Folders,
        rules: BoxRules | None,
        variables: Mapping[str, str],
        environ: Mapping[str, str],
    ) -> None:
        """`environ` names the company's proxy, if there is one."""
        self._folders, self._workspace = folders, scope.workspace
        self._plan: Path | None = None
        folders.create()
        folders.outputs.mkdir(mode=0o700, parents=True, exist_ok=True)
        if rules is None:
            names = (*credentials.LOCALE, *credentials.CA_BUNDLES, *credentials.PROXIES)
            own = {name: environ[name] for name in names if name in environ}
            own |= {MARK: folders.id, "TMPDIR": str(folders.temp)}
            own |= prepare_git(folders, ignored=[])
            self._env = shell_variables(folders, {**own, **variables})
        else:
            reach = Reach.of(scope)
            take_inventory(folders, reach)
            self._plan, self._env = prepare_box(scope, reach, folders, rules, variables)
            open_box_proxy(folders, domains=rules.domains, environ=environ)

    async def run(self, script: str, options: Sequence[str], streams: Sequence[int]) -> Ended:
        """Run `script` with these Bash options on stdin, stdout and stderr, and then tidy up."""
        try:
            if self._plan:
                return await self._in_a_box(str(self._plan), script, options, streams)
            return await self._on_the_host(script, options, streams)
        finally:
            await asyncio.to_thread(tidy, self._folders.run_dir)

    async def _in_a_box(
        self, plan: str, script: str, options: Sequence[str], streams: Sequence[int]
    ) -> Ended:
        # On a thread, since it waits while another box is tidying the workspace.
        starting, answer = asyncio.ensure_future(asyncio.to_thread(Box, plan, self._env)), None
        try:
            await asyncio.shield(starting)
            link = messages.connected(str(self._folders.box))
            try:
                request = (script, list(options), str(self._workspace), False, True)
                messages.send(link, request, list(streams))
                await readable(link)  # type: ignore[arg-type]
                answer = messages.receive(link)[0]
            finally:
                link.close()
        except (ConnectionError, EOFError):
            pass
        finally:
            cause = await asyncio.to_thread((await starting).end)
        if answer is None:
            raise HookboardError(f"{ENDED} {cause}")
        status, note, refusals, _ = answer
        lines = [f"The sandbox refused: {line}" for line in dict.fromkeys(refusals.splitlines())]
        return Ended(status, "".join(f"\n{line}" for line in filter(None, [note, *lines])))

    async def _on_the_host(
        self, script: str, options: Sequence[str], streams: Sequence[int]
    ) -> Ended:
        command = [program("bash"), *options, "-c", script, "bash"]
        stdin, stdout, stderr = streams
        process = await asyncio.create_subprocess_exec(
            *supervised(self._folders, self._env, None, command),
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=self._workspace,
            env=self._env,
        )
        try:
            return Ended(await process.wait())
        finally:
            await asyncio.to_thread(end_agent, self._folders.run_dir)
            await process.wait()
