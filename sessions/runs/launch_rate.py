"""The limit on one person's launches in any minute, counted in the database."""

import math
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import get_user_model
from django.utils import timezone

from hooks_registry.errors import HookboardError
from hooks_registry.models import Actor
from sessions.models import Run

_WINDOW = timedelta(minutes=1)


class TooManyLaunches(HookboardError):
    def __init__(self, retry_after: int) -> None:
        self.retry_after = retry_after
        super().__init__(
            f"One person can launch {settings.LAUNCHES_PER_MINUTE} runs a minute "
            f"(HOOKBOARD_LAUNCHES_PER_MINUTE). Try again in {retry_after} s."
        )


def hold_launches(author: Actor) -> None:
    """Locks the person's row, so that their other launches wait until the transaction ends."""
    get_user_model().objects.select_for_update(no_key=True).get(pk=author.pk)


def refuse_past_rate(author: Actor) -> None:
    hold_launches(author)
    since, limit = timezone.now() - _WINDOW, settings.LAUNCHES_PER_MINUTE
    recent = Run.objects.filter(author=author, created_at__gt=since).order_by("-created_at")
    for oldest in recent.values_list("created_at", flat=True)[limit - 1 : limit]:
        raise TooManyLaunches(math.ceil((oldest - since).total_seconds()))
