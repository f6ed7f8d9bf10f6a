"""Inviting people, changing their role and removing them."""

import re
import unicodedata
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from pydantic import Field

from dashboard.accounts.models import Role, User
from dashboard.accounts.services import admins, create_password_link
from hooks_registry.errors import Conflict, Forbidden, Invalid, NotFound
from hooks_registry.registry.schema import Schema
from hooks_registry.secrecy.redaction import storable_text
from sessions.configuration.groups import set_groups
from sessions.record.change_log import log_change

if TYPE_CHECKING:
    from hooks_registry.models import Actor


class RoleChange(Schema):
    role: Role


# These characters are invisible, so one username could pass for another.
_HIDDEN_MARK = re.compile("[\u034f\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")


class Invitation(Schema):
    username: str = Field(description="A short name or an email address. It cannot be changed.")
    role: Role = Role.VIEWER


def plain_username(typed: str) -> str:
    """Trims and lowercases a username, as phones capitalise it and add a space."""
    return User.normalize_username(storable_text(typed)).strip().lower()


def checked_username(typed: str) -> str:
    username = plain_username(typed)
    # Many scripts write vowels as marks on a letter, which `\w` leaves out.
    letters = "".join("-" if unicodedata.category(c) in ("Mn", "Mc") else c for c in username)
    if not re.fullmatch(r"\w[\w.@+-]{0,149}", letters) or _HIDDEN_MARK.search(username):
        raise Invalid.field(
            "username",
            "Use up to 150 letters, digits and . @ + - _, with no spaces and a letter or digit "
            "first.",
        )
    return username


def list_people() -> QuerySet[User]:
    live = Q(api_tokens__expires_at=None) | Q(api_tokens__expires_at__gt=timezone.now())
    counted = User.objects.annotate(token_count=Count("api_tokens", filter=live))
    return counted.order_by("-is_active", "username")


def get_person(*, username: str) -> User:
    person = User.objects.filter(username=plain_username(username), is_active=True).first()
    if person is None:
        raise NotFound(f"There is nobody named {plain_username(username)}.")
    return person


@transaction.atomic
def invite(*, invitation: Invitation, author: "Actor") -> tuple[User, str]:
    """The person, and the path of their link. A removed person comes back under their name."""
    _lock_admins(author)
    username = checked_username(invitation.username)
    if not settings.PASSWORDS and not User.objects.filter(username=username).exists():
        raise Conflict("Passwords are switched off. People join by using single sign-on.")
    person, is_new = User.objects.get_or_create(username=username)
    if person.is_active and not is_new:
        raise Conflict(f"{username} is already here. You can give them a new link instead.")
    person.role, person.is_active, person.invited = invitation.role.value, True, True
    person.lost_role = False
    person.set_unusable_password()
    person.save()
    log_change(author, "invited", "person", username, f"As {person.role}")
    return person, create_password_link(user=person, issuer=author)


@transaction.atomic
def issue_link(*, username: str, author: "Actor") -> tuple[User, str]:
    """A new invitation, or a reset. The present password works until the link is used."""
    _lock_admins(author)
    person = get_person(username=username)
    what = "New invitation link" if person.invited else "Password reset link"
    if not person.may_have_password:
        what = "Link to connect single sign-on"
    log_change(author, "changed", "person", person.username, what)
    return person, create_password_link(user=person, issuer=author)


@transaction.atomic
def change_role(
    *, username: str, change: RoleChange, author: "Actor", based_on: str | None = None
) -> User:
    """`based_on` is the role that the author saw."""
    present = _lock_admins(author)
    person = get_person(username=username)
    if person.role != change.role:
        if person.uses_provider:
            raise Conflict(f"The sign-in provider sets the role of {person}. Change it there.")
        if based_on not in (None, person.role):
            raise Conflict(
                f"Not changed: {person} was made {person.role} after you opened the page."
            )
        _refuse_last_admin(person, present)
        detail = f"role: {person.role} → {change.role.value}"
        log_change(author, "changed", "person", person.username, detail)
        person.role = change.role.value
        end_access(person, author)
    return person


@transaction.atomic
def remove_person(*, username: str, author: "Actor") -> None:
    present = _lock_admins(author)
    person = get_person(username=username)
    _refuse_last_admin(person, present)
    log_change(author, "removed", "person", person.username, f"Was {person.role}")
    set_groups(person=person, names=[], author=author)
    person.is_active = False
    person.sign_in_links.all().delete()
    end_access(person, author)


def _lock_admins(author: "Actor") -> list[User]:
    """Locks the admins' rows, so that two admins cannot remove each other at once."""
    present = list(admins().select_for_update())
    if author not in present:
        raise Forbidden("Only an admin can manage people.")
    return present


def _refuse_last_admin(person: User, present: list[User]) -> None:
    if present == [person]:
        raise Conflict(f"{person} is the last admin. Make someone else an admin first.")


def end_access(person: User, author: "Actor") -> None:
    """Saves the person's new standing, and ends their sessions, tokens and links."""
    person.generation += 1
    person.save(update_fields=["role", "is_active", "lost_role", "generation"])
    for token in person.api_tokens.all():
        log_change(author, "revoked", "token", str(token), f"It belonged to {person}")
        token.delete()
    person.sign_in_links.filter(sets_password=False).delete()
    person.machine_logins.all().delete()
    # The person has seen the links that they issued, and could sign in as someone else with one.
    person.issued_links.all().delete()
