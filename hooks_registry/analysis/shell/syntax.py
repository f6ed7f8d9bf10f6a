"""A command line as it was written, before any expansion."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import tree_sitter
import tree_sitter_bash

from hooks_registry.analysis.shell.reading import Unreadable, deeper

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_LEAVES = ("command", "word", "extglob_pattern")
_KEPT_TOKENS = ("&&", "||", "&", "then")
_CHAINS = ("list", "pipeline")


class TextPart(NamedTuple):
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
    script: "ParsedScript"
    quoted: bool
    opener: str = "$"
    """`<` or `>` for a process substitution."""


class Arithmetic(NamedTuple):
    inside: "Parts"


class Array(NamedTuple):
    items: tuple["Parts", ...]


Part = TextPart | Parameter | Substitution | Arithmetic | Array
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
    """For a leaf, where it is in `ParsedScript.simples`."""


@dataclass(slots=True, eq=False)
class ParsedScript:
    root: Node
    simples: list[Simple]
    trailing: dict[int, Simple]
    """The redirections of compound statements, by `Node.end`."""


@lru_cache(maxsize=256)
def parse_outline(outline: str) -> Node:
    """The structure of a line, from tree-sitter-bash.

    That grammar silently splits some words, backticks and heredocs differently from bash. So it is
    given only an outline, in which `c0`, `c1`, … stand for the simple commands.
    """
    root = tree_sitter.Parser(_BASH).parse(outline.encode()).root_node
    if root.has_error:
        raise Unreadable("its syntax is not valid")
    return _node(root, 0)


def _node(node: tree_sitter.Node, depth: int) -> Node:
    if node.type in _LEAVES:
        text = node.text or b""
        if not text[1:].isdigit():  # A misplaced keyword, which the grammar takes for a word.
            raise Unreadable("its syntax is not valid")
        return Node("simple", (), node.end_byte, int(text[1:]))
    children, pending = [], node.children[::-1]
    while pending:
        child = pending.pop()
        if child.type == node.type and child.type in _CHAINS:
            pending += child.children[::-1]
        elif child.type in _KEPT_TOKENS or (child.is_named and child.type != "variable_name"):
            children.append(_node(child, deeper(depth)))
    return Node(node.type, tuple(children), node.end_byte)
