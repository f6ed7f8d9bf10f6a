"""Which account a provider's identity signs in as, and keeping it in step with the claims."""

from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.accounts.models import Role, SignInLink, User
from dashboard.accounts.oidc.claims import Identity
from dashboard.accounts.oidc.provider import oidc_config
from dashboard.accounts.people import checked_username, end_access
from dashboard.accounts.profile import Profile, save_profile
from dashboard.accounts.services import admins
from hooks_registry.errors import Conflict, Forbidden, Invalid
from sessions.configuration.groups import groups_of, set_groups
from sessions.record.change_log import log_change

NO_ROLE = (
    "The provider knows you, but gives you no role in Hookboard. Ask an admin to put you in a "
    "group that has one."
)
BY_PROVIDER = "from the sign-in provider"


def known_person(*, identity: Identity) -> User | None:
    """The identity's account, brought up to date. None for a newcomer who has a role."""
    with transaction.atomic():
        person = accounts_of(identity).select_for_update().first()
        if person and not person.is_active and not person.lost_role:
            raise Forbidden("An admin has removed you from Hookboard. Ask one to let you back in.")
        if person and identity.role:
            _follow_claims(person, identity)
        elif person and person.is_active:
            log_change(person, "removed", "person", person.username, f"No role {BY_PROVIDER}")
            person.is_active, person.lost_role = False, True
            person.sign_in_links.all().delete()
            end_access(person, person)
            _follow_groups(person, dict.fromkeys(identity.groups, False))
    # Raised after the commit, so that the loss stands.
    if identity.role is None:
        raise Forbidden(NO_ROLE)
    return person


def create_person(*, identity: Identity, username: str) -> User:
    """Raises `Invalid` for a name that is taken: a name never leads into an existing account."""
    assert identity.role
    person = User(
        username=checked_username(username),
        role=identity.role,
        oidc_issuer=identity.issuer,
        oidc_subject=identity.subject,
    )
    person.set_unusable_password()
    try:
        with transaction.atomic():
            person.save()
            log_change(
                person, "created", "person", person.username, f"As {person.role}, {BY_PROVIDER}"
            )
            _follow_claims(person, identity)
    except IntegrityError:
        # Another tab may have made the account meanwhile.
        if made := known_person(identity=identity):
            return made
        raise Invalid.field("username", f"Someone here is already named {person}.") from None
    return person


@transaction.atomic
def connect(*, identity: Identity, user_id: int, link_id: int | None = None) -> User:
    """Ties an existing account to the identity. The caller has proof of both, from one browser."""
    if identity.role is None:
        raise Forbidden(f"{NO_ROLE} Your account is unchanged.")
    present = list(admins().select_for_update())
    person = User.objects.select_for_update().filter(pk=user_id, is_active=True).first()
    if person is None or (link_id and not SignInLink.objects.filter(pk=link_id).delete()[0]):
        raise Forbidden("This link no longer works. Ask an admin for a new one.")
    if present == [person] and identity.role != Role.ADMIN:
        raise Conflict(
            f"{person} is the last admin, and the provider gives you the role {identity.role}. "
            "Your account is unchanged."
        )
    others = accounts_of(identity).exclude(pk=person.pk)
    if other := others.filter(is_active=True).first():
        raise Conflict(
            f"At the provider you are already {other}. To be {person} instead, ask an admin to "
            f"remove {other}, and connect again."
        )
    others.update(oidc_issuer="", oidc_subject="", lost_role=False, trusted_until=None)
    if person.oidc_subject and not accounts_of(identity).exists():
        # Whoever had the earlier identity must keep nothing.
        end_access(person, person)
    person.oidc_issuer, person.oidc_subject = identity.issuer, identity.subject
    # A password would outlast the role. Replacing it also ends the person's other sessions.
    person.set_unusable_password()
    person.save(update_fields=["oidc_issuer", "oidc_subject", "password"])
    person.sign_in_links.all().delete()
    log_change(person, "changed", "person", person.username, "Connected to single sign-on")
    _follow_claims(person, identity)
    return person


def accounts_of(identity: Identity) -> QuerySet[User]:
    return User.objects.filter(oidc_issuer=identity.issuer, oidc_subject=identity.subject)


def _follow_claims(person: User, identity: Identity) -> None:
    assert identity.role
    if person.lost_role or person.role != identity.role:
        before = "none" if person.lost_role else person.role
        detail = f"role: {before} → {identity.role}, {BY_PROVIDER}"
        log_change(person, "changed", "person", person.username, detail)
        person.role, person.is_active, person.lost_role = identity.role, True, False
        end_access(person, person)
    if person.invited:
        person.invited = False
        person.save(update_fields=["invited"])
        person.sign_in_links.all().delete()
    person.trusted_until = timezone.now() + oidc_config().trusted_for
    person.save(update_fields=["trusted_until"])
    _follow_groups(person, identity.groups)
    kept = {"full_name": person.full_name, "email": person.email}
    with suppress(Invalid):
        save_profile(user=person, profile=Profile.parse(kept | identity.profile))


def _follow_groups(person: User, mapped: dict[str, bool]) -> None:
    """Groups that the settings do not map are an admin's to manage, and stay as they are."""
    claimed = {name for name, belongs in mapped.items() if belongs}
    set_groups(person=person, names=claimed | groups_of(person).difference(mapped), author=person)
