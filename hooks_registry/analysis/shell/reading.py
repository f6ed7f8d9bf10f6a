"""The commands and words that reading a command line yields, and the limits on reading."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hooks_registry.facts.disk import Disk

# Both are Unicode noncharacters, and a line that holds one is refused.
UNKNOWN = "\ufdd0"
"""Stands in a word for text that could be anything, or nothing."""
NAME = "\ufdd1"
"""Stands for an unknown name that stays in its folder, such as a date or a number."""

UNSURE = re.compile(f"[{UNKNOWN}{NAME}]")
MAGIC = re.compile(r"[*?]|\[[^]][^][]*\[?\]")
"""Finds a glob's wildcards, by `search` only. It matches a set's last `[`, to take linear time."""


MAX_LENGTH = 100_000
MAX_NESTING = 32
MAX_COMMANDS = 2_000
MAX_WORDS = 20_000
MAX_EXPANDED = 2_000_000
"""Characters in all words together, once expanded."""
MAX_STATES = 8
"""The most paths through a line that are followed separately. Then differences become unknown."""


def shown(text: str) -> str:
    return text.replace(UNKNOWN, "…").replace(NAME, "…")


@dataclass(frozen=True, slots=True)
class Word:
    """An argument, or a stream's content, with quotes removed and expansions made."""

    text: str
    pattern: str = ""
    """The same as a glob, if the shell would match it against files."""
    sources: tuple["ShellCommand", ...] = field(default=(), compare=False, repr=False)
    """The commands whose output went into it."""

    @property
    def known(self) -> bool:
        return UNKNOWN not in self.text and NAME not in self.text

    def part(self, text: str) -> "Word":
        """Other text of the same origin, such as the value in `--file=value`."""
        return Word(text, text if self.pattern and MAGIC.search(text) else "", self.sources)

    def __str__(self) -> str:
        return shown(self.text)


def unquoted_word(text: str, sources: tuple["ShellCommand", ...] = ()) -> Word:
    """A word whose wildcards the shell would match against files."""
    return Word(text, text if MAGIC.search(text) else "", sources)


def sources_of(words: Iterable[Word]) -> tuple["ShellCommand", ...]:
    return tuple(dict.fromkeys(source for word in words for source in word.sources))


def joined(words: Iterable[Word], between: str = " ") -> Word:
    words = list(words)
    return Word(between.join(word.text for word in words), sources=sources_of(words))


@dataclass(frozen=True, slots=True)
class Redirect:
    """A redirection from or to a file. Heredocs and here-strings are `ShellCommand.stdin`."""

    operator: str
    target: Word
    descriptor: str = ""

    @property
    def writes(self) -> bool:
        return self.operator != "<"

    @property
    def truncates(self) -> bool:
        return self.operator in (">", ">|", "&>", ">&")


@dataclass(slots=True, eq=False)
class ShellCommand:
    """One program start. A command that may run in two folders appears once for each."""

    words: tuple[Word, ...]
    """The program as written, then its arguments. Empty for a bare assignment or redirection."""
    folder: str
    """The working folder. It may hold UNKNOWN or NAME."""
    disk: Disk = field(repr=False)
    source: str = ""
    """The simple command as it was written, with its wrappers."""
    redirects: tuple[Redirect, ...] = ()
    assignments: Mapping[str, Word] = field(default_factory=dict)
    stdin: Word | None = None
    """What a pipe, heredoc, here-string or `<` feeds it."""
    wrappers: tuple[str, ...] = ()
    """The programs that start it, outermost first."""
    remote: bool = False
    """Runs on another machine or in a container."""
    wraps: bool = False
    """Starts other commands, which follow it in the reading."""
    code: Word | None = None
    """The program text that a shell or interpreter is given."""
    script: Word | None = None
    """The file that it runs."""
    unread: str = ""
    """Why what it runs could not be read."""
    guessed: bool = False
    """It only looks like a command, among the arguments of a program that may start one."""
    doubted: bool = False
    """It is guessed, and what is unknown in it is no reason to ask."""
    vague: bool = False
    """It is guessed, and nothing but its name says that its first word is a program."""
    program: str = field(init=False)
    """The program's base name."""

    def __post_init__(self) -> None:
        self.program = self.words[0].text.rpartition("/")[2] if self.words else ""

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[1:]

    def absolute(self, word: Word) -> str:
        """The word as a path, with globs, links and `..` still in place."""
        return word.text if word.text[:1] == UNKNOWN else os.path.join(self.folder, word.text)

    def normal_path(self, word: Word) -> str:
        return os.path.normpath(self.absolute(word))

    def paths(self, word: Word) -> list[str] | None:
        """The absolute paths that a word names: a glob's matches, else the word itself.

        None if the word or its folder is not fully known, or a glob is past the disk's limit.
        """
        path = self.absolute(word)
        if UNKNOWN in path or NAME in path:
            return None
        if not word.pattern:
            return [path]
        matches = self.disk.glob(os.path.join(glob.escape(self.folder), word.pattern))
        return None if matches is None else matches or [path]

    def __str__(self) -> str:
        return shown(" ".join([self.program, *(word.text for word in self.arguments)]))


@dataclass(frozen=True, slots=True)
class Reading:
    """Every command that a line may run."""

    commands: tuple[ShellCommand, ...] = ()
    fault: str = ""
    """Why the line as a whole could not be read. Some commands may be missing then."""
    with_guesses: tuple[ShellCommand, ...] = ()
    """`commands` and the guessed ones, in order. They can hold a call, and never allow one."""

    @property
    def unreadable(self) -> tuple[str, ...]:
        """Each reason to ask a person. It completes "This command line cannot be read: …"."""
        reasons = [self.fault, *(command.unread for command in self.commands)]
        return tuple(dict.fromkeys(filter(None, reasons)))


class Unreadable(Exception):
    """The message completes "This command line cannot be read: …"."""


def deeper(depth: int) -> int:
    if depth >= MAX_NESTING:
        raise Unreadable(f"it nests more than {MAX_NESTING} levels deep")
    return depth + 1
