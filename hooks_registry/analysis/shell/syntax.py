"""A command line as it was written, before any expansion."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    name: str
    quoted: bool
    prefix: str = ""
    subscript: str = ""
    operator: str = ""
    operand: "Parts" = ()


class Substitution(NamedTuple):
    script: "Script"
    quoted: bool
    opener: str = "$"
    """`<` or `>` for a process substitution."""


class Arithmetic(NamedTuple):
    inside: "Parts"


class Array(NamedTuple):
    items: tuple["Parts", ...]


Part = Text | Parameter | Substitution | Arithmetic | Array
Parts = tuple[Part, ...]


@dataclass(slots=True)
class Redirection:
    descriptor: str
    operator: str
    target: Parts
    """For a heredoc, its body."""


@dataclass(slots=True)
class Simple:
    """A simple command, or the words in the head of a `for`, `case` or function."""

    words: list[Parts] = field(default_factory=list)
    assignments: list[Parts] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    source: str = ""
    name: str = ""


class Node(NamedTuple):
    """A statement, by tree-sitter's name for it."""

    kind: str
    children: tuple["Node", ...]
    end: int
    place: int = -1
    """For a leaf, where it is in `Script.simples`."""


@dataclass(slots=True, eq=False)
class Script:
    root: Node
    simples: list[Simple]
    trailing: dict[int, Simple]
    """The redirections of compound statements, by `Node.end`."""
