from django.utils import timezone

from hooks_registry.registry.catalogue import kinds
from sessions.models import Run


def walk(send, path, limit, meanwhile=lambda: None):
    items, cursor = [], ""
    while cursor is not None:
        page = send("GET", path, limit=limit, cursor=cursor)
        assert 0 < len(page["items"]) <= limit
        items, cursor = items + page["items"], page["next"]
        meanwhile()
    return items


def test_new_runs_and_tied_times_make_no_page_skip_or_repeat(send, launch):
    runs = [launch() for _ in range(6)]
    Run.objects.filter(id__in=[run.id for run in runs[1:]]).update(created_at=timezone.now())
    seen = [run["id"] for run in walk(send, "/runs", 2, meanwhile=launch)]
    assert sorted(seen) == sorted(str(run.id) for run in runs)


def test_lists_by_name_and_by_number_are_walked_in_order(send, launch):
    for name in "cab":
        send("PUT", f"/hooks/{name}", {"kind": "audit_log"}, expect=201)
    assert [hook["name"] for hook in walk(send, "/hooks", 2)] == ["a", "b", "c"]
    assert [kind["name"] for kind in walk(send, "/kinds", 1)] == sorted(kinds())
    assert [event["seq"] for event in walk(send, f"/runs/{launch().id}/events", 1)] == [1, 2]


def test_a_cursor_that_this_list_did_not_give_is_refused(send, wrong_fields):
    foreign = send("GET", "/kinds", limit=1)["next"]
    for cursor in (foreign, "1", "a:b", "é:é", "\0"):
        assert list(wrong_fields("GET", "/runs", cursor=cursor)) == ["cursor"]


def test_the_limit_is_from_one_to_a_thousand(send, wrong_fields):
    send("GET", "/runs", limit=1000)
    for limit in (0, -1, 1001, "many", "9" * 5000):
        assert list(wrong_fields("GET", "/runs", limit=limit)) == ["limit"]
