"""The programs that run a box, the Linux sandbox for a session's commands.

They use the standard library alone, so that they start quickly. `launch`, `client` and `handover`
run outside a box, and `git_check` runs as one of its commands. The other modules make up the
keeper, which is the box's first process.
"""

INSIDE = "/.hookboard"
"""Where a box has these programs, and the keeper's own folders."""
STATE = f"{INSIDE}/state"
PROXY_PORT = 31280
# What can cover a path, from the weakest to the strongest.
READ_ONLY, COMMITTED, HIDDEN = range(3)
