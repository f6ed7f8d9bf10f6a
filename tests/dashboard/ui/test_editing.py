"""Nobody saves over what someone else saved, unless they have been told of it."""

import pytest

from dashboard.accounts.models import User
from sessions.models import DenialGroup
from tests.support.forms import entries_of
from tests.support.recorded import Recorded

JSON = "application/json"
SCHEDULE = {"name": "x", "spec": "tidy", "cron": "0 9 * * *", "prompt": "Tidy."}
WEBHOOK = {"name": "x", "format": "slack", "url": "http://127.0.0.1:9/x"}


@pytest.mark.parametrize(
    ("route", "page", "body"),
    [("schedules", "/schedules/x", SCHEDULE), ("webhooks", "/settings/webhooks/x", WEBHOOK)],
)
def test_a_stale_form_does_not_enable_what_was_disabled(admin, api, signed_in, route, page, body):
    Recorded(admin)
    first = api.post(f"/api/v1/{route}", body, JSON).json()
    path, stale = f"/api/v1/{route}/x", entries_of(signed_in.get(page).text)
    assert api.put(path, first | {"enabled": False}, JSON).status_code == 200

    assert api.put(path, first, JSON).status_code == 409
    mistyped = signed_in.post(page, stale | {"name": "!"})
    refused = signed_in.post(page, entries_of(mistyped.text) | {"name": "x"})
    assert "while you were editing. It is disabled now." in refused.text
    assert not api.get(path).json()["enabled"]

    assert signed_in.post(page, entries_of(refused.text)).status_code == 302
    assert api.get(path).json()["enabled"]


def test_a_second_reviewer_sees_the_first_review_and_keeps_their_own(admin, api, signed_in):
    run = Recorded(admin)
    run.deny("Bash", {"command": "ls"})
    group = DenialGroup.objects.get()
    page, path = f"/denials/groups/{group.pk}", f"/api/v1/denial-groups/{group.pk}/review"
    stale = entries_of(signed_in.get(page).text) | {"note": "Mine"}
    first = {"review": "false_alarm", "note": "Theirs", "revision": 0}
    assert api.put(path, first, JSON).status_code == 200

    assert api.put(path, first | {"review": "right"}, JSON).status_code == 409
    for choice in ("reopen", "right"):
        refused = signed_in.post(f"{page}/review", stale | {"review": choice})
        assert "marked this group a false alarm" in refused.text
        assert "Theirs" in refused.text
    assert DenialGroup.objects.values_list("review", "note").get() == ("false_alarm", "Theirs")

    run.deny("Bash", {"command": "ls"})
    signed_in.post(f"{page}/review", entries_of(refused.text) | {"review": "right"})
    assert DenialGroup.objects.values_list("review", "note").get() == ("right", "Mine")


def test_a_stale_people_page_does_not_give_a_role_back(signed_in):
    User.objects.create(username="ada", role="admin")
    assert 'name="based_on" value="admin"' in signed_in.get("/settings/people").text
    for role in ("viewer", "admin"):
        signed_in.post("/settings/people/ada/role", {"role": role, "based_on": "admin"})
    assert User.objects.get(username="ada").role == "viewer"


def test_the_way_back_from_a_group_keeps_the_filters(admin, signed_in):
    Recorded(admin).deny("Bash", {"command": "ls"})
    query = "?spec=tidy&amp;hook=no-way&amp;sort=count"
    page = f"/denials/groups/{DenialGroup.objects.get().pk}"
    plain = query.replace("&amp;", "&")
    listed = signed_in.get(f"/denials/groups{plain}", follow=True)
    assert f'href="{page}{query}"' in listed.text
    back = f'class="breadcrumb" href="{listed.request["PATH_INFO"]}{query}"'
    assert back in signed_in.get(page + plain).text
