"""The folders under which an admin lets specs work."""

import os
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from hooks_registry.errors import Invalid, NotFound
from hooks_registry.models import Actor
from hooks_registry.registry.typed_entries import unquoted
from sessions.base import presence
from sessions.models import WorkspaceRoot
from sessions.record.change_log import log_change


def _real_folder(typed: str, field: str) -> Path:
    path = os.path.expanduser(unquoted(typed))
    if not os.path.isabs(path):
        raise Invalid.field(field, "Give the folder's full path, starting with / or ~.")
    if not os.path.isdir(path):
        raise Invalid.field(field, f"There is no folder at {path}.")
    return Path(path).resolve()


def distant_folder(typed: str, field: str) -> Path:
    """A folder that may be on another machine, whose worker checks it before each attempt."""
    path = unquoted(typed)
    if not os.path.isabs(path) or "\0" in path:
        raise Invalid.field(field, "Give the full path on the worker's machine, starting with /.")
    return Path(os.path.normpath(path))


@transaction.atomic
def add_root(*, path: str, author: Actor) -> WorkspaceRoot:
    real = (_real_folder if presence.shares_disk() else distant_folder)(path, "path")
    root, is_new = WorkspaceRoot.objects.get_or_create(path=str(real), defaults={"author": author})
    if is_new:
        log_change(author, "created", "root", root.path)
    return root


@transaction.atomic
def remove_root(*, path: str, author: Actor) -> None:
    """Removes a workspace root, given as it is listed or as it was typed when added."""
    typed = os.path.expanduser(unquoted(path))
    others = (os.path.normpath(typed), os.path.realpath(typed)) if os.path.isabs(typed) else ()
    for form in (path, *others):
        if WorkspaceRoot.objects.filter(path=form).delete()[0]:
            return log_change(author, "deleted", "root", form)
    raise NotFound(f"{path} is not a removable workspace root.")


def list_roots() -> QuerySet[WorkspaceRoot]:
    """Those that an admin added, without the ones from HOOKBOARD_WORKSPACE_ROOTS."""
    return WorkspaceRoot.objects.order_by("path")


def allowed_roots() -> list[Path]:
    stored = list_roots().values_list("path", flat=True)
    return [*(Path(root).resolve() for root in settings.WORKSPACE_ROOTS), *map(Path, stored)]


def allowed_folder(path: str, field: str = "workspace.path") -> Path:
    """The real folder that a spec names in `field`."""
    real = Path(os.path.realpath(os.path.expanduser(path)))
    if not any(real.is_relative_to(root) for root in allowed_roots()):
        raise Invalid.field(
            field,
            f"{real} is not under an allowed workspace root. An admin can add one in Settings, "
            "or list it in HOOKBOARD_WORKSPACE_ROOTS.",
        )
    if any(real.is_relative_to(Path(own).resolve()) for own in settings.PROTECTED_PATHS):
        raise Invalid.field(field, f"{real} is Hookboard's own folder. Choose another.")
    return _real_folder(str(real), field)
