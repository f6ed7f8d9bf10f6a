"""Masking rows that are on record already. Their structure stays, whatever a secret's value is."""

import hashlib
from collections.abc import Callable
from typing import Any

from django.db.models import BinaryField, JSONField, Model, TextField

from hooks_registry.secrecy.masking import Masker
from sessions import models
from sessions.base.stored_masking import masked_bytes, masked_json
from sessions.review.denials.grouping import Objection
from sessions.review.digest.passages import indexed, texts
from sessions.upkeep.stored_patches import masked_patch, without_binary_data
from sessions.workspaces.changes.rows import distinct
from sessions.workspaces.changes.services import patch_bytes

RUN_OF: dict[type[Model], str | None] = {
    # First, since one that waits may be sent at any moment.
    models.Delivery: None,
    models.Run: "id",
    models.Event: "run",
    models.Decision: "run",
    models.Approval: "run",
    models.Signature: "approval__run",
    models.StandingApproval: "run",
    models.HistoryEntry: "run",
    models.ChangedFile: "changes__run",
    models.Changes: "run",
    models.Attempt: "run",
    models.Push: "run",
    models.PushedFile: "push__run",
    models.PullRequest: "runs",
    models.GroupedDenial: "decision__run",
    models.DenialGroup: "denials__decision__run",
    models.ReplayedCall: "decision__run",
    models.Replay: None,
    models.Firing: None,
}
"""Every table of the record, with the look-up from its rows to their run."""

_KEPT = {
    *("workspace", "tool_use_id", "agent_id", "sealed_reply", "askers", "needs", "signers"),
    # Names and paths that pushes and replays use. A secret may be a word such as "staging".
    *("origin", "setting"),
    # Definitions. A mask in one would change what it does, and could disarm a guard.
    *("spec_body", "chain_body", "request", "based_on", "other_specs"),
}


def text_fields(model: type[Model]) -> list[str]:
    fields = (f for f in model._meta.fields if isinstance(f, TextField | JSONField | BinaryField))
    return [field.name for field in fields if field.name not in _KEPT]


def changes_to(row: Model, masker: Masker) -> dict[str, Any]:
    """The fields that masking alters, with their new values."""
    changes = {}
    for name in text_fields(type(row)):
        stored = getattr(row, name)
        if isinstance(stored, bytes | memoryview):
            stored = bytes(stored)
            masked = (masked_patch if name == "patch" else masked_bytes)(stored, masker)
        else:
            masked = masked_json(stored, masker, name)
        if masked != stored:
            changes[name] = masked
    if isinstance(row, models.ChangedFile | models.PushedFile) and "content" in changes:
        # A binary patch may spell the secret in pieces, as a delta.
        patch = without_binary_data(changes.get("patch", bytes(row.patch)))
        changes |= {"patch": patch} if patch != bytes(row.patch) else {}
    return changes


def mask_row(row: Model, masker: Masker) -> None:
    """Masks a row, and derives again what was derived from it. The caller has locked the row."""
    if changes := changes_to(row, masker):
        for name, value in changes.items():
            setattr(row, name, value)
        row.save(update_fields=[*changes])
        if follow := _DERIVED.get(type(row)):
            follow(row, changes)


def _index_again(event: models.Event, changes: dict[str, Any]) -> None:
    passages, by_kind = list(event.passages.all()), dict[str, str](texts(event).items())
    for passage in passages:
        passage.words = indexed(by_kind.get(passage.kind, ""))
    # SQLite's index follows inserts and deletes only. The ids keep the order of hits.
    event.passages.all().delete()
    models.Passage.objects.bulk_create(passages)


def _flag_decision(decision: models.Decision, changes: dict[str, Any]) -> None:
    if changes.keys() & {"tool_input", "first_input"}:
        models.Decision.objects.filter(id=decision.pk).update(masked=True)


def _flag_file(file: models.ChangedFile, changes: dict[str, Any]) -> None:
    if "path" in changes:
        others = file.changes.files.exclude(id=file.pk).values_list("path", flat=True)
        file.path = distinct([*others, file.path])[-1]
    if "content" in changes:
        file.content_masked, file.size = True, len(file.content)
    file.patch_masked |= "patch" in changes
    file.save(update_fields=["path", "size", "content_masked", "patch_masked"])
    if "patch" in changes:
        digest = hashlib.sha256(patch_bytes(changes=file.changes)).hexdigest()
        models.Changes.objects.filter(id=file.changes_id).update(masked=True, digest=digest)


def _key_again(group: models.DenialGroup, changes: dict[str, Any]) -> None:
    """Recomputes a masked group's key, so that later denials, masked from the start, join it."""
    identity = (group.observed, group.hook, group.source, group.tool_name, group.shape)
    key = Objection(*identity, version=None, reason="").key
    if not models.DenialGroup.objects.filter(key=key).exists():
        models.DenialGroup.objects.filter(id=group.pk).update(key=key)


_DERIVED: dict[type[Model], Callable[[Any, dict[str, Any]], None]] = {
    models.Event: _index_again,
    models.Decision: _flag_decision,
    models.ChangedFile: _flag_file,
    models.DenialGroup: _key_again,
}
