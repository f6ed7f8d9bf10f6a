"""Whether the groups that a hook names could answer its questions."""

from django.conf import settings
from django.db.models import QuerySet

from hooks_registry.models import Actor
from hooks_registry.registry.approvers import Approvers
from sessions.configuration.groups import members_of
from sessions.models import Group


def has_groups() -> bool:
    return Group.objects.exists()


def approvers_in(groups: list[str]) -> QuerySet[Actor]:
    """With passwords off, a local account is a program's, or somebody's second account."""
    members = members_of(groups).exclude(role="viewer")
    if settings.OIDC and not settings.PASSWORDS:
        return members.filter(oidc_issuer=settings.OIDC.issuer)
    return members


def why_too_few(approvers: Approvers | None) -> str | None:
    """A warning for the hook's author. A spec's access and self-approval may bar more people."""
    if approvers is None:
        return None
    known = set(Group.objects.filter(name__in=approvers.groups).values_list("name", flat=True))
    problems = [f"There is no group named {n}." for n in approvers.groups if n not in known]
    able = approvers_in(approvers.groups).count()
    if able < approvers.count:
        problems.append(
            f"This hook needs {approvers}, but {f'only {able}' if able else 'nobody'} can "
            "approve, so what it asks about will be denied. Viewers do not count"
            f"{'' if settings.PASSWORDS else ', nor do local accounts'}."
        )
    return " ".join(problems) or None
