"""Takes a run's starting point and records its changes, for the worker.

Every function blocks. A workspace that cannot be compared does not fail the run.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import transaction

from hooks_registry.builtins.file_scope import WRITING_TOOLS
from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import Area, areas, within
from hooks_registry.kind import Surroundings
from hooks_registry.secrecy.masking import Masker
from sessions.models import ChangedFile, Changes, Run
from sessions.workspaces.changes import contents, size_limits
from sessions.workspaces.changes.comparison import WorkspaceComparison
from sessions.workspaces.changes.git_store import GitStore
from sessions.workspaces.changes.listing import IsClosed
from sessions.workspaces.changes.rows import file_rows, printable
from sessions.workspaces.changes.size_limits import Omission
from sessions.workspaces.changes.start import SOURCE, START, StartingPoint


def start_folder(run: Run) -> Path:
    return Path(settings.DATA_DIR, "starts", str(run.id))


def mark_source(run: Run) -> None:
    """Keep a new clone or copy as it is now, since that is what the patch must fit."""
    _mark(run, SOURCE, None)


def mark_start(run: Run) -> None:
    """Keep the workspace as it is now. Once a run has a starting point, this does nothing."""
    if not (start_folder(run) / START).exists():
        _mark(run, START, _source(run))


def _source(run: Run) -> StartingPoint | None:
    source = StartingPoint.load(start_folder(run), SOURCE)
    return None if source is None or source.problem else source


@contents.adding()
def _mark(run: Run, name: str, source: StartingPoint | None) -> None:
    folder, root = start_folder(run), os.path.realpath(run.workspace)
    if source is None:
        if folder.exists():
            contents.request_sweep()
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
    own = map(os.path.realpath, (settings.DATA_DIR, *settings.PROTECTED_PATHS))
    hidden = [
        *areas(run.latest_attempt().spec.files.denied, Path(root), forbidding=True),
        *(Area(path) for path in own if path != root and within(path, root)),
    ]
    start = StartingPoint(folder, root, hidden)
    try:
        start.take(closed_by_hooks(run, root), source)
        if name == SOURCE:
            start.identify_large_files()
    except (HookboardError, OSError) as error:
        start = StartingPoint(folder, root, hidden, problem=str(error))
        contents.request_sweep()
    start.save(name)


@contents.adding()
def add_to_start(run: Run, paths: Sequence[str]) -> None:
    """Add a person's attachments to the starting point, so they do not show as changes."""
    if paths and (start := StartingPoint.load(start_folder(run))) and not start.problem:
        start.include(paths, closed_by_hooks(run, start.root))
        start.save()


@contents.adding()
def add_opened_files(run: Run) -> None:
    """Add the files that a follow-up's hooks no longer close, so that edits to them show."""
    for name in (SOURCE, START):
        with suppress(HookboardError, OSError):  # The comparison will meet it too, and say so.
            if not (start := StartingPoint.load(start_folder(run), name)) or not start.closed:
                continue
            is_closed = closed_by_hooks(run, start.root)
            if opened := [path for path in start.closed if not is_closed(path)]:
                start.include(opened, is_closed)
                start.save(name)


def record_changes(run: Run, masker: Masker, *, denied: Iterable[Area]) -> None:
    """Replace the run's stored changes. Without a starting point on this disk, do nothing."""
    # This folder holds unmasked contents. Its fixed name lets the next call clean up after a crash.
    scratch = start_folder(run) / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        if not (start := StartingPoint.load(start_folder(run))):
            return
        if start.problem:
            raise HookboardError(start.problem)
        found = WorkspaceComparison(
            start,
            GitStore(scratch),
            hidden=list(denied),
            is_closed=closed_by_hooks(run, start.root),
            written=_written(run, start.root),
            source=_source(run),
        )
        files = file_rows(found.differences, GitStore(scratch), masker)
    except (HookboardError, OSError) as error:
        # What an earlier attempt stored is still worth having.
        problem = printable(masker.text(str(error)).strip())[:2000]
        Changes.objects.update_or_create(run=run, defaults={"problem": problem, "complete": False})
        return
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    _store(run, files, found.omitted, masker)


def _written(run: Run, root: str) -> set[str]:
    calls = run.decisions.filter(verdict="allow", tool_name__in=WRITING_TOOLS)
    named = calls.values_list("cwd", "tool_input__file_path", "tool_input__notebook_path")
    paths = (os.path.join(root, cwd, str(file or notebook)) for cwd, file, notebook in named)
    return {os.path.relpath(path, root) for path in paths}


def _store(run: Run, files: list[ChangedFile], omitted: dict[str, Omission], mask: Masker) -> None:
    counted = [file for file in files if not file.ignored]
    weight = list(Omission).index
    named = sorted(omitted, key=lambda path: (weight(omitted[path]), path))
    changes = Changes(
        run=run,
        digest=hashlib.sha256(b"".join(file.patch for file in counted)).hexdigest(),
        masked=any(file.patch_masked for file in counted),
        complete=not any(why.breaks_patch for why in omitted.values()),
        file_count=len(counted),
        additions=sum(file.additions for file in counted),
        deletions=sum(file.deletions for file in counted),
        left_out=[
            {"path": printable(mask.text(path)), "reason": omitted[path].value}
            for path in named[: size_limits.NAMED_OMISSIONS]
        ],
        left_out_count=len(omitted),
    )
    with transaction.atomic():
        ChangedFile.objects.filter(changes__run=run).delete()
        Changes.objects.filter(run=run).delete()
        changes.save()
        for file in files:
            file.changes = changes
        ChangedFile.objects.bulk_create(files, batch_size=50)


def closed_by_hooks(run: Run, root: str) -> IsClosed:
    """A test for the files that the attempt's hooks close, which stay out of the record.

    It goes by the hooks' patterns, so it also covers files created or deleted during the run.
    """
    chain = run.latest_attempt().chain
    enforcing = (hook for hook in chain if not hook.observe and not hook.definition.runs_code)
    links = (hook.link(Surroundings(Path(root))) for hook in enforcing)
    tests = [link.is_off_limits for link in links if link.is_off_limits]
    return lambda path: any(test(f"{root}/{path}") for test in tests)
