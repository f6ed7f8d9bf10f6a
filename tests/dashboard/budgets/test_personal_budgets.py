"""A person's daily budget: what counts against it, what it refuses, and where costs show."""

from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from django.utils import timezone

from dashboard.accounts.models import User
from sessions.configuration.specs import create_spec
from sessions.models import LogEntry, Run, State
from sessions.record.events import Usage
from sessions.runs import budgets
from sessions.runs.budgets import BudgetSpent
from sessions.runs.conversation import NewMessage, send_message
from sessions.runs.endings import Ending
from sessions.specs.definition import SpecDefinition
from sessions.upkeep.run_deletion import delete_run
from tests.support.recorded import Recorded


@pytest.fixture
def team(admin, monkeypatch):
    monkeypatch.setattr("sessions.runs.launching.refuse_unrunnable", lambda spec: None)
    monkeypatch.setattr("sessions.runs.conversation.refuse_unrunnable", lambda spec: None)
    create_spec(definition=SpecDefinition.parse({"name": "paid"}), author=admin)
    return [User.objects.create(username=name, role="operator") for name in ("one", "two")]


@pytest.fixture
def put(api):
    return lambda path, **body: api.put(f"/api/v1/budgets{path}", body, "application/json")


@pytest.fixture
def spent(api):
    def spent():
        people = api.get("/api/v1/budgets").json()["people"]
        return {each["username"]: each["spent_usd"] for each in people if each["spent_usd"]}

    return spent


def launch(person, cost=None, spec="paid"):
    run = Recorded(person, spec=spec)
    return spend(run, cost) if cost else run


def spend(run, total):
    run.store.store_usage(Usage(cost_usd=total, input_tokens=1, output_tokens=1))
    return run


def say(run, person):
    send_message(run_id=run.id, message=NewMessage(text="More."), author=person)


def test_runs_at_once_share_a_budget_and_deleting_one_gives_nothing_back(team, put, spent, admin):
    one, two = team
    put("", daily_usd=1)
    first, second, others = launch(one, 0.7), launch(one, 0.2), launch(two, 0.5)
    assert not budgets.why_spent(first.claim.attempt)
    spend(second, 0.3)
    assert "budget of one is used up" in budgets.why_spent(first.claim.attempt)
    assert not budgets.why_spent(others.claim.attempt)

    delete_run(run_id=first.end().id, author=admin)
    second.end()
    for refused in (lambda: launch(one), lambda: say(second, one), lambda: say(others, one)):
        with pytest.raises(BudgetSpent, match="starts again at 00:00 UTC"):
            refused()
    assert (Run.objects.count(), spent()) == (2, {"one": 1, "two": 0.5})
    launch(one, spec="a-scripted-one")
    put("/one", daily_usd=None)
    launch(one)
    put("/two", daily_usd=0)
    with pytest.raises(BudgetSpent, match=r"two is \$0. An admin can raise it"):
        launch(two)


def test_a_follow_up_is_its_senders_even_if_it_came_in_the_last_moment(team, spent, admin):
    one, two = team
    run = launch(one, 0.5).end()
    say(run, two)
    run.start()
    spend(run, 0.75).row.messages.update(delivered=True, status="read")
    say(run, admin)
    run.claim.end(Ending(State.SUCCEEDED))
    run.start()
    spend(run, 2)
    assert spent() == {"one": 0.5, "two": 0.25, str(admin): 1.25}


def test_the_day_turns_at_midnight_in_the_chosen_zone(team, put, spent, monkeypatch):
    now = datetime(2030, 3, 1, 18, 20, tzinfo=UTC)
    monkeypatch.setattr(timezone, "now", lambda: now)
    put("", daily_usd=1, time_zone="asia/kolkata")
    run = launch(team[0], 0.75)
    assert budgets.allowance(run.claim.attempt) == 1.25
    spend(run, 1)
    with pytest.raises(BudgetSpent, match=r"on 2030-03-01 .* 00:00 Asia/Kolkata, in 10 min"):
        launch(team[0])
    now += timedelta(minutes=10)
    spend(run, 1.5)
    assert (spent(), budgets.allowance(run.claim.attempt)) == ({"one": 0.5}, 0.5)


def test_the_page_takes_what_people_type_and_keeps_what_it_refuses(team, signed_in, api):
    def limits():
        people = api.get("/api/v1/budgets").json()["people"]
        return [each["daily_usd"] for each in people if each["username"] in ("one", "two")]

    def save(path, typed, **more):
        return signed_in.post(f"/settings/budgets{path}", {"daily_usd": typed, **more})

    save("", " $20 ", time_zone="UTC")
    save("/one", "None")
    assert limits() == [None, 20]
    for typed in ("7,50", "-1", "nan", "1e9"):
        for refused in (save("/two", typed), save("", typed, time_zone="UTC")):
            assert refused.status_code == 422 and f'value="{typed}"' in refused.text
    assert "region and city" in save("", "5", time_zone="Mars").text
    save("/one", "")
    save("/two", "0")
    assert limits() == [20, 0] and 'value="0"' in signed_in.get("/settings/budgets").text
    logged = LogEntry.objects.filter(kind="budget").order_by("id")
    assert [entry.name for entry in logged] == ["everyone", "one", "one", "two"]


def test_overview_and_runs_go_by_person_within_what_one_may_see(team, admin, api):
    one, two = team
    hidden = SpecDefinition.parse({"name": "hidden", "access": {"view": []}})
    create_spec(definition=hidden, author=admin)
    launch(admin, 9, "hidden")
    ones, _ = launch(one, 1), launch(two, 2)
    operator = Client()
    operator.force_login(one)

    def costs(client, **query):
        found = client.get("/api/v1/overview", query).json()["cost_by_person"]
        return [(each["person"], each["cost_usd"]) for each in found]

    assert costs(operator) == costs(api, spec="paid") == [("two", 2), ("one", 1)]
    assert costs(api)[0] == (str(admin), 9) and costs(operator, spec="hidden") == []
    sheet = b"".join(operator.get("/api/v1/overview/cost-by-person.csv")).decode("utf-8-sig")
    assert sheet.split() == ['"person","cost_usd"', '"two","2.0"', '"one","1.0"']
    assert "author=two" in operator.get("/overview").text

    listed = api.get("/api/v1/runs", {"author": " One "}).json()["items"]
    assert [run["id"] for run in listed] == [str(ones.id)]
    page = operator.get("/", {"author": "one"}, follow=True).text
    assert page.count('"run-row"') == 1 and f'<option value="{admin}"' not in page


def test_a_single_user_sees_none_of_it(record, signed_in):
    spend(record(scripted=False), 1).end()
    assert "/settings/budgets" not in signed_in.get("/settings/people").text
    assert "Cost by person" not in signed_in.get("/overview").text
    assert "filter-author" not in signed_in.get("/", follow=True).text
    User.objects.create(username="two")
    assert "/settings/budgets" in signed_in.get("/settings/people").text
    assert "Cost by person" in signed_in.get("/overview").text
