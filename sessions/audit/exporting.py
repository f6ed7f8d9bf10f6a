"""The audit as JSON lines: each entry beside its row as that is now, for `verifying` to compare."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from hooks_registry.errors import Conflict
from sessions.audit.sealing import Chain, keys_by_kind, own_signer, seal_waiting, sealed_fields
from sessions.audit.signing import FORMAT, as_json, digest, remember_key, sha256
from sessions.audit.sources import SOURCES
from sessions.base.keys import ENCRYPTION, key_print
from sessions.models import KeyPrint
from sessions.models.audit import AuditEntry

BATCH = 100


def public_key() -> str:
    own = key_print(settings.ENCRYPTION_KEY)
    if KeyPrint.objects.filter(name=ENCRYPTION).exclude(digest=own).exists():
        raise Conflict(
            f"{ENCRYPTION} is not the web server's here, and the audit's key comes from it. "
            "Run this with the web server's variables and data folder."
        )
    return own_signer().public_key


def export_lines(*, since: datetime | None = None) -> Iterator[str]:
    """Seals what waits, and then reads in batches, so no cursor stays open for a slow reader."""
    key, now = public_key(), timezone.now()
    remember_key(settings.DATA_DIR, key)
    seal_waiting()
    with transaction.atomic():
        last = Chain().head.seq
    first = _first_since(since, last) if since else 1
    start = {"kind": "start", "format": FORMAT, "exported_at": now, "since": since}
    return _signed(_lines(start | {"first": first, "public_key": key}, first, last))


def _first_since(since: datetime, last: int) -> int:
    """The number after the last entry that is left out, so that one deleted there is missed."""
    numbers = AuditEntry.objects.values_list("seq", flat=True)
    found = numbers.filter(at__gte=since, seq__lte=last).order_by("seq").first() or last + 1
    return (numbers.filter(seq__lt=found).order_by("-seq").first() or 0) + 1


def _lines(start: dict[str, Any], first: int, last: int) -> Iterator[dict[str, Any]]:
    yield start
    entries, done, last_hash = AuditEntry.objects.order_by("seq"), first - 1, None
    while batch := list(entries.filter(seq__gt=done, seq__lte=last)[:BATCH]):
        for line in _with_content(batch):
            # A row may be masked or removed during the export, which must then tell of that too.
            last, last_hash = max(last, line.get("superseded_by", 0)), line["hash"]
            yield line
        done = batch[-1].seq
    yield {"kind": "end", "last": last, "hash": last_hash}


def _with_content(batch: list[AuditEntry]) -> Iterator[dict[str, Any]]:
    content = {
        row.name: row.content
        for kind, keys in keys_by_kind(batch).items()
        for row in SOURCES[kind].read(keys, with_facts=False)
    }
    # After the rows, so that one which was amended a moment ago does not look tampered with.
    again = AuditEntry.objects.filter(seq__range=(batch[0].seq, batch[-1].seq))
    by_entry = {
        number: later.seq
        for later in AuditEntry.objects.filter(seq__in=again.values("superseded_by"))
        for number in sealed_fields(later).get("entries", ())
    }
    for entry in batch:
        fields = sealed_fields(entry)
        line = {"seq": entry.seq, "at": entry.at, "kind": None, "person": None} | fields
        if entry.seq in by_entry:
            line["superseded_by"] = by_entry[entry.seq]
        elif entry.row in content:
            line |= {"content": content[entry.row], "salt": entry.salt}
        yield line | {"hash": digest(fields), "seal": entry.seal}


def _signed(lines: Iterator[dict[str, Any]]) -> Iterator[str]:
    """Each signature covers its line's bytes and the signature before it."""
    signer, signature = own_signer(), ""
    for line in lines:
        text = as_json(line).removesuffix("}")
        signature = signer.sign("line", signature, sha256(text.encode()))
        yield f'{text},"signature":"{signature}"}}\n'
