"""The README, the other pages at the root and docs/, as Markdown reads them."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))
# The changelog describes earlier versions, so what it names need not exist today.
PAGES = [*sorted(page.name for page in ROOT.glob("*.md") if page.stem != "CHANGELOG"), *MANUAL]


def called(name):
    return [page for page in PAGES if Path(page).stem == name]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(language, pages=PAGES):
    """Each fenced block, as (page, text)."""
    return [(page, t.content) for page in pages for t in _tokens(page) if t.info == language]


def example(page, language, holding=""):
    """The one block of a page under docs/ that holds this text."""
    [text] = [text for _, text in blocks(language, called(page)) if holding in text]
    return text


def code_spans(*pages):
    return [t.content for page in pages or PAGES for t in _inline(page) if t.type == "code_inline"]


def links(page):
    return [target for t in _inline(page) if (target := t.attrs.get("href") or t.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def rows(page, heading):
    """The cells of each row, in the tables whose first column has this heading."""
    found, table = [], []
    for token in _tokens(page):
        if token.type == "table_open":
            table = []
        elif token.type == "tr_open":
            table.append([])
        elif token.type == "inline" and table:
            table[-1].append(token.content)
        elif token.type == "table_close":
            found += table[1:] if table[0][0] == heading else []
            table = []
    return found


def named(cell):
    return re.findall("`([^`]+)`", cell)
