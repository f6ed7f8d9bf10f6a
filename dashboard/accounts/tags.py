"""What the tabs of Settings need to know."""

from django import template

from sessions.configuration.groups import has_team

register = template.Library()
register.simple_tag(has_team)
