"""A worker's side of a push."""

import hashlib
import logging
import shutil
import threading
from pathlib import Path
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connections

from hooks_registry.errors import Conflict, HookboardError
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact
from sessions.base.lease import PUSH_LEASE
from sessions.base.periodic import repeat
from sessions.base.presence import HEARTBEAT
from sessions.configuration.roots import allowed_folder
from sessions.configuration.secrets import current_masker, secret_values
from sessions.models import Changes, Push
from sessions.workspaces.changes.rows import printable
from sessions.workspaces.changes.services import patch_bytes
from sessions.workspaces.forges.pull_requests import attach_pull_request
from sessions.workspaces.pushes import history, judging, services
from sessions.workspaces.sources.filling import remote_of
from sessions.workspaces.sources.merging import MergeConflict
from sessions.workspaces.sources.pushing import Prepared, Pushed, push_branch

logger = logging.getLogger(__name__)


def _folder() -> Path:
    return Path(settings.DATA_DIR, "pushes")


def execute(push_id: str) -> None:
    """Carries out a queued push. A repeated task finds it taken, and does nothing."""
    try:
        if PUSH_LEASE.take(push_id):
            _carry_out(Push.objects.get(id=push_id))
    finally:
        connections.close_all()


def _carry_out(push: Push) -> None:
    # Once approved, the push may start again before this folder has been removed.
    over, scratch = threading.Event(), _folder() / f"{push.id}.{uuid4().hex}"

    def beat() -> None:
        if not PUSH_LEASE.renew(id=push.id):
            over.set()
        connections.close_all()

    repeat(beat, every=HEARTBEAT, until=over)
    try:
        pushed = _push(push, scratch, over)
    except judging.NotAllowed:
        pass
    except MergeConflict as conflict:
        paths = redact([printable(path) for path in conflict.paths], current_masker())
        Push.objects.filter(id=push.id).update(conflicts=paths)
        services.record_failure(push=push, error=cut(redact(str(conflict), current_masker()), 2000))
    except Exception as error:
        if not isinstance(error, HookboardError):
            logger.exception("A push failed unexpectedly.")
        services.record_failure(push=push, error=cut(redact(str(error), current_masker()), 2000))
    else:
        if redact(pushed.pull_request_url, current_masker()) != pushed.pull_request_url:
            pushed = pushed._replace(pull_request_url="")
        services.record_success(push=push, pushed=pushed)
    finally:
        over.set()
        shutil.rmtree(scratch, ignore_errors=True)


def _push(push: Push, scratch: Path, abandoned: threading.Event) -> Pushed:
    run = push.run
    changes = services.pushable_changes(run=run, digest=push.digest)
    patch = patch_bytes(changes=changes)
    # A follow-up may have replaced the patch between the two reads above.
    if hashlib.sha256(patch).hexdigest() != push.digest:
        raise Conflict("The changes were recorded anew meanwhile. Review them again.")
    secrets = secret_values()
    _refuse_later_secrets(changes, patch, current_masker())
    target = services.push_target(run=run)
    if target.folder:
        allowed_folder(target.folder)

    def before_sending(prepared: Prepared) -> None:
        """The last point at which the push can be refused. `prepared.files` is what it changes."""
        judging.require_allowed(push, url=target.url or "", files=prepared.files)
        history.remember(push, prepared)

    pushed = push_branch(
        remote_of(target, to_push=True),
        history.proposal_of(push, patch),
        secrets=secrets,
        scratch=scratch,
        abandoned=abandoned,
        before_sending=before_sending,
    )
    base = history.base_branch(run=run, branch=push.branch)
    opened = attach_pull_request(push=push, commit=pushed.commit, target=target, base=base)
    return pushed._replace(pull_request_url=opened.url) if opened and opened.url else pushed


def _refuse_later_secrets(changes: Changes, patch: bytes, masker: Masker) -> None:
    # A binary file's part of the patch is compressed.
    binaries = changes.files.filter(binary=True, ignored=False).values_list("content", flat=True)
    for content in (patch, *binaries):
        for _, _, name in masker.spans(bytes(content).decode(errors="surrogateescape")):
            raise Conflict(f"The changes hold {name}, a secret that was stored after the run.")


def sweep_ended_pushes() -> None:
    """Removes the clones and credentials that crashed pushes left behind."""
    for folder in list(_folder().glob("*-*-*-*-*")):
        if not PUSH_LEASE.held().filter(id=UUID(folder.stem)).exists():
            shutil.rmtree(folder, ignore_errors=True)
