"""From a command's words to the files that it would read or change. A mention is neither."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from hooks_registry.analysis.paths.find_expression import FindExpression
from hooks_registry.analysis.paths.program_table import (
    FILTERS,
    GIT,
    INTERPRETERS,
    PROGRAMS,
    TAKES_TEXT,
    UNLISTED,
    Program,
)
from hooks_registry.analysis.shell.inline_code import HOME

_SEEKS_SECRETS = re.compile(
    r"(?i:((?<!foreign)(?<!primary)(?<!(?<![a-z])mon)(?<!(?<![a-z])hot)key"
    r"|secret|token|pass(w|wd|word)|credential)s?(?![a-z]))|^[.^*=$+]*$"
)
_NAMES_SECRETS = re.compile(r"\.env|\.pem|\.key")
_TEMPLATE = re.compile(r"example|sample|template|\.dist$|\.defaults$")
_HAVE_DRY_RUNS = ("rsync", "git rm", "git mv", "git add", "git clean")
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_CODE_OPTION = re.compile(r"-[A-Za-z]*[ceEpr]|--eval|--print|eval")
_LITERAL = re.compile(r"""(?=(['"`])([^'"`\n]{1,1000})\1)""")
_JOINED = re.compile(r"""['"] ?/ ?['"]""")
_FROM_HOME = re.compile(
    rf"""(?:{HOME}|expanduser\(['"]~['"]\))\]?((?:\s*[,+/.]\s*['"][^'"\n]{{1,200}}['"]){{1,9}})"""
)
_HOME_INSIDE = re.compile(rf"""(?<=['"`])[$#]?\{{[^{{}}\n]{{0,30}}(?:{HOME})\]?\}}""")
_TEMPORARY_FOLDER = r"(?:mkdtemp(?:Sync)?|TemporaryDirectory|tmpdir|mktmpdir|gettempdir)"
_NAMES_ONE = re.compile(
    rf"\b(\w+) ?=[^;\n]{{0,60}}{_TEMPORARY_FOLDER}|{_TEMPORARY_FOLDER}\(\) as (\w+)"
)
_FOLDER_BEFORE = re.compile(rf"\b(?:{_TEMPORARY_FOLDER}\(\)|(\w+))\)? ?[,/+] ?$")
_USES_FILES = re.compile(
    r"open|read|load|dotenv|file|copy|path|remove|unlink|rename", re.IGNORECASE
)
_RUNS_COMMANDS = re.compile(r"system|popen|subprocess|child_process|spawn|shell_exec|\$`")
_OPENS = re.compile(r"(open|read\w*|file_get_contents|Path)\(\s*$", re.IGNORECASE)
_WRITES_NEXT = re.compile(r"""\s*,\s*(mode=)?['"](r\+|[wax])|\)\.(write_|unlink)""")
_WRITES = re.compile(r"(File\.write|(write|append)File|put_contents|remove|unlink)(Sync)?\(\s*$")
_ONLY_TEXT = re.compile(
    r"(\b(print|log|exists\w*|isfile|write|write_text|\w+s[wW]ith|includes|test|match|exec)\(|==)\s*$"
)


@dataclass(frozen=True, slots=True)
class Operand:
    """A word of a command that names a file, and what the command does with that file."""

    word: str
    writes: bool = False
    guessed: bool = False
    """True if the word may not be a file at all."""
    deep: bool = False
    """If it is a folder, the files in it are reached too."""
    only: tuple[str, ...] = ()
    omits: tuple[str, ...] = ()
    """Globs that narrow `deep`."""
    picks: Callable[[str, bool], bool] = lambda below, is_folder: True
    """A further filter for `deep`, given a path relative to the folder."""
    seeds: bool = False
    """True if the file is copied from a template, which is harmless while it does not exist."""


@dataclass(slots=True)
class _Words:
    operands: list[str] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> tuple[str, ...]:
        return tuple(value for name, value in self.options if name in names and value)


def operands(program: str, args: Sequence[str], code: str = "") -> Iterator[Operand]:
    """`code` is the program text that an interpreter is given."""
    if program == "git":
        yield from _git(args)
    elif program == "find":
        yield from _deleted_by_find(args) if "-delete" in args else ()
    elif program.rstrip("0123456789.") in INTERPRETERS:
        yield from _interpreter(program, args, code)
    else:
        yield from _by_table(program, PROGRAMS.get(program, UNLISTED), args)


def _deleted_by_find(args: Sequence[str]) -> Iterator[Operand]:
    """The files that `find` may pick. What it starts are commands of their own."""
    expression = FindExpression(args)
    for root in expression.roots:
        picks = partial(expression.deletes, root)
        yield Operand(root, writes=True, deep=True, picks=picks)
        named = (name for name in expression.plain_names if picks(name, False))
        yield from (Operand(os.path.join(root, name), writes=True) for name in named)


def _split(program: Program, args: Sequence[str]) -> _Words:
    words, pending = _Words(), deque(args)
    rest = iter(lambda: pending.popleft() if pending else None, None)
    valued = program.text | program.reads | program.writes
    for word in rest:
        if word == "--":
            words.operands += rest
        elif word.startswith("--") or word in valued:
            name, equals, value = word.partition("=")
            if name in valued and not equals:
                value = next(rest, "")
            elif program.use == "guess" and TAKES_TEXT.fullmatch(name):
                value = ""
                if not equals and pending and not re.match("[-/~]", pending[0]):
                    pending.popleft()
            words.options.append((name, value))
            if name in ("--arg", "--argjson", "--rawfile", "--slurpfile") and name in valued:
                # These take a variable's name, and then its value or its file.
                second = next(rest, "")
                words.options += [("--from", second)] if name.endswith("file") else []
        elif word.startswith("-") and word != "-":
            for place, letter in enumerate(word[1:40], 2):
                if f"-{letter}" in valued:
                    words.options.append((f"-{letter}", word[place:] or next(rest, "")))
                    break
                words.options.append((f"-{letter}", word[place:] if "@" in word else ""))
        else:
            words.operands.append(word)
    return words


def _by_table(name: str, program: Program, args: Sequence[str]) -> Iterator[Operand]:
    words = _split(program, args)
    if name in _HAVE_DRY_RUNS and words.has("-n", "--dry-run", "--list-only"):
        return
    for option, value in words.options:
        if option in program.reads or option in program.writes:
            yield Operand(value, writes=option in program.writes)
        elif value and option not in program.text and program.use != "mention":
            yield from _guesses(value)
    files, patterns = words.operands, words.values("-e", "--regexp")
    if name in FILTERS:
        files = _filter_and_files(words)
    elif name == "fx":
        # The file comes first. A word alone that starts with a dot filters standard input.
        files = files[:1] if files[1:] or not re.match(r"\.\w[^/]*$", "".join(files)) else []
    elif name == "sed" and files[:1] == [""]:
        files = files[1:]  # The backup suffix of BSD's -i.
    if program.script is not None and not words.has(*program.script, *program.reads):
        files, patterns = files[1:], tuple(files[:1])
    match program.use:
        case "read":
            in_place = name in ("sed", "gsed", "yq") and words.has("-i", "--in-place", "--inplace")
            yield from (Operand(file, writes=in_place) for file in files)
        case "write":
            yield from (Operand(file, writes=True) for file in files)
        case "remove":
            deep = name in ("rm", "git rm") and words.has("-r", "-R", "--recursive")
            yield from (Operand(file, writes=True, deep=deep) for file in files)
        case "copy" | "move":
            yield from _copy(name, words, moves=program.use == "move")
        case "pack":
            yield from _pack(name, args, words)
        case "search":
            yield from _search(name, args, words, files, patterns)
        case "guess":
            yield from (guess for file in files for guess in _guesses(file))


def _filter_and_files(words: _Words) -> list[str]:
    first, *rest = words.operands or [""]
    if first in ("e", "eval", "ea", "eval-all"):
        return rest
    if first in ("r", "read", "w", "write", "d", "delete"):
        return ["", *rest[:1]]  # The older yq names the file first.
    return words.operands[:1] if words.has("--args", "--jsonargs") else words.operands


def _guesses(word: str) -> Iterator[Operand]:
    if word.startswith("file://"):
        yield Operand(word.removeprefix("file://"))
    elif sent := re.fullmatch(r"(?:[\w.\[\]-]+=)?[@<]([^;]+)(;.*)?", word):
        yield Operand(sent[1])
    elif copied := re.fullmatch(r"([io])f=(.+)", word):
        yield Operand(copied[2], writes=copied[1] == "o")
    elif "://" not in word:
        parts = [word, word.rpartition("=")[2], word.partition(":")[0], word.rpartition("@")[2]]
        yield from (Operand(part, guessed=True) for part in dict.fromkeys(parts) if part)


def _copy(name: str, words: _Words, *, moves: bool) -> Iterator[Operand]:
    sources, targets = words.operands, words.values("-t", "--target-directory")
    if not targets and len(sources) > 1:
        sources, targets = sources[:-1], (sources[-1],)
    deep = words.has("-r", "-R", "-a", "--recursive", "--archive") or moves
    moves = moves or words.has("--remove-source-files")
    local = re.compile(r"(?![^/]+:)" if name in ("scp", "rsync") else "").match
    for source in filter(local, sources):
        yield Operand(source, writes=moves, deep=deep, omits=words.values("--exclude"))
    for source, target in ((one, target) for target in filter(local, targets) for one in sources):
        seeds = _TEMPLATE.search(os.path.basename(source)) is not None
        if not (seeds and words.has("-n", "--no-clobber")):
            yield Operand(target, writes=True, seeds=seeds)
            inside = os.path.join(target, os.path.basename(source))
            yield Operand(inside, writes=True, seeds=seeds, guessed=True)


def _pack(name: str, args: Sequence[str], words: _Words) -> Iterator[Operand]:
    files, omits, folder = words.operands, words.values("--exclude"), ""
    if name.endswith("tar"):
        bundled = args[0] if args and args[0].isalpha() else ""
        if not (words.has("-c", "-r", "-u", "--create", "--append") or set(bundled) & set("cru")):
            yield from (Operand(file, guessed=True) for file in files)
            return
        folder = (words.values("-C", "--directory") or ("",))[-1]
    elif "-x" in args:
        omits = tuple(args[args.index("-x") + 1 :])
        files = [file for file in files if file not in omits]
    moves = words.has("--remove-files") or (name == "zip" and words.has("-m", "--move"))
    for file in files:
        yield Operand(os.path.join(folder, file), writes=moves, deep=True, omits=omits)


def _search(
    name: str, args: Sequence[str], words: _Words, files: list[str], patterns: tuple[str, ...]
) -> Iterator[Operand]:
    """A search of a folder counts only if it would show lines of hidden files, and seeks them."""
    globs = words.values("--include", "-g", "--glob", "--iglob")
    only = tuple(glob for glob in globs if not glob.startswith("!"))
    omits = (*words.values("--exclude", "--exclude-dir"), *(g[1:] for g in globs if g not in only))
    if name.endswith("grep"):
        walks = words.has("-r", "-R", "--recursive", "--dereference-recursive")
    else:
        walks = bool(only) or words.has("--hidden", "-.") or "-uu" in args or "-uuu" in args
    shows = not words.has("-l", "-c", "-q", "--files-with-matches", "--files", "--count")
    seeks = any(map(_SEEKS_SECRETS.search, patterns)) or any(map(_NAMES_SECRETS.search, only))
    deep = walks and shows and seeks
    for file in files or (["."] if deep else []):
        yield Operand(file, deep=deep, only=only, omits=omits)


def _git(args: Sequence[str]) -> Iterator[Operand]:
    folder, place = "", 0
    while place < len(args) - 1 and args[place].startswith("-"):
        folder = os.path.join(folder, args[place + 1]) if args[place] == "-C" else folder
        place += 2 if args[place] in _GIT_VALUES else 1
    action, rest = "".join(args[place : place + 1]), args[place + 1 :]
    patches = any(re.match(r"-[puL]|--patch", word) for word in rest)
    listing = action == "log" or bool({"--stat", "--name-only", "--name-status"} & set(rest))
    if (action == "rm" and "--cached" in rest) or (listing and not patches):
        return
    if action in ("restore", "checkout") and "--staged" in rest:
        return
    for operand in _by_table(f"git {action}", GIT.get(action, UNLISTED), rest):
        if not operand.word.startswith((":!", ":^", ":(exclude")):
            # A revision may stand before the path, as in HEAD:.env.
            path = os.path.join(folder, operand.word.rpartition(":")[2])
            writes = operand.writes or action in ("restore", "checkout")
            yield replace(operand, word=path, writes=writes)


def _interpreter(name: str, args: Sequence[str], code: str) -> Iterator[Operand]:
    given = [word for option, word in pairwise(args) if _CODE_OPTION.fullmatch(option)]
    in_place = name in ("perl", "ruby") and any(re.match(r"-[0-9pnl]*i", word) for word in args)
    script = None if given or code else next((word for word in args if word[:1] != "-"), None)
    for operand in _by_table(name, UNLISTED, [word for word in args if word not in given]):
        yield replace(operand, writes=operand.writes or (in_place and operand.word != script))
    for text in {_with_whole_paths(source) for source in (*given, code)}:
        temporary = {"", *map("".join, _NAMES_ONE.findall(text))}
        runs = _RUNS_COMMANDS.search(text) or ("`" in text and name in ("perl", "ruby", "php"))
        for literal in _LITERAL.finditer(text) if runs or _USES_FILES.search(text) else ():
            if literal[1] == "`" and name.startswith(("python", "pypy")):
                continue
            before = text[max(literal.start() - 30, 0) : literal.start()]
            writes = _WRITES.search(before) or _WRITES_NEXT.match(text, literal.end(2) + 1)
            folder = _FOLDER_BEFORE.search(before)
            in_temporary = folder and (folder[1] or "") in temporary
            if in_temporary or (not writes and _ONLY_TEXT.search(before)):
                continue
            for word in literal[2].split() if runs else [literal[2]]:
                guessed = not (writes or _OPENS.search(before))
                yield Operand(word.lstrip("<"), bool(writes), guessed)  # Perl opens "<name".


def _with_whole_paths(code: str) -> str:
    """The code with paths that it puts together from plain parts written as one string."""

    def whole(found: re.Match[str]) -> str:
        parts = re.findall(r"""['"]([^'"]*)['"]""", found[1])
        return f"'{os.path.normpath('/'.join(['~', *parts]))}'"

    return _JOINED.sub("/", _FROM_HOME.sub(whole, _HOME_INSIDE.sub("~", code)))
