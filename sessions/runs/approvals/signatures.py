"""Named approvers: whom a question needs, and whose signatures count at this moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model

from hooks_registry.decisions import ChainStep
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.approvers import Approvers
from sessions.configuration.approvers import approvers_in
from sessions.models import Approval, Run, Signature, Spec
from sessions.runs import authority


@dataclass(frozen=True)
class Count:
    """How far one hook's approvers have got with a question."""

    hook: str
    groups: list[str]
    count: int
    members: list[str]
    """Those who may reject it."""
    signed: list[str]
    """Those whose signatures count."""
    may_sign: list[str]

    @property
    def who(self) -> str:
        if not self.groups:
            return "an admin"
        return str(Approvers(groups=self.groups, count=self.count))

    @property
    def missing(self) -> int:
        return max(self.count - len(self.signed), 0)

    @property
    def shortfall(self) -> str | None:
        """Why it cannot be satisfied as things stand, if so."""
        if self.missing <= len(self.may_sign):
            return None
        able = len(self.signed) + len(self.may_sign)
        return (
            f"The hook {self.hook} needs {self.who}, but {f'only {able}' if able else 'nobody'} "
            "can approve this. An approver must be an operator or an admin who sees the spec, and "
            "whom its self_approval does not bar."
        )


def needs_of(asks: Sequence[ChainStep], run: Run) -> list[dict[str, Any]]:
    """For `Approval.needs`. A hook's present approvers hold beside those that the run froze."""
    links = [step.link for step in asks]
    stored = Hook.objects.active().filter(name__in=[link.name for link in links])
    present = {hook.name: hook.version.definition.approvers for hook in stored}
    needs, unnamed = list[dict[str, Any]](), []
    for link in links:
        named = [one for one in (link.approvers, present.get(link.name)) if one]
        if not named:
            unnamed.append(link.name)
        for approvers in named:
            if (need := {"hook": link.name, **approvers.model_dump()}) not in needs:
                needs.append(need)
    if needs and unnamed:
        # Approvers need only see the spec, but other hooks' questions are for those who launch it.
        launchers = Spec.objects.get(id=run.spec_id).access.launch
        if launchers is not None:
            needs.append({"hook": unnamed[0], "groups": launchers, "count": 1, "or_admin": True})
    return needs


def counts(approval: Approval) -> list[Count]:
    """Reads groups, roles and access anew, so nobody counts who could not sign now."""
    if not approval.needs:
        return []
    signatures = Signature.objects.filter(approval=approval.pk)
    signers = set(signatures.values_list("person", flat=True))
    spec = Spec.objects.filter(id=approval.run.spec_id)
    found = []
    for need in approval.needs:
        people = set(approvers_in(need["groups"]))
        if need.get("or_admin"):
            people |= set(get_user_model().objects.filter(role="admin", is_active=True))
        members = sorted((one for one in people if not spec.hidden_from(one)), key=str)
        able = [one for one in members if not authority.why_not_approve(approval, one)]
        found.append(
            Count(
                need["hook"],
                need["groups"],
                need["count"],
                members=list(map(str, members)),
                signed=[str(one) for one in able if one.pk in signers],
                may_sign=[str(one) for one in able if one.pk not in signers],
            )
        )
    return found


def is_satisfied(progress: Sequence[Count]) -> bool:
    return not any(each.missing for each in progress)


def why_unanswerable(approval: Approval) -> str | None:
    return next(filter(None, (each.shortfall for each in counts(approval))), None)


def why_not_answer(approval: Approval, person: Actor, *, approving: bool) -> str | None:
    """Why the person may not approve, or else reject or stop. Their role was checked before."""
    if not approval.needs:
        why = authority.why_not_launch(approval.run.spec, person)
    elif any(str(person) in each.members for each in counts(approval)):
        why = None
    else:
        groups = dict.fromkeys(name for need in approval.needs for name in need["groups"])
        why = f"Only people in {' or '.join(groups)} can approve this."
        if not (settings.PASSWORDS or person.uses_provider):
            why += " Passwords are off, so they must use single sign-on."
        if person.role == "admin":
            return f"{why} As an admin, you can reject or stop." if approving else None
    return why or (authority.why_not_approve(approval, person) if approving else None)


def has_signed_early(approval: Approval, person: Actor) -> bool:
    """Whether the person has signed, and others still must.

    If a change of groups has completed the count, any signer may approve again to end the wait.
    """
    signed = bool(approval.needs) and approval.signatures.filter(person=person).exists()
    return signed and not is_satisfied(counts(approval))


def counted_signatures(approval: Approval) -> list[Signature]:
    """Those that approved the question, oldest first."""
    if not approval.needs:
        return []
    return list(approval.signatures.filter(counted=True).select_related("person"))


def signer_names(approval: Approval) -> list[str]:
    return [str(signature.person) for signature in counted_signatures(approval)]
