"""The CLI's own conversation, kept encrypted so that a follow-up can resume it."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from claude_agent_sdk import SessionKey, SessionStoreEntry, project_key_for_directory
from django.db import transaction
from django.utils import timezone

from sessions.base.encryption import seal, unseal
from sessions.isolation.folders import Folders
from sessions.models import ConversationPart, Run
from sessions.options import BuiltSession
from sessions.runs.attempt_folders import attempt_folder
from sessions.worker.attempt.claim import Claim


class ConversationBuffer:
    """A session store that collects entries, so that several share one write."""

    def __init__(self) -> None:
        self._pending: defaultdict[str, list[SessionStoreEntry]] = defaultdict(list)

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        self._pending[key.get("subpath", "")] += entries

    async def load(self, key: SessionKey) -> None:
        """Loads nothing, as the SDK would write the entries, in clear, to a shared temp folder."""

    def take_sealed(self) -> list[tuple[str, str]]:
        pending, self._pending = self._pending, defaultdict(list)
        return [(subpath, seal(json.dumps(entries))) for subpath, entries in pending.items()]


@transaction.atomic
def store_conversation(claim: Claim, sealed: list[tuple[str, str]]) -> None:
    claim.update(heartbeat_at=timezone.now())  # This checks the claim and locks the run.
    ConversationPart.objects.bulk_create(
        ConversationPart(run_id=claim.run_id, subpath=subpath, sealed_entries=entries)
        for subpath, entries in sealed
    )


def stored_conversation(run: Run) -> list[dict[str, Any]]:
    """The entries that the CLI can resume. Empty if the agent must start afresh."""
    parts = run.conversation.filter(subpath="").order_by("id")
    entries = [
        entry for part in parts.iterator() for entry in json.loads(unseal(part.sealed_entries))
    ]
    if not run.session_id or not any(entry.get("type") == "user" for entry in entries):
        return []
    return entries


def restore_conversation(run: Run, built: BuiltSession, entries: list[dict[str, Any]]) -> None:
    """Writes the entries where the CLI looks for the session that it resumes."""
    _take_back_unread(run, entries)
    if built.guard.masks_results:
        entries = [built.masker.value(e) if "toolUseResult" in e else e for e in entries]
    options = built.options
    folder = Path(
        options.env["CLAUDE_CONFIG_DIR"], "projects", project_key_for_directory(options.cwd)
    )
    folder.mkdir(parents=True, exist_ok=True)
    lines = map(_with_skills_moved(run, built), entries)
    (folder / f"{run.session_id}.jsonl").write_text(
        "".join(f"{line}\n" for line in lines), encoding="utf-8"
    )


def _with_skills_moved(run: Run, built: BuiltSession) -> Callable[[dict[str, Any]], str]:
    """An entry as JSON. A skill that was loaded names its folder, and each attempt has its own."""
    attempts = run.attempts.values_list("pk", flat=True) if built.spec.skills else ()
    earlier = [Folders(attempt_folder(key)).plugin for key in attempts]
    now, *before = (
        json.dumps(str(path))[1:-1]
        for path in (Folders(built.transcript_path.parent).plugin, *earlier)
    )

    def line(entry: dict[str, Any]) -> str:
        text = json.dumps(entry)
        # The model's own messages may be signed.
        for path in before if entry.get("type") == "user" else ():
            text = text.replace(path, now)
        return text

    return line


def _take_back_unread(run: Run, entries: list[dict[str, Any]]) -> None:
    """Messages still in the CLI's queue when it ended are to be delivered again."""
    taken_in = {
        entry.get("attachment", {}).get("source_uuid") or entry.get("uuid") for entry in entries
    }
    for message in run.messages.order_by("-id"):
        if message.cli_id in taken_in:
            run.messages.filter(id__gt=message.pk).update(delivered=False)
            return
