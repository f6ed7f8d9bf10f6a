from datetime import timedelta

import pytest
from django.db.models import F

from dashboard.accounts.models import User
from sessions.models import Run, Spending
from sessions.runs.budgets import BudgetDay, add_spending
from sessions.runs.launching import Launch, launch_once

KEY = {"Idempotency-Key": "build-41"}


def test_a_key_gives_one_run_for_one_person_and_one_body(post, spec):
    assert post("/runs", KEY, spec="missing").status_code == 422
    first, again = post("/runs", KEY, spec="nightly"), post("/runs", KEY, prompt="", spec="nightly")
    assert (again.status_code, again.json()["id"]) == (201, first.json()["id"])
    assert "Idempotent-Replayed" in again and "Idempotent-Replayed" not in first
    other = post("/runs", KEY, spec="nightly", prompt="Something else.")
    assert other.status_code == 422 and "another body" in other.json()["detail"]
    operator = User.objects.create(username="operator", role="operator")
    assert not launch_once(launch=Launch(spec="nightly"), author=operator, key="build-41")[1]
    assert Run.objects.count() == 2


def test_attachments_are_part_of_the_body(post, spec):
    def launch(content):
        files = [{"name": "a.txt", "content": content}]
        return post("/runs", KEY, spec="nightly", attachments=files).status_code

    assert [launch("YQ=="), launch("YQ=="), launch("Yg==")] == [201, 201, 422]


@pytest.mark.parametrize("key", [" ", "k" * 256, "é"])
def test_an_unusable_key_launches_nothing(post, spec, key):
    assert post("/runs", {"Idempotency-Key": key}, spec="nightly").status_code == 422
    assert not Run.objects.exists()


def test_launches_past_the_rate_are_told_when_to_return(post, spec, settings):
    settings.LAUNCHES_PER_MINUTE = 2
    post("/runs", KEY, spec="nightly")
    post("/runs", spec="nightly")
    Run.objects.update(created_at=F("created_at") - timedelta(seconds=30))
    refused = post("/runs", spec="nightly")
    assert refused.status_code == 429 and 0 < int(refused["Retry-After"]) <= 30
    assert post("/runs", KEY, spec="nightly").status_code == 201
    Run.objects.update(created_at=F("created_at") - timedelta(seconds=30))
    assert post("/runs", spec="nightly").status_code == 201


def test_a_spent_day_refuses_launches_and_follow_ups_until_the_next(post, spec):
    for _ in range(9):
        add_spending(spec.pk, 0.1)
    run = post("/runs", spec="nightly").json()["id"]
    post(f"/runs/{run}/cancel")
    add_spending(spec.pk, 0.1)
    day = BudgetDay().date
    for refused in (post("/runs", spec="nightly"), post(f"/runs/{run}/messages", text="More.")):
        assert refused.status_code == 409 and f"$1 on {day} (UTC)" in refused.json()["detail"]
    Spending.objects.update(quarter=F("quarter") - 96)
    assert post(f"/runs/{run}/messages", text="More.").status_code == 200
