"""Optimistic locking for rows without numbered versions: schedules, webhooks and reviews."""

import hashlib

from hooks_registry.errors import Conflict


class Outdated(Conflict):
    """Someone else has saved since the author looked."""


def revision_of(*values: object) -> int:
    """A hash of the values, small enough to be a JavaScript number."""
    return int(hashlib.sha256(ascii(values).encode()).hexdigest()[:12], 16)
