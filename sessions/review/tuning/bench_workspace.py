"""A workspace in which the test bench runs command hooks, so that they find a project's scripts."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hooks_registry.errors import HookboardError
from hooks_registry.registry.definitions import HookDefinition
from sessions.base import presence
from sessions.configuration.bench import Bench
from sessions.configuration.roots import allowed_folder
from sessions.configuration.specs import check_folders
from sessions.specs.definition import SpecDefinition
from sessions.workspaces.sources import fill_workspace


@contextmanager
def in_fresh_workspace(
    bench: Bench, spec: SpecDefinition | None, hooks: Iterable[HookDefinition]
) -> Iterator[tuple[Bench, str]]:
    """The bench in a workspace as a new run of `spec` gets it, and a sentence on where that is.

    Never a past run's workspace, whose scripts an agent may have rewritten, nor a person's own
    folder, which the hook may change.
    """
    if not bench.runs_code or all(hook.kind != "command" for hook in hooks):
        yield bench, ""
    elif spec is None:
        yield bench, "It ran in an empty folder. Add it to a spec to give it that project's files."
    else:
        with TemporaryDirectory(prefix="hookboard-bench-") as folder:
            try:
                target = _filled(Path(folder).resolve(), spec, bench)
                said = f"It ran in a fresh workspace of {spec.name}, without its setup."
            except HookboardError as error:
                target, said = None, f"It ran in an empty folder. {bench.masker.text(str(error))}"
            yield replace(bench, folder=target), said


def _filled(folder: Path, spec: SpecDefinition, bench: Bench) -> Path:
    source = spec.workspace
    if source.folder and not presence.shares_disk(spec.queue):
        raise HookboardError(f"The folder of {spec.name} is on another machine.")
    check_folders(spec)
    (scratch := folder / "source").mkdir()
    fill_workspace(
        source.model_copy(update={"source": "copy"}) if source.source == "in_place" else source,
        target=folder / "workspace",
        secrets=bench.secrets,
        scratch=scratch,
        protected=bench.protected,
        allowed_folder=allowed_folder,
        abandoned=threading.Event(),
    )
    return folder / "workspace"
