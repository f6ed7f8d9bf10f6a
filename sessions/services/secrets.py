"""Stored secrets: encrypted at rest, and never given back to a person."""

import json
import os
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Max

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Hook
from hooks_registry.schema import Schema, trimmed
from hooks_registry.secrecy.masking import MIN_SECRET_LENGTH, Masker
from hooks_registry.secrecy.redaction import storable_text
from sessions.isolation import credential_values, model_credentials
from sessions.models import Secret, Spec
from sessions.secrecy.sealing import seal, unseal
from sessions.services.change_log import log_change
from sessions.specs.variables import API_KEY_SECRET, variable_name

MAX_SECRET_LENGTH = 16_384


@transaction.atomic
def put_secret(*, name: str, value: str, author: Any) -> Secret:
    try:
        name = variable_name(trimmed(name))
    except ValueError as error:
        raise Invalid.field("name", str(error)) from None
    value = trimmed(value).replace("\r\n", "\n")
    if not MIN_SECRET_LENGTH <= len(value) <= MAX_SECRET_LENGTH:
        raise Invalid.field(
            "value",
            f"A secret has {MIN_SECRET_LENGTH} to {MAX_SECRET_LENGTH:,} characters. "
            "Masking a shorter one would hide ordinary text.",
        )
    if storable_text(value) != value:
        raise Invalid.field("value", "This holds a NUL byte or a broken character; remove it.")
    fields = {"sealed_value": seal(value), "author": author}
    secret, is_new = Secret.objects.update_or_create(name=name, defaults=fields)
    log_change(author, "created" if is_new else "changed", "secret", name)
    return secret


@transaction.atomic
def delete_secret(*, name: str, author: Any) -> None:
    for what, users in secret_users().get(name, {}).items():
        raise Conflict(
            f"{name} is used by these {what}: {', '.join(users)}. Remove it there first."
        )
    if not Secret.objects.filter(name=name).delete()[0]:
        raise NotFound(f"There is no secret named {name}.")
    log_change(author, "deleted", "secret", name)


def secret_users() -> dict[str, dict[str, list[str]]]:
    """By secret, the names of the "specs" and "hooks" that need it."""
    needs = [("specs", spec.name, spec.definition.secrets_used) for spec in Spec.objects.active()]
    for hook in Hook.objects.active():
        needs.append(("hooks", hook.name, hook.version.definition.typed_config().secrets_used))
    users: dict[str, dict[str, list[str]]] = {}
    for what, user, secrets in needs:
        for secret in dict.fromkeys(secrets):
            users.setdefault(secret, {}).setdefault(what, []).append(user)
    return users


def secret_values() -> dict[str, str]:
    return {secret.name: unseal(secret.sealed_value) for secret in Secret.objects.all()}


def stored_credentials(secrets: dict[str, str]) -> dict[str, str]:
    """A key saved in Settings wins over the environment's."""
    return {name: value for name, value in secrets.items() if name == API_KEY_SECRET}


def model_environment() -> dict[str, str]:
    return model_credentials(os.environ) | stored_credentials(secret_values())


def current_masker() -> Masker:
    masker = Masker(secret_values())
    masker.learn(credential_values(os.environ))
    return masker


def refuse_secret_values(definition: Schema) -> None:
    """Hooks and specs are stored and shown in clear."""
    masker = current_masker()
    for field, value in definition.model_dump(mode="json").items():
        if found := masker.spans(json.dumps(value)):
            message = (
                f"This holds the value of the secret {found[0][2]}, which is never stored in clear."
            )
            raise Invalid.field(field, message)


class SecretWatch:
    """Lets a process mask a secret that was stored after it began."""

    def __init__(self) -> None:
        self._seen: datetime | None = None

    def changed(self) -> dict[str, str]:
        latest = Secret.objects.aggregate(latest=Max("updated_at"))["latest"]
        seen, self._seen = self._seen, latest
        return {} if latest == seen else secret_values()
