"""After an outage, only a run's worker knows the cause, so the reaper lets it speak first."""

from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from sessions.worker.reaper import Reaper


@pytest.mark.parametrize("outage", ["locked", "full"])
def test_the_reaper_waits_after_an_outage_in_which_reading_worked(record, monkeypatch, outage):
    run, clock = record(), [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    reaper = Reaper()

    def rounds(count):
        for _ in range(count):
            clock[0] += timedelta(seconds=2)
            reaper.round()

    def failing(execute, sql, *more):
        if outage == "full" and sql.startswith("UPDATE"):
            raise OperationalError("database or disk is full")
        if outage == "locked" and sql.startswith(("UPDATE", "DELETE")):
            clock[0] += timedelta(seconds=15)
        return execute(sql, *more)

    rounds(9)
    with connection.execute_wrapper(failing):
        if outage == "full":
            with pytest.raises(OperationalError):
                rounds(9)
        else:
            rounds(1)
    rounds(2)
    assert run.row.state == "running"
    rounds(3)
    assert run.row.state == "lost"
