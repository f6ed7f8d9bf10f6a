"""The packages that a command of a JavaScript or Python package manager names for installing."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word

_ARCHIVE = re.compile(r"\.(tgz|tar(\.\w+)?|whl|zip)$", re.IGNORECASE)


def _npm_name(spec: str) -> str:
    """`react@18` is react, and `react@npm:other` is other. Any other source stays as written."""
    found = re.fullmatch(r"(?:(?:@[\w.-]+/)?[\w.-]+@npm:)?((?:@[\w.-]+/)?[\w.-]+)(@[^/:]*)?", spec)
    return found[1] if found and not _ARCHIVE.search(spec) and "@." not in spec else spec


def _python_name(spec: str) -> str:
    """In PyPI's normal form, without extras and version. Any other source stays as written."""
    found = re.fullmatch(r"(\w[\w.-]*)\s*(\[[^]]*\])?\s*([<>=!~;].*|@[\w^~<>=][^/:]*)?", spec)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found and not _ARCHIVE.search(spec) else spec


class _Manager(NamedTuple):
    name_in: Callable[[str], str]
    installs: str
    """A regex for the words after which each operand is a package."""
    runs: str
    """A regex for the words after which the first operand is fetched and run."""
    valued: str
    """The options that take a value. The value of any other is taken for a package."""
    instead: str = "--package"
    """The options that name the package to run."""
    also: str = ""
    """The options that name one more."""


_JS = (
    "--registry --prefix --cwd -C --dir --filter --workspace --loglevel --reporter --tag --omit "
    "--include --only --cache --userconfig --save-prefix --before --install-strategy --call"
)
_PIP = (
    "-r --requirement --requirements -c --constraint -i --index-url --extra-index-url --index -f "
    "--find-links -t --target --prefix --root --python -p --python-version --platform --group -G "
    "--extra --extras --optional --source --cache-dir --trusted-host --proxy --timeout --retries "
    "--only-binary --no-binary --upgrade-strategy --progress-bar --root-user-action --project "
    "--directory --package"
)
_SOURCES = ("--registry", "-i", "--index-url", "--extra-index-url", "--index", "--find-links")
_NPM_INSTALLS = "add|i|in|ins|inst|insta|instal|install|isnt|isnta|isntal|isntall|it|install-test"
_NPX = _Manager(_npm_name, "-", "", f"{_JS} -w -c", "-p --package")
_MANAGERS = {
    "npm": _Manager(_npm_name, f"{_NPM_INSTALLS}|link|ln", "exec|x", f"{_JS} -w -c"),
    "pnpm": _Manager(_npm_name, "add|i|install", "dlx", f"{_JS} -F"),
    "yarn": _Manager(_npm_name, r"(global |workspace \S+ )?add", "dlx", _JS, "-p --package"),
    "bun": _Manager(_npm_name, "add|a|i|install", "x", _JS, "-p --package"),
    **dict.fromkeys(["npx", "pnpx", "bunx"], _NPX),
    **dict.fromkeys(["pip", "pipenv"], _Manager(_python_name, "install", "-", _PIP)),
    **dict.fromkeys(["poetry", "pdm"], _Manager(_python_name, "(self )?add", "-", _PIP)),
    "pipx": _Manager(_python_name, r"install|inject \S+", "run", _PIP, "--spec"),
    "uv": _Manager(_python_name, "add|(pip|tool) install", "tool run", _PIP, "--from", "--with"),
    "uvx": _Manager(_python_name, "-", "", _PIP, "--from", "--with"),
}


def packages(command: ShellCommand) -> list[Word]:
    """Their names, without versions, and any registry that the command chooses for them.

    What a manifest or a requirements file lists is not seen.
    """
    manager, words = _manager_of(command)
    if manager is None:
        return []
    return [
        Word(manager.name_in(word.text)) if word.known else word
        for word in _named(command, manager, words)
        # A folder of the project's own is not fetched.
        if word.text and (not word.text.startswith(".") or _ARCHIVE.search(word.text))
    ]


def ecosystem(command: ShellCommand) -> str:
    """Where the names that `packages` finds in the command belong."""
    manager, _ = _manager_of(command)
    return "npm" if manager and manager.name_in is _npm_name else "pypi"


def _manager_of(command: ShellCommand) -> tuple[_Manager | None, Sequence[Word]]:
    program, words = re.sub(r"[\d.]+$", "", command.program), command.arguments
    texts = [word.text for word in words]
    if program == "python" and "-m" in texts[:-1]:
        place = texts.index("-m") + 1
        program, words = texts[place], words[place + 1 :]
    elif program == "corepack" and words:
        program, words = texts[0].partition("@")[0], words[1:]
    return _MANAGERS.get(program), words


def _named(command: ShellCommand, manager: _Manager, words: Sequence[Word]) -> Iterator[Word]:
    takers = f"{manager.valued} {manager.instead} {manager.also}".split()
    action: list[str] = []
    chosen: list[Word] = []
    sources: list[Word] = []
    rest, after_option, installing = iter(words), False, False
    for word in rest:
        name, equals, attached = word.text.partition("=")
        if name.startswith("-"):
            after_option = name not in takers and not equals
            if name in takers:
                value = Word(attached) if equals else next(rest, Word(""))
                if name in manager.also.split():
                    yield from map(Word, re.split(r",(?=[A-Za-z])", value.text))
                elif name in manager.instead.split():
                    chosen.append(value)
                elif name in _SOURCES:
                    sources.append(value)
        elif installing:
            yield word
        elif _ends_with(manager.runs, action):
            chosen = chosen or ([] if _is_installed(command, manager, word) else [word])
            break
        elif manager.name_in is _npm_name and _ends_with("create|init", action):
            yield Word(re.sub(r"^(@[^/]+/)?", r"\1create-", word.text))
            return
        elif not word.known and not action:
            yield Word(UNKNOWN)
            return
        elif len(action) < 6:
            # After an option that is not listed, a word may be its value and no subcommand.
            action.append(f"?{word.text}" if after_option and word.text != "run" else word.text)
            installing, after_option = _ends_with(manager.installs, action), False
    if _ends_with(manager.runs, action):
        yield from chosen + sources
    elif installing:
        yield from sources


def _ends_with(subcommand: str, action: list[str]) -> bool:
    """Whether the words are that subcommand, once those that may be options' values are dropped."""
    for start in range(len(action) + 1):
        if re.fullmatch(subcommand, " ".join(word.lstrip("?") for word in action[start:])):
            return True
        if action[start:] and not action[start].startswith("?"):
            break
    return False


def _is_installed(command: ShellCommand, manager: _Manager, program: Word) -> bool:
    """`npx tsc` fetches nothing if the project has tsc. `dlx` always fetches."""
    if manager.name_in is not _npm_name or manager.runs == "dlx":
        return False
    if not re.fullmatch(r"\w[\w.-]*", program.text) or not Word(command.folder).known:
        return False
    folder = command.folder
    while not command.disk.exists(os.path.join(folder, "node_modules/.bin", program.text)):
        if folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    return True
