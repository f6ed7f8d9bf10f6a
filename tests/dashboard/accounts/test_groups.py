from dashboard.accounts.people import remove_person
from sessions.configuration.groups import groups_of, set_groups
from sessions.models import LogEntry


def logged():
    entries = LogEntry.objects.filter(kind="group").order_by("id")
    return [f"{entry.action} {entry.name} {entry.detail}".strip() for entry in entries]


def test_an_admin_keeps_groups_through_the_api(admin, operator, viewer, api_of):
    api = api_of(admin)

    def put(name, *members):
        return api.put(f"/api/v1/groups/{name}", {"members": members}, "application/json")

    assert put("Data", " Viewer ", "operator").json() == {
        "name": "data",
        "members": ["operator", "viewer"],
    }
    assert "There is nobody named nobody." in put("data", "nobody").text
    assert put("a b").status_code == 422
    put("data", "viewer")
    assert api.get("/api/v1/groups").json()["items"] == [{"name": "data", "members": ["viewer"]}]
    assert api.delete("/api/v1/groups/DATA").status_code == 204
    assert api.get("/api/v1/groups/data").status_code == 404
    assert logged() == [
        "created data",
        "changed data Added operator, viewer",
        "changed data Removed operator",
        "changed data Removed viewer",
        "deleted data",
    ]


def test_a_persons_groups_are_set_at_once_and_end_with_their_removal(admin, operator):
    for names in (["data", "Web"], ["web"], ["web"]):
        set_groups(person=operator, names=names, author=admin)
    assert groups_of(operator) == {"web"}
    assert logged()[4:] == ["changed data Removed operator"]
    remove_person(username="operator", author=admin)
    assert groups_of(operator) == set()
