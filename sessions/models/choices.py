"""The states and other fixed values that the models store. Views may import these."""

from django.db import models


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    LOST = "lost"


LIVE_STATES = (State.QUEUED, State.RUNNING, State.WAITING)


class Driver(models.TextChoices):
    """What runs a run's agent. All but a worker run on a person's own machine."""

    WORKER = "worker"
    TERMINAL = "terminal"
    SDK = "sdk", "SDK"


DENYING = ("deny", "stop")


MAIN_AGENT = "main"


class NextAction(models.TextChoices):
    """What the agent did after a denial. Each is also a field of `Totals`."""

    RETRIED = "retried"
    ANOTHER_WAY = "another_way", "Went another way"
    GAVE_UP = "gave_up", "Gave up"
    CUT_SHORT = "cut_short", "Was stopped"


# Pydantic names a schema after its class, and the API has published this one as "Sequel".
NextAction.__name__ = NextAction.__qualname__ = "Sequel"


class VerdictChange(models.TextChoices):
    NEWLY_DENIED = "newly_denied", "Newly denied"
    NEWLY_ALLOWED = "newly_allowed", "Newly allowed"
    NEWLY_ASKED = "newly_asked", "Newly asked"
    REWRITTEN = "rewritten", "Rewritten"
    INEXACT = "inexact", "Not judged exactly"


class PushState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
