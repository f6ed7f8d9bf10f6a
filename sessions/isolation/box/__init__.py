"""The programs that run a box on Linux. They use the standard library alone, and start quickly.

`launch`, `client` and `handover` run outside a box, and `git_check` as a command. The rest is the
keeper.
"""

INSIDE = "/.hookboard"
"""Where a box has these programs, and the keeper's own folders."""
STATE = f"{INSIDE}/state"
PROXY_PORT = 31280
# What can cover a path, from the weakest to the strongest.
READ_ONLY, COMMITTED, HIDDEN = range(3)
