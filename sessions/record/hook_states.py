"""What a run's hooks remember. It is stored as encrypted changes, since it may hold secrets."""

import json
from collections.abc import Mapping
from uuid import UUID

from hooks_registry.calls import State
from hooks_registry.record.state_edits import Edit, apply_edits, edits_between
from sessions.base.encryption import seal, unseal
from sessions.models import HookStateChange


def hook_states(*, run_id: UUID) -> dict[str, State]:
    """What each hook of the run remembers now, by the hook's name. It is not masked."""
    states: dict[str, State] = {}
    changes = HookStateChange.objects.filter(run_id=run_id).order_by("id")
    for sealed in changes.values_list("sealed_edits", flat=True).iterator():
        apply_edits(states, (Edit(*edit) for edit in json.loads(unseal(sealed))))
    return states


def store_hook_states(
    *, run_id: UUID, before: Mapping[str, State], changed: Mapping[str, State]
) -> None:
    """Call it in the transaction of the decision or event that changed the states.

    `before` must be what `hook_states` would return, and `changed` has some hooks' new states.
    """
    if edits := list(edits_between(dict(before), {**before, **changed})):
        HookStateChange.objects.create(run_id=run_id, sealed_edits=seal(json.dumps(edits)))
