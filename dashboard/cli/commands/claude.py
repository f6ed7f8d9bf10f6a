"""`hookboard claude`: a person's own Claude Code, under a stored spec. No Django."""

import asyncio
import ctypes
import gc
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from dashboard.cli.event_lines import harmless
from dashboard.cli.logins import find_login
from dashboard.installation import config_dir, data_dir
from hooks_registry.errors import HookboardError
from sessions.agent.terminal.arguments import Arguments
from sessions.agent.terminal.cli_check import choose_cli, require_blocking_hooks
from sessions.agent.terminal.cli_settings import PINNED

NOT_STARTED = 2


def run(*, spec: str, url: str, cli: str | None, arguments: list[str]) -> int:
    try:
        return _run(spec, url, choose_cli(cli), Arguments.read(arguments))
    except HookboardError as error:
        _tell(str(error))
        return NOT_STARTED


def _run(spec: str, url: str, cli: str, arguments: Arguments) -> int:
    url, token = find_login(url)
    _forget_variable("HOOKBOARD_TOKEN")
    environ = {**os.environ, **PINNED}
    logging.disable()  # The screen is the CLI's.
    with TemporaryDirectory(prefix="hookboard-") as made, ThreadPoolExecutor(1) as beside:
        scratch = Path(made).resolve()
        checked = beside.submit(require_blocking_hooks, cli, arguments.settings, environ, scratch)
        # Here, since they take as long as that check. Collecting garbage would add a sixth.
        gc.disable()
        from hooks_registry.secrecy.masking import Masker
        from sessions.agent.remote.client import Server
        from sessions.agent.remote.consent import Consents, label
        from sessions.agent.terminal.local_chain import Place
        from sessions.agent.terminal.session import TerminalSession
        from sessions.isolation import credential_values

        gc.freeze()
        gc.enable()
        server = Server(url, token)
        offer, consents = server.offer(spec), Consents(config_dir() / "consents", server.url)
        for hook in consents.missing(offer.chain) if sys.stdin.isatty() else ():
            if not _agrees(label(hook), hook.definition.kind, hook.definition.config):
                raise HookboardError(f"The session did not start: it needs {label(hook)}.")
            consents.give(hook)
        consents.require(offer.chain)
        masker = Masker({**credential_values(environ), "HOOKBOARD_TOKEN": token})
        place = Place(Path.cwd(), scratch, [config_dir(), data_dir()], masker)
        session = TerminalSession(server, offer, place, token=token, consents=consents, tell=_tell)
        checked.result()
        has_screen = sys.stdout.isatty() and not arguments.prints
        return asyncio.run(session.run(cli, arguments, environ, has_screen=has_screen))


def _tell(line: str) -> None:
    with suppress(OSError):  # The terminal was closed.
        print(f"hookboard: {harmless(line)}", file=sys.stderr, flush=True)


def _agrees(label: str, kind: str, config: dict[str, object]) -> bool:
    shown = yaml.safe_dump({key: value for key, value in config.items() if value}, sort_keys=False)
    _tell(f"The {kind} hook {label} runs on this machine as you, with no sandbox:\n\n{shown}")
    print("Run this version of it, now and later? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _forget_variable(name: str) -> None:
    """Unsetting it would leave the value in `ps eww` and /proc, where the agent's commands look."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(name.encode()):
        ctypes.memset(address, 0, len(os.environb[name.encode()]))
        del os.environ[name]
