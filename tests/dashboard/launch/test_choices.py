"""Choosing among the repositories and models that a spec permits."""

import pytest

from hooks_registry.errors import Conflict, Forbidden, Invalid
from sessions.automation.schedules.firing import fire_due
from sessions.models import Run, Schedule
from sessions.runs.conversation import NewMessage, send_message
from sessions.runs.launching import Launch, cancel_run, launch_run
from sessions.workspaces.pushes.services import push_target
from tests.support.forms import entries_of, errors_of

JSON = "application/json"
SHOP, BLOG = "https://git.example/team/shop.git", "https://git.example/team/blog"
WORKSPACE = {"source": "git", "url": SHOP, "other_urls": ["https://git.example/team/*"]}


@pytest.fixture
def save_spec(api):
    def save(**keys):
        usual = {"script": "tour", "prompt": "Go", "model": "opus", "other_models": ["haiku"]}
        body = {**usual, "workspace": WORKSPACE, **keys}
        assert api.put("/api/v1/specs/team", body, JSON).status_code < 300

    save()
    return save


def chosen(run):
    spec = run.latest_attempt().spec
    return spec.workspace.url, spec.model


def test_the_api_takes_only_what_the_spec_permits(api, save_spec):
    def post(**keys):
        return api.post("/api/v1/runs", {"spec": "team", **keys}, JSON)

    frozen = post(url=f"{BLOG}/pulls/3", model=" Haiku ").json()["frozen_spec"]
    assert (frozen["workspace"]["url"], frozen["model"]) == (BLOG, "haiku")
    for keys in ({"url": f"{BLOG}/../../other/blog"}, {"model": "sonnet"}):
        refused = post(**keys)
        assert (refused.status_code, "This spec permits only" in refused.text) == (422, True)
    assert Run.objects.count() == 1


def test_the_pages_show_the_choice_and_offer_it_again(signed_in, save_spec):
    sent = {"spec": "team", "url": "https://git.example/other/blog", "model": "haiku"}
    refused = signed_in.post("/launch", sent)
    assert "permits only" in errors_of(refused)["url"]
    page = signed_in.post("/launch", entries_of(refused.text) | {"url": BLOG}).url
    shown = signed_in.get(page).text
    assert ">team/blog<" in shown and "with haiku" in shown
    assert "team on team/blog" in signed_in.get("/").text
    again = entries_of(signed_in.get(f"/launch?again={Run.objects.get().id}").text)
    assert (again["url"], again["model"], "token" in again) == ([BLOG], ["haiku"], False)


def test_a_follow_up_keeps_the_choice_while_the_spec_permits_it(save_spec, operator):
    run = launch_run(launch=Launch(spec="team", url=BLOG, model="haiku"), author=operator)

    def follow_up():
        cancel_run(run_id=run.id, author=operator)
        return chosen(send_message(run_id=run.id, message=NewMessage(text="On."), author=operator))

    assert follow_up() == (BLOG, "haiku")
    save_spec(effort="low")
    assert follow_up() == (BLOG, "haiku")
    save_spec(other_models=[])
    assert follow_up() == (BLOG, "opus")
    save_spec(workspace=WORKSPACE | {"other_urls": []})
    with pytest.raises(Forbidden, match="another workspace"):
        follow_up()


def test_a_push_takes_the_present_credential_to_the_chosen_repository(save_spec, operator):
    run = launch_run(launch=Launch(spec="team", url=BLOG), author=operator)
    save_spec(workspace=WORKSPACE | {"push_credential": "WRITER"})
    target = push_target(run=Run.objects.get(id=run.id))
    assert (target.url, target.push_credential) == (BLOG, "WRITER")
    save_spec(workspace=WORKSPACE | {"other_urls": []})
    with pytest.raises(Conflict, match="no longer permits"):
        push_target(run=Run.objects.get(id=run.id))


def test_a_schedule_launches_its_choice(api, save_spec):
    body = {"name": "blog", "spec": "team", "cron": "@hourly", "url": BLOG}
    assert api.post("/api/v1/schedules", body | {"model": "no"}, JSON).status_code == 422
    assert api.post("/api/v1/schedules", body | {"model": "haiku"}, JSON).status_code < 300
    fire_due(Schedule.objects.get().next_at)
    assert chosen(Run.objects.get()) == (BLOG, "haiku")


def test_an_operator_cannot_swap_code_that_runs_on_the_host(api, save_spec, operator, admin):
    config = {"event": "PreToolUse", "command": "./hooks/check.sh"}
    api.post("/api/v1/hooks", {"name": "own", "kind": "command", "config": config}, JSON)

    def launch(author, url):
        return chosen(launch_run(launch=Launch(spec="team", url=url), author=author))[0]

    for said, keys in [
        ("The hook own", {"hooks": ["own"]}),
        ("MCP server db", {"mcp_servers": {"db": {"command": "./serve", "cwd": "."}}}),
        ("MCP server db", {"mcp_servers": {"db": {"command": "{workspace}/serve"}}}),
        ("sandbox off", {"setup": "make", "sandbox": {"enabled": False}}),
    ]:
        save_spec(**keys)
        with pytest.raises(Invalid, match=said):
            launch(operator, BLOG)
        assert (launch(operator, SHOP.removesuffix(".git")), launch(admin, BLOG)) == (SHOP, BLOG)
    save_spec(mcp_servers={"db": {"command": "serve", "cwd": "{home}"}})
    assert launch(operator, BLOG) == BLOG
