"""Stored secrets: encrypted at rest, and never given back to a person."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import Count, Max, QuerySet

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.schema import Schema
from hooks_registry.registry.typed_entries import trimmed
from hooks_registry.secrecy.masking import MIN_SECRET_LENGTH, Masker
from hooks_registry.secrecy.redaction import storable_text
from sessions.base.encryption import WrongKey, seal, unseal
from sessions.base.stored_masking import masked_definition
from sessions.isolation import credential_values, model_credentials
from sessions.models import (
    LIVE_STATES,
    MaskingJob,
    RetiredSecret,
    Run,
    Schedule,
    Secret,
    Spec,
    State,
)
from sessions.record.change_log import log_change
from sessions.specs.field_types import API_KEY_SECRET, variable_name

MAX_SECRET_LENGTH = 16_384


def list_secrets() -> QuerySet[Secret]:
    return Secret.objects.order_by("name")


def retired_secrets() -> QuerySet[RetiredSecret, Any]:
    """For each name, the `count` of earlier values that are still masked, and the `latest` time."""
    names = RetiredSecret.objects.values("name").order_by("name")
    return names.annotate(count=Count("id"), latest=Max("retired_at"))


def is_masking_earlier_records() -> bool:
    return MaskingJob.objects.filter(run=None).exclude(table=MaskingJob.LEFTOVERS).exists()


@transaction.atomic
def put_secret(*, name: str, value: str, author: Actor) -> Secret:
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
    before = Secret.objects.select_for_update().filter(name=name).first()
    if before is None or not _holds(before, value):
        _mask_earlier_records()
        if before:
            RetiredSecret.objects.create(name=name, sealed_value=before.sealed_value)
    fields = {"sealed_value": seal(value), "author": author}
    secret, is_new = Secret.objects.update_or_create(name=name, defaults=fields)
    log_change(author, "created" if is_new else "changed", "secret", name)
    return secret


def _holds(secret: Secret, value: str) -> bool:
    """Whether the secret has this value. It must work after the encryption key is lost."""
    try:
        return unseal(secret.sealed_value) == value
    except WrongKey:
        return False


def _mask_earlier_records() -> None:
    """Queues masking of all records, and of each live run again once it has ended."""
    MaskingJob.objects.filter(run=None).delete()
    live = Run.objects.filter(state__in=LIVE_STATES).exclude(state=State.QUEUED)
    MaskingJob.objects.bulk_create(
        [MaskingJob(), *(MaskingJob(run=run) for run in live.only("id"))]
    )


@transaction.atomic
def delete_secret(*, name: str, author: Actor) -> None:
    for what, users in secret_users().get(name, {}).items():
        raise Conflict(
            f"{name} is used by these {what}: {', '.join(users)}. Remove it there first."
        )
    if (secret := Secret.objects.select_for_update().filter(name=name).first()) is None:
        raise NotFound(f"There is no secret named {name}.")
    RetiredSecret.objects.create(name=name, sealed_value=secret.sealed_value)
    secret.delete()
    log_change(author, "deleted", "secret", name)


@transaction.atomic
def forget_retired_values(*, name: str, author: Actor) -> None:
    """Stops masking a secret's old values, as when ordinary text was stored by mistake."""
    if not RetiredSecret.objects.filter(name=name).delete()[0]:
        raise NotFound(f"No earlier value of {name} is masked.")
    log_change(author, "stopped masking", "secret", name, "its earlier values")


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


def retired_values() -> list[tuple[str, str]]:
    """The name and value of each retired secret that can still be decrypted."""
    found = []
    for secret in RetiredSecret.objects.order_by("-id"):
        with suppress(WrongKey):
            found.append((secret.name, unseal(secret.sealed_value)))
    return found


def values_to_mask() -> list[tuple[str, str]]:
    # In this order, a value that is replaced between the two reads is not missed.
    return [*secret_values().items(), *retired_values()]


def stored_credentials(secrets: dict[str, str]) -> dict[str, str]:
    """The model's credentials. A key saved in Settings wins over the environment's."""
    return {name: value for name, value in secrets.items() if name == API_KEY_SECRET}


def model_environment() -> dict[str, str]:
    return model_credentials(os.environ) | stored_credentials(secret_values())


def current_masker() -> Masker:
    return Masker(parent=_indexed((*values_to_mask(), *credential_values(os.environ).items())))


@lru_cache(maxsize=1)
def _indexed(secrets: tuple[tuple[str, str], ...]) -> Masker:
    """Each call of a terminal session is masked, and indexing 100 secrets takes 15 ms."""
    return Masker(secrets)


def masked_for_showing(definition: Any) -> Any:
    """Masks a frozen spec or chain, which may hold a value that has since become a secret."""
    try:
        return masked_definition(definition, current_masker())
    except WrongKey:
        return definition  # A run's record must open even if the encryption key is lost.


def refuse_secret_values(definition: Schema) -> None:
    """Refuses input that contains a secret's value, since it is stored and shown unmasked."""
    masker = current_masker()
    for field, value in definition.model_dump(mode="json").items():
        if found := masker.spans(json.dumps(value)):
            name = found[0][2]
            message = f"This holds the value of the secret {name}, which is never stored in clear."
            retired = RetiredSecret.objects.filter(name=name).exists()
            if retired and not Masker(secret_values()).spans(json.dumps(value)):
                message = (
                    f"This holds an earlier value of the secret {name}. If that is ordinary text, "
                    "an admin can stop masking it in Settings."
                )
            raise Invalid.field(field, message)


def definitions_holding_secrets() -> Iterator[tuple[str, str]]:
    """The hooks and specs that contain a secret's value, such as ("spec review", "TOKEN")."""
    masker = current_masker()
    for holder, content in (
        *((f"spec {spec.name}", spec.body) for spec in Spec.objects.active()),
        *(
            (f"hook {hook.name}", [hook.version.body, hook.examples])
            for hook in Hook.objects.active()
        ),
        *((f"schedule {schedule.name}", schedule.prompt) for schedule in Schedule.objects.all()),
    ):
        if found := masker.spans(json.dumps(content)):
            yield holder, found[0][2]


class SecretWatch:
    """Lets a process mask a secret that was stored after it began."""

    def __init__(self) -> None:
        self._seen: datetime | None = datetime.min

    def changed(self) -> list[tuple[str, str]]:
        latest = Secret.objects.aggregate(latest=Max("updated_at"))["latest"]
        seen, self._seen = self._seen, latest
        return [] if latest == seen else values_to_mask()
