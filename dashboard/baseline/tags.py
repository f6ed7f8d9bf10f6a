"""Lets a hook's pages say that the baseline uses it."""

from django import template

from sessions.configuration.baseline import current_baseline

register = template.Library()


@register.simple_tag
def baseline_hooks() -> list[str]:
    return current_baseline().names
