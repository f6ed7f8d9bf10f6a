from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from sessions.base.days import quarter_of
from sessions.models import Event, Run, Spending, Total
from sessions.record.events import Usage
from sessions.record.journal import append_event
from sessions.review.digest.digesting import catch_up
from tests.support.recorded import Recorded

pytestmark = pytest.mark.django_db
migration = import_module("sessions.migrations.0023_earlier_costs_and_totals")
EDITOR = SimpleNamespace(connection=connection)


def test_each_days_sum_is_shared_among_the_authors_of_its_runs(admin, django_user_model):
    operator = django_user_model.objects.create(username="operator", role="operator")
    first = (timezone.now() - timedelta(days=5)).replace(hour=0, minute=0)
    second = first + timedelta(days=1)
    long, expired = Recorded(admin).row, Recorded(operator).row
    for day, total in (first, 1), (second, 3):
        append_event(long.id, Usage(cost_usd=total, input_tokens=0, output_tokens=0))
        Event.objects.filter(type="usage", data__cost_usd=total).update(ts=day)
    Run.objects.filter(id=long.id).update(cost_usd=3)
    Run.objects.filter(id=expired.id).update(cost_usd=4, created_at=first, transcript_removed=True)
    for day, usd in (first, 5), (second, 2.5):
        Spending.objects.create(spec=long.spec, quarter=quarter_of(day), usd=usd)

    migration.share_out_spending(apps, EDITOR)
    noon, next_noon = (quarter_of(day.replace(hour=12)) for day in (first, second))
    assert set(Spending.objects.values_list("quarter", "person", "usd")) == {
        (noon, admin.pk, 1),
        (noon, operator.pk, 4),
        (next_noon, admin.pk, 2),
        (next_noon, None, 0.5),
    }


def test_a_decision_counts_once_whether_or_not_it_was_digested(admin):
    run = Recorded(admin)
    run.call("Read", {"file_path": "a"})
    catch_up()
    run.call("Read", {"file_path": "b"})
    migration.count_earlier_runs(apps, EDITOR)
    catch_up()
    assert Total.objects.get(measure="decisions").amount == 2
