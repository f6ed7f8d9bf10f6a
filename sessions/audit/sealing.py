"""Appends to the audit's chain, after rows are stored, so that no call waits for a signature."""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from sessions.audit.signing import Signer, as_json, digest, is_signed, remember_key
from sessions.audit.sources import SOURCES, Row, source_of
from sessions.base.periodic import repeat
from sessions.models.audit import AuditEntry, AuditHead

BATCH = 100
"""Small, because on SQLite a call's decision waits while a batch is written."""


def own_signer() -> Signer:
    return Signer(settings.ENCRYPTION_KEY)


def sealed_fields(entry: AuditEntry) -> dict[str, Any]:
    body = entry.body if isinstance(entry.body, dict) else {"body": entry.body}
    return {**body, "seq": entry.seq, "at": entry.at, "row": entry.row}


def _draft(
    kind: str, row: Row | None = None, at: datetime | None = None, **facts: Any
) -> AuditEntry:
    salt = secrets.token_hex(16) if row else ""
    of_row = {**row.facts, "digest": digest(row.content, salt)} if row else {}
    body = json.loads(as_json({"kind": kind, "person": None, **of_row, **facts}))
    return AuditEntry(at=at or timezone.now(), row=row.name if row else "", body=body, salt=salt)


class Chain:
    """The chain, locked until the transaction ends. Take it before locking any audited row."""

    def __init__(self) -> None:
        self._signer = own_signer()
        self.head = head = AuditHead.objects.select_for_update().get_or_create(id=1)[0]
        last = AuditEntry.objects.order_by("-seq").first()
        signed = is_signed(head.public_key, head.signature, "head", head.seq, head.hash)
        if signed and (not last or last.seq <= head.seq):
            if head.public_key != self._signer.public_key:
                own = self._signer.public_key
                self.append(_draft("key", earlier_key=head.public_key, public_key=own))
            return
        # A new installation, or else someone has removed or altered the chain's end.
        head.seq, head.hash = (last.seq, digest(sealed_fields(last))) if last else (0, "")
        used = last or any(s.rows().filter(audited=True).exists() for s in SOURCES.values())
        self.append(*([_draft("break")] if used else []))

    def append(self, *entries: AuditEntry) -> None:
        head = self.head
        for entry in entries:
            entry.seq, entry.body["previous"] = head.seq + 1, head.hash
            head.seq, head.hash = entry.seq, digest(sealed_fields(entry))
            entry.seal = self._signer.sign("entry", head.hash)
        AuditEntry.objects.bulk_create(entries)
        head.public_key = self._signer.public_key
        head.signature = self._signer.sign("head", head.seq, head.hash)
        head.save()

    def seal(self, drafts: list[AuditEntry]) -> None:
        self.append(*drafts)
        for kind, keys in keys_by_kind(drafts).items():
            SOURCES[kind].rows().filter(pk__in=keys).update(audited=True)

    def supersede(self, entries: list[AuditEntry], by: AuditEntry, changed: set[int]) -> None:
        """The new entry also tells which rows had been tampered with, or it would hide that."""
        by.body["entries"] = numbers = [entry.seq for entry in entries]
        if tampered := sorted(changed.intersection(numbers)):
            by.body["tampered"] = tampered
        self.append(by)
        AuditEntry.objects.filter(seq__in=numbers).update(superseded_by=by.seq, salt="")


def keys_by_kind(entries: list[AuditEntry]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for entry in entries:
        kind, _, key = entry.row.partition("/")
        if kind in SOURCES:
            keys.setdefault(kind, []).append(key)
    return keys


def start() -> None:
    remember_key(settings.DATA_DIR, own_signer().public_key)
    repeat(seal_waiting, every=timedelta(seconds=2), until=threading.Event())


def seal_waiting() -> None:
    """Seals every row that was committed before this call. Safe in several processes."""
    while not _seal_batch():
        time.sleep(0.02)  # Lets other database writers take the lock.


def _seal_batch() -> bool:
    """Seals the oldest waiting rows, and says whether they were the last."""
    # Whoever seals or amends a row moves the head. If it stays, what is read here still holds.
    seen = AuditHead.objects.values_list("seq", flat=True).first() or 0
    waiting = sorted(
        (at, kind, key)
        for kind, source in SOURCES.items()
        for at, key in source.rows()
        .filter(audited=None)
        .order_by(source.time, "pk")
        .values_list(source.time, "pk")[:BATCH]
    )[:BATCH]
    if not waiting:
        return True
    drafts = [
        _draft(kind, row, row.at)
        for kind, source in SOURCES.items()
        for row in source.read([key for _, of, key in waiting if of == kind])
    ]
    with transaction.atomic():
        chain = Chain()
        if chain.head.seq != seen:
            return False
        chain.seal(sorted(drafts, key=lambda draft: draft.at))
    return len(waiting) < BATCH


@transaction.atomic
def note(kind: str, **facts: Any) -> None:
    """Appends an entry that seals no row. Give it no free text: it is kept for good."""
    Chain().append(_draft(kind, **facts))


@contextmanager
def amending(rows: QuerySet[Any], kind: str, **facts: Any) -> Iterator[None]:
    """A transaction in which a few rows may be changed or deleted, as entries of this kind."""
    with transaction.atomic():
        if (source := source_of(rows.model)) is None:
            yield
            return
        chain, keys = Chain(), list(rows.values_list("pk", flat=True))
        unsealed = source.read(rows.filter(audited=None).values("pk"))
        chain.seal([_draft(source.kind, row, row.at) for row in unsealed])
        before = {row.name: row.content for row in source.read(keys, with_facts=False)}
        entries = list(AuditEntry.objects.filter(row__in=before, superseded_by=None))
        changed = {
            entry.seq
            for entry in entries
            if sealed_fields(entry).get("digest") != digest(before[entry.row], entry.salt)
        }
        yield
        after = {row.name: row for row in source.read(keys)}
        if gone := [entry for entry in entries if entry.row not in after]:
            chain.supersede(gone, _draft(kind, removed=source.kind, **facts), changed)
        for name, row in after.items():
            if name in before and row.content != before[name]:
                earlier = [entry for entry in entries if entry.row == name]
                chain.supersede(earlier, _draft(kind, row, **facts), changed)
