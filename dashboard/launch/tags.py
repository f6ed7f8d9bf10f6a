"""How other pages name the repository that a launch chose."""

from django import template

from sessions.specs.url_patterns import short_name

register = template.Library()
register.filter("repository_name", short_name)
