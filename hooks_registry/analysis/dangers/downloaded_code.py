"""Running what was just downloaded, under its own name or as a copy."""

import os
import re
from collections.abc import Iterator, Sequence

from hooks_registry.analysis.dangers.findings import Danger
from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options
from hooks_registry.analysis.shell.interpreters import SHELLS
from hooks_registry.facts.disk import matches_glob

_FETCHERS = ("curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat")
_COPIERS = {
    **dict.fromkeys(["cp", "mv", "ln", "gcp", "ditto"], "-t -S --target-directory --suffix"),
    "install": "-t -m -o -g -S --target-directory --mode --owner --group",
    **dict.fromkeys(["rsync", "scp"], "-e --rsh --chmod --exclude"),
}
_TOOLCHAINS = ("go", "deno", "bun", "java", "dart", "swift", "elixir", "groovy", "osascript")
_UNPACKERS = ("gunzip", "gzip", "bunzip2", "bzip2", "unxz", "xz", "unzstd", "zstd")
_EVALUATES = re.compile(
    r"(?<![\w.>])(exec|eval|instance_eval|load|loadstring|Function)\b"
    r"(?!\(['\"][^'\"]{0,500}['\"]\))"
    r"(?=\s*[(<$]|\s+[A-Za-z]|\s*$)|\brunIn\w+Context\(|\bos\.system\((sys\.stdin|input\()"
)
_FETCHES = re.compile(
    r"""\b(urlopen|(requests|httpx)\.get|URI\.open|Net::HTTP\.get)\b|\(['"]https?:"""
)
_EVALUATES_A_REQUEST = re.compile(rf"(?<![\w.>])(exec|eval)\b[^;\n]{{0,80}}?({_FETCHES.pattern})")
_QUOTED = re.compile(r"""['"]([^'"\s]{1,200})['"]""")
_MAX_SAVED = 200
"""Past this, copies of folders and globs are not followed: each could double the count."""
RUNS_A_DOWNLOAD = Danger(
    "downloads",
    "runs code straight from the network",
    "Save it to a file and read it first, or install it with a package manager.",
)


def running_downloads(commands: Sequence[ShellCommand]) -> Iterator[ShellCommand]:
    saved: set[str] = set()
    carriers: set[ShellCommand] = set()  # The commands that may print a download.
    outer: ShellCommand | None = None  # The pipes and redirections of a guess are this one's.
    for command in commands:
        outer = outer if outer and command.guessed else command
        code = command.code
        files = _run_by_a_toolchain(command) + ([command.script] if command.script else [])
        inputs = [r.target for r in command.redirects if not r.writes]
        is_fed = _names_one(command, inputs, saved) or bool(
            command.stdin and carriers.intersection(command.stdin.sources)
        )
        runs = False
        if code and UNKNOWN in code.text:
            runs = bool(carriers.intersection(code.sources)) or (is_fed and code is command.stdin)
        if code and not command.wraps and command.program not in SHELLS:
            runs = runs or bool(_EVALUATES_A_REQUEST.search(code.text))
            if (is_fed or saved) and _evaluates(command, code.text):
                runs = runs or is_fed
                files += map(Word, _QUOTED.findall(code.text))
        if runs or _names_one(command, files, saved) or _is_installed(command, saved):
            yield command
        if command.program in _FETCHERS:
            carriers.update((command, outer))
            saved.update(map(command.normal_path, [*_saved(command), *_redirected(outer)]))
        elif command.program in _COPIERS or str(command).startswith("git mv "):
            saved.update(list(_copies(command, saved)) if saved else ())
        elif is_fed or _names_one(command, _read(command) if saved else [], saved):
            carriers.update((command, outer))
            saved.update(map(command.normal_path, [*_outputs(command), *_redirected(outer)]))


def _evaluates(command: ShellCommand, code: str) -> bool:
    # Only in Lua does `load` compile text.
    names = (found[1] for found in _EVALUATES.finditer(code))
    return any(name != "load" or command.program.startswith("lua") for name in names)


def _names_one(command: ShellCommand, words: Sequence[Word], saved: set[str]) -> bool:
    return any(command.normal_path(word) in saved for word in words)


def _run_by_a_toolchain(command: ShellCommand) -> list[Word]:
    """The file in `go run a.go`, `java A.java` or `uv run a.py`."""
    if "uv" in command.wrappers and command.program.endswith(".py"):
        return [command.words[0]]
    if command.program not in _TOOLCHAINS:
        return []
    words = parse_options(command.arguments).operands
    return words[1:2] if words and words[0].text == "run" else words[:1]


def _is_installed(command: ShellCommand, saved: set[str]) -> bool:
    """Whether the shell may find a download by this command's bare name."""
    if not command.words or command.guessed:
        return False
    return any(path.endswith(f"/bin/{command.words[0].text}") for path in saved)


def _redirected(command: ShellCommand) -> list[Word]:
    return [r.target for r in command.redirects if r.writes and r.descriptor in ("", "1")]


def _read(command: ShellCommand) -> list[Word]:
    return [word.part(word.text.removeprefix("if=")) for word in command.arguments]


def _outputs(command: ShellCommand) -> list[Word]:
    found = _redirected(command)
    options = parse_options(command.arguments, "-o -out --output")
    if command.program in ("tee", "sponge"):
        found += options.operands
    elif command.program in _UNPACKERS:
        found += [Word(os.path.splitext(text)[0]) for text in options.texts]
    elif command.program in ("base64", "openssl", "gpg"):
        found += options.values("-o -out --output")
    return found + [Word(text[3:]) for text in options.texts if text.startswith("of=")]


def _copies(command: ShellCommand, saved: set[str]) -> Iterator[str]:
    words = command.arguments[command.program == "git" :]
    options = parse_options(words, _COPIERS.get(command.program, ""))
    named = options.values("-t --target-directory")
    sources = options.operands if named else options.operands[:-1]
    for target in map(command.normal_path, named or options.operands[-1:]):
        for word in sources:
            source = command.normal_path(word)
            for path in saved if len(saved) < _MAX_SAVED else saved & {source}:
                if path == source or (word.pattern and matches_glob(path, source)):
                    yield from (target, os.path.join(target, os.path.basename(path)))
                elif path.startswith(f"{source}/"):
                    below = path[len(source) :]
                    yield from (target + below, f"{target}/{os.path.basename(source)}{below}")


def _saved(command: ShellCommand) -> list[Word]:
    is_wget = command.program == "wget"
    naming = "-O --output-document" if is_wget else "-o --output"
    placing = "-P --directory-prefix" if is_wget else "--output-dir --dir"
    options = parse_options(command.arguments, f"{naming} {placing}")
    names = [word.text for word in options.values(naming)]
    if not names or (not is_wget and options.has("-O --remote-name")):
        names += [url.partition("?")[0].rpartition("/")[2] for url in options.texts]
    folder = options.value(placing) if not (is_wget and options.values(naming)) else None
    found = [Word(os.path.join(folder.text if folder else "", name)) for name in names if name]
    return found + [r.target for r in command.redirects if r.writes]
