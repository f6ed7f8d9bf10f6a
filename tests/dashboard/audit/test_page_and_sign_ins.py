import json

from asgiref.sync import async_to_sync
from django.test import Client

from dashboard.accounts.services import create_sign_in_link
from sessions.audit.exporting import public_key
from tests.support.audit import entries, faults


def test_sign_ins_name_their_way_and_failures_stop_at_the_lockout(admin):
    admin.set_password("a long passphrase")
    admin.save()
    Client().get(create_sign_in_link(user=admin))
    Client().post("/sign-in", {"username": "Admin", "password": "a long passphrase"})
    for name in ["typed-in-the-wrong-box", *["admin"] * 7]:
        Client().post("/sign-in", {"username": name, "password": "wrong"})
    found = entries("sign_in")
    assert [(each["person"], each["method"], each["succeeded"]) for each in found] == [
        *[("admin", "link", True), ("admin", "password", True)],
        *[("admin", "password", False)] * 5,
    ]
    assert found[0]["content"]["address"] == "127.0.0.1"


@async_to_sync
async def lines_of(response):
    return b"".join([chunk async for chunk in response]).splitlines()


def test_an_admin_downloads_a_file_that_verifies(record, signed_in):
    record().call("Bash", {"command": "ls"})
    assert public_key() in signed_in.get("/settings/audit").text
    for since, kinds in ("", ["change", "decision"]), ("2999-01-01", []):
        lines = lines_of(signed_in.get("/settings/audit.jsonl", {"since": since}))
        assert faults(lines) == []
        assert [json.loads(line)["kind"] for line in lines] == ["start", *kinds, "end"]
    refused = signed_in.get("/settings/audit.jsonl", {"since": "soon"})
    assert (refused.status_code, "valid date" in refused.text) == (400, True)


def test_a_single_user_is_shown_nothing_of_a_team(signed_in, django_user_model):
    def shown():
        paths = ("/", "/overview", "/settings", "/settings/people", "/account")
        pages = "".join(signed_in.get(path).text for path in paths)
        marks = ("/settings/audit", "/settings/groups", "/settings/budgets", 'name="author"')
        return [mark in pages for mark in marks]

    assert not any(shown())
    django_user_model.objects.create(username="second")
    assert all(shown()[:3])
