from typing import Any

from django.http import HttpRequest


def attachments_of(request: HttpRequest) -> list[dict[str, Any]]:
    """The files of a form, as a launch or a message takes them."""
    files = request.FILES.getlist("attachments")
    return [{"name": file.name, "content": file.read()} for file in files]
