"""The structure of a line, from tree-sitter-bash.

The grammar splits some words, backticks and heredocs otherwise than bash does, without reporting
an error. So it is given an outline, in which `c0`, `c1`, … stand for the simple commands.
"""

from functools import lru_cache

import tree_sitter
import tree_sitter_bash

from hooks_registry.analysis.shell.limits import Unreadable, deeper
from hooks_registry.analysis.shell.syntax import Node

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_LEAVES = ("command", "word", "extglob_pattern")
_KEPT_TOKENS = ("&&", "||", "&", "then")
_CHAINS = ("list", "pipeline")


@lru_cache(maxsize=256)
def parse_outline(outline: str) -> Node:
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
