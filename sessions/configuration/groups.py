"""Groups and their members. Every change is written to the change log."""

from collections.abc import Iterable

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Prefetch, QuerySet
from pydantic import Field

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.schema import GroupName, Schema, Words
from sessions.models import Group, Spec
from sessions.models.groups import group_names
from sessions.record.change_log import log_change


class Members(Schema):
    members: Words = Field(description="Usernames.")


class _Named(Schema):
    name: GroupName


def groups_of(person: Actor) -> frozenset[str]:
    """The names of the person's groups, as they are at this moment."""
    return group_names(person.pk)


def members_of(names: Iterable[str]) -> QuerySet[Actor]:
    """The people who are in any of these groups."""
    members = get_user_model().objects.filter(groups__name__in=list(names), is_active=True)
    return members.distinct().order_by("username")


def has_team() -> bool:
    """Whether groups are of any use here. One person alone is not shown them."""
    return get_user_model().objects.filter(is_active=True)[1:].exists() or Group.objects.exists()


def list_groups() -> QuerySet[Group]:
    members = Prefetch("members", get_user_model().objects.order_by("username"))
    return Group.objects.prefetch_related(members).order_by("name")


def group_uses() -> dict[str, list[tuple[str, str]]]:
    """By a group's name, the kind and name of each spec and hook that names it."""
    naming = [("spec", spec.name, spec.access.groups) for spec in Spec.objects.active()]
    for hook in Hook.objects.active():
        if approvers := hook.version.definition.approvers:
            naming.append(("hook", hook.name, approvers.groups))
    uses: dict[str, list[tuple[str, str]]] = {}
    for kind, name, groups in naming:
        for group in groups:
            uses.setdefault(group, []).append((kind, name))
    return uses


def get_group(*, name: str) -> Group:
    if (group := list_groups().filter(name=name.strip().lower()).first()) is None:
        raise NotFound(f"There is no group named {name}.")
    return group


@transaction.atomic
def save_group(*, name: str, members: Members, author: Actor) -> Group:
    """Gives the group exactly these members, and creates it if it is new."""
    wanted = _people(members)
    group = _locked_group(name, author)
    present = set(group.members.all())
    _change_members(group, author, joining=wanted - present, leaving=present - wanted)
    return get_group(name=group.name)


@transaction.atomic
def create_group(*, name: str, members: Members, author: Actor) -> Group:
    if Group.objects.filter(name=_Named.parse({"name": name}).name).exists():
        raise Conflict(f"A group named {name} already exists.")
    return save_group(name=name, members=members, author=author)


@transaction.atomic
def change_members(*, name: str, before: Members, after: Members, author: Actor) -> None:
    """Makes only the author's own changes, so that a stale form puts nobody back."""
    group = _locked_group(get_group(name=name).name, author)
    present = set(group.members.all())
    added = Members(members=[each for each in after.members if each not in before.members])
    removed = set(before.members) - set(after.members)
    leaving = {person for person in present if person.username in removed}
    _change_members(group, author, joining=_people(added) - present, leaving=leaving)


@transaction.atomic
def set_groups(*, person: Actor, names: Iterable[str], author: Actor) -> None:
    """Puts the person in exactly these groups, and creates those that are new."""
    wanted = {_Named.parse({"name": name}).name for name in names}
    for name in sorted(wanted ^ groups_of(person)):
        joining, leaving = ({person}, set()) if name in wanted else (set(), {person})
        _change_members(_locked_group(name, author), author, joining=joining, leaving=leaving)


@transaction.atomic
def delete_group(*, name: str, author: Actor) -> None:
    """What names the group goes on naming it, and so stays closed."""
    group = get_group(name=name)
    _change_members(group, author, joining=set(), leaving=set(group.members.all()))
    log_change(author, "deleted", "group", group.name)
    group.delete()


def _people(members: Members) -> set[Actor]:
    model = get_user_model()
    usernames = {model.normalize_username(typed).lower() for typed in members.members}
    found = set(model.objects.filter(username__in=usernames, is_active=True))
    if unknown := sorted(usernames - {person.username for person in found}):
        raise Invalid.field("members", f"There is nobody named {', '.join(unknown)}.")
    return found


def _locked_group(name: str, author: Actor) -> Group:
    plain = _Named.parse({"name": name}).name
    group, is_new = Group.objects.select_for_update().get_or_create(name=plain)
    if is_new:
        log_change(author, "created", "group", plain)
    return group


def _change_members(
    group: Group, author: Actor, *, joining: set[Actor], leaving: set[Actor]
) -> None:
    group.members.add(*joining)
    group.members.remove(*leaving)
    changes = [
        f"{verb} {', '.join(sorted(person.username for person in people))}"
        for verb, people in (("added", joining), ("removed", leaving))
        if people
    ]
    if changes:
        log_change(author, "changed", "group", group.name, "; ".join(changes).capitalize())
