"""What the pages show of a group of denials."""

from datetime import date
from typing import TYPE_CHECKING, Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from sessions.models.choices import NextAction

if TYPE_CHECKING:
    from sessions.models import DenialGroup

register = template.Library()

_HEIGHT = 24


@register.simple_tag
def sparkline(counts: list[int], days: list[date]) -> SafeString:
    """A bar a day, scaled to the group's own busiest."""
    peak = max(*counts, 1)
    heights = [max(round(_HEIGHT * count / peak, 1), 3) if count else 1 for count in counts]
    # Only numbers and dates, so nothing needs escaping.
    bars = "".join(
        f'<rect class="{"some" if count else "none"}" x="{7 * n}" y="{_HEIGHT - height}" width="5" '
        f'height="{height}"><title>{day:%d %b}: {count}</title></rect>'
        for n, (count, height, day) in enumerate(zip(counts, heights, days, strict=True))
    )
    return format_html(
        '<svg class="sparkline" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" '
        'aria-label="{} in the week to {}, {} in the week before">{}</svg>',
        *(7 * len(counts) - 2, _HEIGHT),
        *(sum(counts[-7:]), f"{days[-1]:%d %B}", sum(counts[-14:-7]), SafeString(bars)),
    )


@register.filter
def sequels(group: "DenialGroup") -> list[dict[str, Any]]:
    """What agents did next, the commonest first."""
    counts = {sequel: getattr(group, f"total_{sequel}") for sequel in NextAction}
    known = sum(counts.values())
    return [
        {"name": sequel.value, "label": sequel.label, "count": n, "share": round(100 * n / known)}
        for sequel, n in sorted(counts.items(), key=lambda each: -each[1])
        if n
    ]
