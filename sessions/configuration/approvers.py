"""Whether the groups that a hook names could answer its questions."""

from hooks_registry.registry.approvers import Approvers
from sessions.configuration.groups import members_of
from sessions.models import Group


def has_groups() -> bool:
    return Group.objects.exists()


def why_too_few(approvers: Approvers | None) -> str | None:
    """A warning for the hook's author. A spec's access and self-approval may bar more people."""
    if approvers is None:
        return None
    known = set(Group.objects.filter(name__in=approvers.groups).values_list("name", flat=True))
    problems = [f"There is no group named {n}." for n in approvers.groups if n not in known]
    able = members_of(approvers.groups).exclude(role="viewer").count()
    if able < approvers.count:
        problems.append(
            f"This hook needs {approvers}, but {f'only {able}' if able else 'nobody'} can "
            "approve, so what it asks about will be denied. Viewers do not count."
        )
    return " ".join(problems) or None
