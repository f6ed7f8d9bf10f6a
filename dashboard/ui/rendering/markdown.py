"""An agent's Markdown as HTML that runs nothing and loads nothing."""

from collections.abc import Sequence
from typing import Any

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from dashboard.ui.rendering.characters import visible_in_prose

_TAGS = {
    *("p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"),
    *("h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}


def _image_as_link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    image = tokens[index]
    address = image.attrs["src"]
    return format_html('<a href="{}">[image: {}]</a>', address, image.content or address)


def _lower_heading(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """The page's own headings stay above the agent's."""
    token = tokens[index]
    return f"<{'/' if token.nesting < 0 else ''}h{min(int(token.tag[1]) + 2, 6)}>"


_parser = MarkdownIt("js-default", {"breaks": True})
_parser.add_render_rule("image", _image_as_link)
_parser.add_render_rule("heading_open", _lower_heading)
_parser.add_render_rule("heading_close", _lower_heading)


def markdown(text: str) -> SafeString:
    html = nh3.clean(
        _parser.render(text),
        tags=_TAGS,
        attributes={"*": set(), "a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https", "mailto"},
        # A relative link would point into the dashboard.
        url_relative="deny",
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={
            "a": {"target": "_blank"},
            "pre": {"tabindex": "0"},
            "table": {"tabindex": "0"},
        },
    )
    return mark_safe(visible_in_prose(html))
