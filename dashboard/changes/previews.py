"""How a stored file is shown. HTML and SVG are only ever shown as their source."""

from typing import Any

from dashboard.changes.highlighting import COLOURED_BYTES, highlighted, lexer_for, shown_lines
from dashboard.ui.rendering.markdown import markdown
from sessions.models import ChangedFile


def is_markdown(file: ChangedFile) -> bool:
    named = file.name.lower().endswith((".md", ".markdown"))
    return named and not (file.binary or file.is_link)


def preview_of(file: ChangedFile, *, source: bool) -> dict[str, Any]:
    if file.binary:
        return {}
    lines, cut = shown_lines(bytes(file.content).removeprefix(b"\xef\xbb\xbf"))
    lines = [line.removesuffix("\r") for line in lines]
    if is_markdown(file) and not source:
        text = "\n".join(lines).encode(errors="surrogateescape").decode(errors="replace")
        return {"prose": markdown(text), "cut": cut}
    lexer = lexer_for(file.name) if file.size <= COLOURED_BYTES else None
    return {"lines": highlighted(lines, lexer), "cut": cut}
