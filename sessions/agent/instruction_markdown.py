"""Reads the two things that Claude Code adds to Markdown: `@imports` and hidden comments."""

import re

from markdown_it import MarkdownIt

# Emphasis would cut up a path such as pkg/__init__.py.
_MARKDOWN = MarkdownIt().disable("emphasis")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s#])+)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def text_and_imports(markdown: str) -> tuple[str, list[str]]:
    """Returns the text without its block-level comments, and each `@path` outside its code."""
    lines, prose = markdown.split("\n"), list[str]()
    blocks = _MARKDOWN.parse(markdown) if "@" in markdown or "<!--" in markdown else []
    for block in reversed(blocks):
        if block.type == "html_block" and block.map:
            start, end = block.map
            lines[start:end] = [html := _COMMENT.sub("", "\n".join(lines[start:end]))]
            prose.append(html)
        prose += [part.content for part in reversed(block.children or []) if part.type == "text"]
    paths = _IMPORT.findall("\n".join(reversed(prose)))
    # The punctuation of the sentence around a path is no part of it.
    cleaned = (path.replace("\\ ", " ").rstrip(".,;:!?)*") for path in paths)
    return "\n".join(lines).strip(), list(dict.fromkeys(filter(None, cleaned)))
