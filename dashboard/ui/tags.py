"""Small pieces that every page shares."""

from datetime import datetime, timedelta

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

register = template.Library()

# Each icon is one stroked path on a 16 by 16 grid.
_RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5"
_ICONS = {
    "agent": "M8 2a2.75 2.75 0 1 0 0 5.5A2.75 2.75 0 0 0 8 2M2.5 14c.5-5.3 10.5-5.3 11 0",
    "alert": "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
    "check": "m3 8.5 3.5 3.5 6.5-7.5",
    "chevron": "m6 3.5 4.5 4.5L6 12.5",
    "clock": f"{_RING}M8 4.5V8l2.5 1.5",
    "copy": "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
    "deny": f"{_RING}M3.6 3.6l8.8 8.8",
    "down": "M8 3v10M4 9l4 4 4-4",
    "download": "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
    "file": "M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5",
    "globe": f"{_RING}M1.75 8h12.5M8 1.75c-3.5 3.5-3.5 9 0 12.5c3.5-3.5 3.5-9 0-12.5",
    "grip": "M6 4v.01M10 4v.01M6 8v.01M10 8v.01M6 12v.01M10 12v.01",
    "hook": "M10 1.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 0 0 0-3M10 4.5V11a3.25 3.25 0 0 1-6.5 0V8l2 2",
    "info": f"{_RING}M8 7.5V11M8 5v.01",
    "link": "m6 10 4-4M7 4.5l1-1a3 3 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3 3 0 0 1 3.5 8l1-1",
    "lock": "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
    "play": "M4.5 2.75v10.5L13 8z",
    "plus": "M8 3v10M3 8h10",
    "pull-request": "M2.5 2.5h3v3h-3zM4 5.5v8M10.5 10.5h3v3h-3zM12 10.5V4H8M9.5 2.5 8 4l1.5 1.5",
    "search": "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2M10.75 10.75 14 14",
    "shield": "M8 1.5 2.5 3.5V8c0 3 2.2 5.3 5.5 6.5c3.3-1.2 5.5-3.5 5.5-6.5V3.5z",
    "sign-out": "M6 2.5H2.5v11H6M6.5 8H14M11 5l3 3-3 3",
    "sliders": "M2 4.5h7M12 4.5h2M9 2.5v4M2 11.5h2M7 11.5h7M7 9.5v4",
    "stop": "M4 4h8v8H4z",
    "terminal": "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
    "theme": f"{_RING}v12.5M8 5h5M8 8h6M8 11h5",
    "up": "M8 13V3M4 7l4-4 4 4",
    "x": "m4 4 8 8M12 4l-8 8",
}


@register.simple_tag
def icon(name: str) -> SafeString:
    """A decoration: the text beside it, or its button's label, carries the meaning."""
    return format_html(
        '<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>',
        _ICONS[name],
    )


@register.simple_tag
def preload(*modules: str) -> SafeString:
    """Preloads script modules, which a browser would otherwise discover one level at a time."""
    addresses = ([static(module)] for module in modules)
    return format_html_join("", '<link rel="modulepreload" href="{}">', addresses)


@register.simple_tag
def when(moment: datetime) -> SafeString:
    """How long ago, in one unit. The tooltip has the time itself."""
    moment = timezone.localtime(moment)
    is_old = timezone.now() - moment >= timedelta(days=1)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        moment.isoformat(),
        f"{moment.day} {moment:%b %Y, %H:%M:%S %Z}",
        f"{timesince(moment, depth=1)} ago" if is_old else naturaltime(moment),
    )


@register.simple_tag
def time_zone() -> str:
    """The name of the time zone in which this page shows days and times."""
    return timezone.get_current_timezone_name()
