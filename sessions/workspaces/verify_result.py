"""What `verify` said of a run's work as it now stands."""

from typing import Literal

from django.db.models import F

from sessions.models import Run
from sessions.record.events import Phase

VerifyResult = Literal["passed", "failed", "was cut short", "did not run"]
_BY_STATUS: dict[str | None, VerifyResult] = {
    "succeeded": "passed",
    "failed": "failed",
    None: "did not run",
}


def verify_result(*, run: Run) -> VerifyResult | None:
    """None if the spec has no `verify`. An earlier attempt's result says nothing of later work."""
    # A follow-up that was cancelled in the queue has changed nothing.
    attempt = run.attempts.order_by(F("started_at").desc(nulls_last=True))[0]
    if not attempt.spec.verify:
        return None
    since = attempt.started_at or attempt.created_at
    checks = run.events.filter(type=Phase.type, data__name="verify", ts__gte=since)
    status = checks.order_by("-seq").values_list("data__status", flat=True).first()
    return _BY_STATUS.get(status, "was cut short")
