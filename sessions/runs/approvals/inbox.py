"""Which open questions wait for a person, and which for others."""

from collections.abc import Set as AbstractSet
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from hooks_registry.models import Actor
from sessions.configuration.groups import groups_of
from sessions.models import Approval
from sessions.runs import authority
from sessions.runs.approvals.answering import pending_approvals
from sessions.runs.approvals.signatures import counts, is_satisfied


class Waiting(NamedTuple):
    """An open question, as it stands for one person."""

    approval: Approval
    mine: bool
    """Whether their approval would bring it nearer to its end."""
    progress: str
    """Changes whenever its card would, so that a page knows when to fetch that again."""


def inbox_of(*, viewer: Actor, run_id: UUID | None = None, brief: bool = False) -> list[Waiting]:
    """Those that wait for the person come first, then the oldest. `brief` loads no inputs."""
    pending = pending_approvals(viewer=viewer, run_id=run_id).select_related("run__spec")
    if not (found := list(pending.defer("tool_input", "record") if brief else pending)):
        return []
    groups = groups_of(viewer)
    return sorted((waiting(one, viewer, groups) for one in found), key=lambda one: not one.mine)


def waiting(approval: Approval, person: Actor, groups: AbstractSet[str]) -> Waiting:
    progress, name = counts(approval), str(person)
    if not progress:
        mine = _may_approve(approval, person, groups)
    elif is_satisfied(progress):
        mine = any(name in each.signed + each.may_sign for each in progress)
    else:
        mine = any(each.missing and name in each.may_sign for each in progress)
    return Waiting(approval, mine, sha256(repr((mine, progress)).encode()).hexdigest()[:12])


def _may_approve(approval: Approval, person: Actor, groups: AbstractSet[str]) -> bool:
    """Usually makes no query, since each open tab asks this of every question every second."""
    spec = approval.run.spec
    if person.role == "viewer" or not (person.role == "admin" or spec.access.lets_launch(groups)):
        return False
    return spec.body.get("self_approval", True) or not authority.why_not_approve(approval, person)
