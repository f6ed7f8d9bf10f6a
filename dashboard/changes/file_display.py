"""A changed file as a diff or a preview. HTML and SVG are only ever shown as their source."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from pygments.lexer import Lexer

from dashboard.changes.highlighting import COLOURED_BYTES, highlighted, lexer_for, shown_lines
from dashboard.ui.rendering.markdown import markdown

if TYPE_CHECKING:
    from sessions.models import ChangedFile

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@")


class Row(NamedTuple):
    kind: str
    html: str
    old: int | None = None
    new: int | None = None


class Diff(NamedTuple):
    rows: list[Row]
    cut: bool
    crlf: bool
    """True if every line ends in CRLF. The rows then leave the carriage return out."""


def diff_of(file: "ChangedFile") -> Diff:
    patch = bytes(file.patch)
    lines, cut = shown_lines(patch)
    hunks: list[list[str]] = []
    inside = False
    for line in lines:
        if _HUNK.match(line):
            hunks.append([])
            inside = True
        elif line.startswith("diff --git "):
            inside = False
        if inside:
            hunks[-1].append(line)
    code = [line for hunk in hunks for line in hunk[1:] if not line.startswith("\\")]
    crlf = bool(code) and all(line.endswith("\r") for line in code)
    if crlf:
        hunks = [[line.removesuffix("\r") for line in hunk] for hunk in hunks]
    lexer = lexer_for(file.name) if len(patch) <= COLOURED_BYTES else None
    return Diff([row for hunk in hunks for row in _rows(hunk, lexer)], cut, crlf)


def _rows(hunk: list[str], lexer: Lexer | None) -> list[Row]:
    header, *lines = hunk
    old, new = map(int, _HUNK.findall(header)[0])
    # Each side is coloured as the text that it is, so that a string can span lines.
    before = iter(highlighted([line[1:] for line in lines if line[0] in " -"], lexer))
    after = iter(highlighted([line[1:] for line in lines if line[0] in " +"], lexer))
    rows = [Row("hunk", highlighted([header], None)[0])]
    for line in lines:
        if line[0] == "-":
            rows.append(Row("removed", next(before), old=old))
        elif line[0] == "+":
            rows.append(Row("added", next(after), new=new))
        elif line[0] == " ":
            next(before)
            rows.append(Row("same", next(after), old, new))
        else:
            rows.append(Row("remark", "No line break at the end of the file"))
        old += line[0] in " -"
        new += line[0] in " +"
    return rows


def is_markdown(file: "ChangedFile") -> bool:
    named = file.name.lower().endswith((".md", ".markdown"))
    return named and not (file.binary or file.is_link)


def preview_of(file: "ChangedFile", *, source: bool) -> dict[str, Any]:
    if file.binary:
        return {}
    lines, cut = shown_lines(bytes(file.content).removeprefix(b"\xef\xbb\xbf"))
    lines = [line.removesuffix("\r") for line in lines]
    if is_markdown(file) and not source:
        text = "\n".join(lines).encode(errors="surrogateescape").decode(errors="replace")
        return {"prose": markdown(text), "cut": cut}
    lexer = lexer_for(file.name) if file.size <= COLOURED_BYTES else None
    return {"lines": highlighted(lines, lexer), "cut": cut}
