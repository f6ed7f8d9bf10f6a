"""The specs that a new installation starts with."""

from contextlib import suppress
from pathlib import Path

from django.db import transaction

from hooks_registry.errors import Conflict
from hooks_registry.models import Actor, Hook
from sessions.configuration.baseline import current_baseline
from sessions.configuration.files.file import read_config_file
from sessions.configuration.hooks import create_hook
from sessions.configuration.specs import create_spec

READY = Path(__file__).with_name("ready.yaml")


def ready_guards() -> list[str]:
    """The starter hooks that a new spec begins with: those left, unless the baseline has them."""
    names = [hook.name for hook in read_config_file(READY).hooks]
    left = set(Hook.objects.active().values_list("name", flat=True)) - {
        *current_baseline().enforced
    }
    return [name for name in names if name in left]


def seed_ready_specs(*, author: Actor) -> None:
    """Creates the starter specs and hooks once. Deleted ones do not come back."""
    config = read_config_file(READY)
    if Hook.objects.filter(name__in=[hook.name for hook in config.hooks]).exists():
        return
    # Another server may be seeding too, or a person's spec may have one of these names.
    with suppress(Conflict), transaction.atomic():
        for hook in config.hooks:
            create_hook(definition=hook, author=author)
        for spec in config.specs:
            create_spec(definition=spec, author=author)
