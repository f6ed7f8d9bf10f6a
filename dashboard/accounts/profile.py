"""A person's own name and email, which the commits that they push carry."""

from django.db import transaction

from dashboard.accounts.models import User
from hooks_registry.registry.schema import Schema
from sessions.configuration.secrets import refuse_secret_values
from sessions.record.change_log import log_change
from sessions.workspaces.pushes.authors import AuthorEmail, AuthorName


class Profile(Schema):
    full_name: AuthorName = ""
    email: AuthorEmail = ""


@transaction.atomic
def save_profile(*, user: User, profile: Profile) -> User:
    refuse_secret_values(profile)
    if (user.full_name, user.email) != (profile.full_name, profile.email):
        user.full_name, user.email = profile.full_name, profile.email
        user.save(update_fields=["full_name", "email"])
        log_change(user, "changed the name or email of", "person", user.username)
    return user
