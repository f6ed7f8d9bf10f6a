"""Runs Claude Code in this terminal, as if the shell had started it."""

import asyncio
import signal
import subprocess
from collections.abc import Mapping, Sequence

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# If this process is killed, its port is free for anyone to answer on. So the CLI must end too.
_LIFELINE = 'read -r _ || { kill "$0"; sleep 3; kill -KILL "$0"; }'


async def run_cli(command: Sequence[str], environ: Mapping[str, str]) -> int:
    """Gives its exit status, as a shell would. It shares our process group, so Ctrl-Z works."""
    cli = subprocess.Popen(command, env=environ)
    for number in _PASSED_ON:
        asyncio.get_running_loop().add_signal_handler(number, cli.send_signal, number)
    lifeline = subprocess.Popen(
        ["/bin/sh", "-c", _LIFELINE, str(cli.pid)],
        env=environ,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    status = await asyncio.to_thread(cli.wait)
    lifeline.communicate(b"\n")
    return status if status >= 0 else 128 - status
