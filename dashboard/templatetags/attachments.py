from typing import Any

from django import template

from sessions.runs.attachments import LIMITS, MAX_BYTES, MAX_FILES

register = template.Library()


@register.inclusion_tag("forms/attachments.html")
def attachments_field() -> dict[str, Any]:
    return {"limits": LIMITS, "max_files": MAX_FILES, "max_bytes": MAX_BYTES}
