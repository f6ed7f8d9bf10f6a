"""Running what was just downloaded."""

from collections.abc import Iterator, Sequence

from hooks_registry.analysis.dangers.findings import Danger
from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options

_FETCHERS = ("curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat")
RUNS_A_DOWNLOAD = Danger(
    "downloads",
    "runs code straight from the network",
    "Save it to a file and read it first, or install it with a package manager.",
)


def running_downloads(commands: Sequence[ShellCommand]) -> Iterator[ShellCommand]:
    saved: set[str] = set()
    for command in commands:
        code, script = command.code, command.script
        files = [script] if script else []
        if code and UNKNOWN in code.text:
            files += [r.target for r in command.redirects if not r.writes and code is command.stdin]
            files += [w for source in code.sources if source.program == "cat" for w in source.words]
        fetched = code and UNKNOWN in code.text and _is_fetched(code)
        if fetched or any(command.normal_path(file) in saved for file in files):
            yield command
        if command.program in _FETCHERS:
            saved.update(command.normal_path(word) for word in _saved(command))


def _is_fetched(code: Word) -> bool:
    return any(source.program in _FETCHERS for source in code.sources)


def _saved(command: ShellCommand) -> list[Word]:
    naming = "-O --output-document" if command.program == "wget" else "-o --output"
    options = parse_options(command.arguments, naming)
    named = options.values(naming) + [r.target for r in command.redirects if r.writes]
    return named + [Word(url.partition("?")[0].rpartition("/")[2]) for url in options.texts]
