"""The file scope gate: file tools stay inside the spec's areas, judged by real path."""

import os
from collections.abc import Callable, Iterator, Sequence

import bracex

from hooks_registry.calls import PASS, Answer, Call, Judge, deny
from hooks_registry.facts.scope import Area, FileScope, split_glob, within

WRITING_TOOLS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
READING_TOOLS = {"Read": "file_path", "NotebookRead": "notebook_path"}
SEARCHING_TOOLS = ("Glob", "Grep")

# Writing in these would make git or the CLI run code later, outside any guard.
_NEVER_WRITABLE = {".git", ".claude"}
_PROCESS_FILES = ("/proc", "/dev/fd")


def file_scope_gate(
    scope: FileScope,
    *,
    searches_omit_denied: bool = True,
    has_bash: Callable[[Call], bool] = lambda _: False,
) -> Judge:
    def judge(call: Call) -> Answer:
        # Here, so that no caller can open a box's /tmp and have hooks look at the machine's.
        call.disk.box = scope.box
        as_bash = scope.box is not None and has_bash(call)
        if call.tool_name in SEARCHING_TOOLS:
            reasons = _search_problems(scope, call, searches_omit_denied, as_bash)
        elif field := WRITING_TOOLS.get(call.tool_name) or READING_TOOLS.get(call.tool_name):
            writing = call.tool_name in WRITING_TOOLS
            path = call.tool_input.get(field)
            reasons = _path_problems(scope, call, path, writing=writing, as_bash=as_bash)
        else:
            return PASS
        reason = next(reasons, None)
        return PASS if reason is None else deny(reason)

    return judge


def _path_problems(
    scope: FileScope, call: Call, path: object, *, writing: bool, as_bash: bool
) -> Iterator[str]:
    if not isinstance(path, str) or not path.strip() or "\x00" in path:
        yield f"{call.tool_name} was given no usable path. Name a file in {scope.workspace}."
        return
    named = os.path.normpath(call.absolute(path))
    allowed = scope.writable if writing else scope.readable
    instead = _instead(scope, allowed, "Write" if writing else "Read")
    for real in call.real_paths(path):
        shown = scope.shown(named)
        if real != named:
            shown += f" (really {scope.shown(real)})"
        if any(within(real, folder) for folder in _PROCESS_FILES):
            yield f"{shown} leads into a running process, which file tools never reach. {instead}"
        if not writing and any(area.holds(real) for area in scope.tool_results):
            continue
        if any(map(scope.is_denied, {real, named})):
            yield f"{shown} is off limits in this run. Carry on without it."
        shown_to_bash = as_bash and not writing and scope.box_shows(real)
        in_box = shown_to_bash or (scope.box is not None and scope.box.owns(real))
        if not in_box and not any(area.holds(real) for area in allowed):
            yield f"{shown} is outside the {'writable' if writing else 'readable'} scope. {instead}"
        if scope.is_protected(real, but_home=shown_to_bash):
            yield f"{shown} belongs to Hookboard or to another run. {instead}"
        parts = f"{scope.shown(real)}/{scope.shown(named)}".casefold().split("/")
        if writing and _NEVER_WRITABLE.intersection(parts):
            yield f"{shown} is in .git or .claude, which file tools never write. {instead}"


def _search_problems(
    scope: FileScope, call: Call, omits_denied: bool, as_bash: bool
) -> Iterator[str]:
    base = call.tool_input.get("path") or call.cwd
    pattern = call.tool_input.get("pattern", "") if call.tool_name == "Glob" else ""
    if not isinstance(base, str) or not isinstance(pattern, str):
        yield f"{call.tool_name} needs text as its path and pattern."
        return
    for alternative in dict.fromkeys([pattern, *bracex.expand(pattern, limit=1000)]):
        fixed, rest = split_glob(alternative.strip())
        if ".." in rest.split("/"):
            yield "A pattern may not hold '..' after a wildcard. Name the folder in `path`."
        if alternative == pattern and rest.startswith("{"):
            continue  # Its alternatives follow, each with its own fixed folders.
        folder = fixed if fixed.startswith("~") else os.path.join(base, fixed)
        yield from _path_problems(scope, call, folder, writing=False, as_bash=as_bash)
        for real in call.real_paths(folder):
            if real == "/tmp" and scope.box and scope.box.tmp and scope.box.shared:
                yield "/tmp also holds folders of the machine's. Search a file or folder inside it."
            if any(str(path) != real and within(str(path), real) for path in scope.protected):
                yield f"{scope.shown(real)} holds Hookboard's own files. Search a folder inside it."
            if not omits_denied and call.disk.is_folder(real) and _may_hold(scope.denied, real):
                yield f"{scope.shown(real)} may hold files that are off limits. Name files instead."


def _may_hold(denied: Sequence[Area], folder: str) -> bool:
    return any(within(a.root, folder) or (a.is_glob and within(folder, a.root)) for a in denied)


def _instead(scope: FileScope, allowed: Sequence[Area], verb: str) -> str:
    names = [scope.shown(area.pattern) for area in allowed]
    names += ["/tmp"] if scope.box and scope.box.tmp else []
    if not names:
        return f"This run may {verb.lower()} no files."
    listed = ", ".join("the workspace" if name == "." else name for name in names)
    return f"{verb} only in: {listed}."
