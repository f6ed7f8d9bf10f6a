"""Asks the agent's supervisor to start an MCP server on this stdin and stdout, and waits for it.

Arguments: SOCKET PROGRAM [ARGUMENT ...]
"""

import os
import sys

from . import messages


def main() -> None:
    supervisor = messages.connected(sys.argv[1])
    messages.send(supervisor, sys.argv[2:], [0, 1])
    os.closerange(0, 2)
    supervisor.recv(1)
