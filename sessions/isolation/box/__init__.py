"""The programs that run a box on Linux. They use the standard library alone, and start quickly.

`launch` and `client` run outside a box, `git_check` runs as a command, and the rest is the keeper.
"""

INSIDE = "/.hookboard"
"""Where a box has these programs, and the keeper's own folders."""
STATE = f"{INSIDE}/state"
PROXY_PORT = 31280
