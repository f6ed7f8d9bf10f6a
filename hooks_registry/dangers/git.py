"""The ways git discards work or history, here or on a remote."""

import os
from collections.abc import Callable, Iterator

from hooks_registry.dangers.findings import Finding, Places
from hooks_registry.shell import UNKNOWN, Command, Options, parse_options
from hooks_registry.shell.outputs import GIT_OPTIONS

_VALUED = {
    "checkout": "-b -B --orphan",
    "switch": "-c -C --create",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "push": "-o --push-option --repo",
    "stash": "-m --message",
}
_WORK = ("discards uncommitted work", "Set it aside with `git stash -u`, or edit the files back.")
_HISTORY = ("discards commits or the means to recover them", "Keep them, or ask the user.")
_UNCHECKED = Finding(
    "git_work", "has arguments that cannot be checked", "Spell them out.", asks=True, unsure=True
)
_SHARED = {"main", "master", "trunk"}


def _first(*actions: str) -> Callable[[Options], bool]:
    return lambda options: any(text in actions for text in options.texts[:1])


def _with(names: str) -> Callable[[Options], bool]:
    return lambda options: options.has(names)


_DISCARDS: dict[str, tuple[Callable[[Options], bool], tuple[str, str]]] = {
    "reset": (_with("--hard --merge"), _WORK),
    "clean": (lambda o: not o.has("-n --dry-run"), _WORK),
    "checkout": (_with("-f --force --pathspec-from-file"), _WORK),
    "checkout-index": (_with("-f --force"), _WORK),
    "switch": (_with("-f --force --discard-changes"), _WORK),
    "restore": (lambda o: o.has("-W --worktree") or not o.has("-S --staged"), _WORK),
    "rm": (lambda o: o.has("-f --force") and not o.has("--cached -n --dry-run"), _WORK),
    "read-tree": (lambda o: o.has("--reset") and o.has("-u"), _WORK),
    "worktree": (lambda o: _first("remove")(o) and o.has("-f --force"), _WORK),
    "submodule": (lambda o: _first("deinit")(o) and o.has("-f --force"), _WORK),
    "stash": (_first("drop", "clear"), ("discards stashed work", "Leave the stash in place.")),
    "branch": (
        lambda o: o.has("-D") or (o.has("-d --delete") and o.has("-f --force")),
        ("deletes a branch even if it is unmerged", "Use `git branch -d`, which checks first."),
    ),
    "reflog": (lambda o: _first("expire", "delete")(o) and not o.has("-n --dry-run"), _HISTORY),
    "gc": (lambda o: str(o.value("--prune")) in ("now", "all"), _HISTORY),
    "prune": (lambda o: not o.has("-n --dry-run"), _HISTORY),
    "update-ref": (_with("-d"), _HISTORY),
    "filter-branch": (lambda o: True, _HISTORY),
    "filter-repo": (lambda o: not o.has("--analyze --dry-run"), _HISTORY),
}


def findings(command: Command, places: Places) -> Iterator[Finding]:
    if command.program != "git":
        return
    words = parse_options(command.arguments, GIT_OPTIONS, stop=0).operands
    if not words:
        return
    action = words[0].text
    options = parse_options(words[1:], _VALUED.get(action, ""))
    if options.has("-h"):
        return
    if UNKNOWN in action or (action == "reset" and options.texts == [UNKNOWN] * 2):
        yield _UNCHECKED
    if action in _DISCARDS and _DISCARDS[action][0](options):
        yield Finding("git_work", *_DISCARDS[action][1])
    if action == "checkout" and _restores_files(command, options):
        yield Finding("git_work", *_WORK)
    if action == "push" and not options.has("-n --dry-run"):
        yield from _push(command, options)


def _restores_files(command: Command, options: Options) -> bool:
    if options.has("-b -B --orphan --ours --theirs -t --track") or not options.operands:
        return False
    if len(options.operands) > 1 or options.dashes == 0:
        return True
    word = options.operands[0]
    if "*" in word.text or word.text.startswith((":/", "./")):
        return True
    return word.known and command.disk.exists(command.absolute(word))


def _push(command: Command, options: Options) -> Iterator[Finding]:
    refs = options.texts
    if options.has("-f --force --mirror") or any(ref.startswith("+") for ref in refs):
        instead = "Push new commits, or use --force-with-lease on a branch of your own."
        yield Finding("force_pushes", "overwrites a remote's history", instead)
    elif options.has("-d --delete --prune") or any(ref[:1] == ":" and ref[1:] for ref in refs):
        yield Finding("force_pushes", "deletes from a remote", "Leave that to the user.", True)
    elif options.has("--force-with-lease") and _SHARED & _branches(command, refs[1:]):
        yield Finding("force_pushes", "rewrites a shared branch", "Push to your own branch.", True)


def _branches(command: Command, refs: list[str]) -> set[str | None]:
    """Those that a push of `refs` changes on the remote."""
    folders = parse_options(command.arguments, GIT_OPTIONS, stop=0).values("-C")
    folder = os.path.normpath(os.path.join(command.folder, *(word.text for word in folders)))
    names = (ref.rpartition(":")[2].removeprefix("refs/heads/") for ref in refs or ["HEAD"])
    return {command.disk.branch(folder) if name in ("HEAD", "@") else name for name in names}
