"""The ways git discards work or history, here or on a remote."""

import os
from collections.abc import Callable, Iterator

from hooks_registry.analysis.dangers.findings import Danger, Places
from hooks_registry.analysis.dangers.scratch_repositories import ScratchRepositories, git_folder
from hooks_registry.analysis.shell import UNKNOWN, ParsedOptions, ShellCommand, Word, parse_options
from hooks_registry.analysis.shell.arguments import GIT_OPTIONS
from hooks_registry.analysis.shell.reading import MAGIC

_VALUED = {
    "checkout": "-b -B --orphan --conflict",
    "switch": "-c -C --create --conflict",
    "restore": "-s --source --conflict",
    "clean": "-e --exclude",
    "push": "-o --push-option --repo",
    "stash": "-m --message",
}
_WORK = ("discards uncommitted work", "Set it aside with `git stash -u`, or edit the files back.")
_HISTORY = ("discards commits or the means to recover them", "Keep them, or ask the user.")
_UNCHECKED = Danger(
    "git_work", "has arguments that cannot be checked", "Spell them out.", asks=True, unsure=True
)
_SHARED = {"main", "master", "trunk"}


def _first(*actions: str) -> Callable[[ParsedOptions], bool]:
    return lambda options: any(text in actions for text in options.texts[:1])


def _with(names: str) -> Callable[[ParsedOptions], bool]:
    return lambda options: options.has(names)


_DISCARDS: dict[str, tuple[Callable[[ParsedOptions], bool], tuple[str, str]]] = {
    "reset": (_with("--hard --merge"), _WORK),
    "clean": (lambda o: not o.has("-n --dry-run"), _WORK),
    "checkout": (_with("-f --force --pathspec-from-file"), _WORK),
    "checkout-index": (lambda o: o.has("-f --force") and not o.has("--temp"), _WORK),
    "switch": (_with("-f --force --discard-changes"), _WORK),
    "restore": (lambda o: o.has("-W --worktree") or not o.has("-S --staged"), _WORK),
    "rm": (lambda o: o.has("-f --force") and not o.has("--cached -n --dry-run"), _WORK),
    "read-tree": (lambda o: o.has("--reset") and o.has("-u") and not o.has("-n --dry-run"), _WORK),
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


def findings(
    command: ShellCommand, places: Places, scratch: ScratchRepositories
) -> Iterator[Danger]:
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
    if places.private and _discards_only_what_it_names(action, command, options, places):
        return
    if action == "worktree" and all(scratch.added_worktree(command, t) for t in options.texts[1:]):
        return
    if action in _DISCARDS and _DISCARDS[action][0](options):
        loss = _DISCARDS[action][1]
        # `git worktree remove` names another working tree than the one that it runs in.
        only_files = loss is _WORK and action != "worktree"
        if not (scratch.holds_files if only_files else scratch.holds_history)(command):
            yield Danger("git_work", *loss)
    if action == "checkout" and _restores_files(command, options):
        yield from [] if scratch.holds_files(command) else [Danger("git_work", *_WORK)]
    if action == "push" and not options.has("-n --dry-run"):
        remote = options.texts[0] if options.texts else str(options.value("--repo") or "origin")
        yield from (
            one for one in _push(command, options) if not scratch.holds_remote(command, remote)
        )


def _discards_only_what_it_names(
    action: str, command: ShellCommand, options: ParsedOptions, places: Places
) -> bool:
    """Whether git would lose no more than an allowed `rm` of the same paths."""
    folder = git_folder(command)
    if action == "worktree":
        trees = (Word(os.path.join(folder, text)) for text in options.texts[1:])
        return all(places.of(command, tree, follow=True) == {"temporary"} for tree in trees)
    if action not in ("restore", "checkout", "rm") or options.has("--pathspec-from-file"):
        return False
    paths = options.operands
    if action == "checkout" and options.dashes is not None:
        paths = paths[options.dashes :]
    elif action == "checkout" and options.has("-f --force"):
        return False  # Its operand may be a branch.
    return (
        bool(paths)
        and places.of(command, Word(folder), follow=True) <= {"inside", "workspace"}
        and all(_names_one_path(command, folder, word, places) for word in paths)
    )


def _names_one_path(command: ShellCommand, folder: str, word: Word, places: Places) -> bool:
    path = Word(os.path.join(folder, word.text))
    if not path.known or word.text.startswith(":") or {"*", "?"} & set(word.text):
        return False
    # Brackets are a glob, unless a file has that very name, such as app/[id]/page.tsx.
    if MAGIC.search(word.text) and not command.disk.exists(path.text):
        return False
    whole_folder = os.path.basename(os.path.normpath(word.text)) in (".", "..")
    return not whole_folder and places.of(command, path, follow=True) == {"inside"}


def _restores_files(command: ShellCommand, options: ParsedOptions) -> bool:
    if options.has("-b -B --orphan --ours --theirs -t --track") or not options.operands:
        return False
    if len(options.operands) > 1 or options.dashes == 0:
        return True
    word = options.operands[0]
    if "*" in word.text or word.text.startswith((":/", "./")):
        return True
    return word.known and command.disk.exists(command.absolute(word))


def _push(command: ShellCommand, options: ParsedOptions) -> Iterator[Danger]:
    refs = options.texts
    if options.has("-f --force --mirror") or any(ref.startswith("+") for ref in refs):
        instead = "Push new commits, or use --force-with-lease on a branch of your own."
        yield Danger("force_pushes", "overwrites a remote's history", instead)
    elif options.has("-d --delete --prune") or any(ref[:1] == ":" and ref[1:] for ref in refs):
        yield Danger("force_pushes", "deletes from a remote", "Leave that to the user.", True)
    elif options.has("--force-with-lease") and _SHARED & _branches(command, refs[1:]):
        yield Danger("force_pushes", "rewrites a shared branch", "Push to your own branch.", True)


def _branches(command: ShellCommand, refs: list[str]) -> set[str | None]:
    """The remote branches that a push of `refs` changes."""
    folder = os.path.normpath(os.path.join(command.folder, git_folder(command)))
    names = (ref.rpartition(":")[2].removeprefix("refs/heads/") for ref in refs or ["HEAD"])
    return {command.disk.branch(folder) if name in ("HEAD", "@") else name for name in names}
