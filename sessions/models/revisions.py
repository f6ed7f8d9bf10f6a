"""The conflict check for what keeps no numbered versions: schedules, webhooks and reviews."""

import hashlib

from hooks_registry.errors import Conflict


class Outdated(Conflict):
    """Someone else has saved since the author looked."""


def revision_of(*values: object) -> int:
    """Changes whenever the values do, whoever writes them. Small enough for JavaScript."""
    return int(hashlib.sha256(ascii(values).encode()).hexdigest()[:12], 16)
