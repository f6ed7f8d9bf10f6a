"""The address of an event on its run's page."""

from urllib.parse import urlencode

from django.urls import reverse

from dashboard.runs.entries import card_id
from sessions.models import Event


def event_url(event: Event, find: str = "") -> str:
    query = urlencode({"at": event.seq} | ({"find": find} if find else {}))
    return f"{reverse('run', args=[event.run_id])}?{query}#{card_id(event.tool_use_id, event.seq)}"
