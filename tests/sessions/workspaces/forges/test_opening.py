from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.configuration.secrets import put_secret
from sessions.configuration.specs import update_spec
from sessions.models import Approval, PullRequest, Run
from sessions.record.events import AgentText, Phase
from sessions.record.journal import append_event
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.upkeep.run_deletion import delete_run
from sessions.workspaces.forges import polling
from sessions.workspaces.forges.api_client import ForgeError
from sessions.workspaces.forges.connection import find_forge
from sessions.workspaces.forges.description import ZERO_WIDTH_SPACE, defuse
from sessions.workspaces.forges.reading import read_review
from sessions.workspaces.forges.repository import Repository
from tests.support.forge_stand_ins import HEAD, GitHub, serving

only_github = pytest.mark.parametrize("forge", [GitHub], indirect=True)


def notices(run):
    return [event.data["text"] for event in run.events.filter(type="notice").order_by("seq")]


def test_a_pull_request_is_opened_once_and_followed_to_its_merge(forge, run, pushed, polled):
    opened = pushed(draft=True)
    assert (opened.state, opened.draft, opened.checks) == ("open", True, "none")
    page = {"github": "team/shop/pull/1", "gitlab": "group/team/shop/-/merge_requests/1"}
    assert opened.url == f"{forge.site}/{page[forge.name]}"
    assert opened.title.endswith("Mend it")
    assert "trunk" in forge.posted[0].values()
    later = launch_run(launch=Launch(spec="a", prompt="More."), author=run.author)
    assert pushed() == pushed(later, wanted=False) == opened
    assert (len(forge.pulls), opened.runs.count()) == (1, 2)
    for outcome in ("pending", "failed", "passed"):
        forge.check(outcome)
        assert polled().checks == outcome
    forge.end(merged=True)
    assert (polled().state, polled().next_poll_at) == ("merged", None)
    assert notices(run) == [
        f"Pull request #1 {is_}. {opened.url}" for is_ in ("is open", "was merged")
    ]


@pytest.mark.parametrize("merged", [True, False])
def test_a_push_after_an_unnoticed_ending_opens_another(forge, pushed, merged):
    first = pushed()
    forge.end(merged=merged)
    assert pushed().number == 2
    first.refresh_from_db()
    assert (first.state, first.next_poll_at) == ("merged" if merged else "closed", None)


@only_github
def test_a_retry_after_the_merge_opens_no_other(forge, pushed):
    pushed(commit=HEAD)
    forge.end(merged=True)
    assert (pushed(commit=HEAD).state, len(forge.pulls)) == ("merged", 1)


def test_a_lost_answer_makes_no_second_pull_request(forge, pushed, polled):
    forge.lose_answer = True
    assert "could not be reached" in pushed().error
    assert (polled().state, polled().error, len(forge.pulls)) == ("open", "", 1)


def test_one_that_was_opened_meanwhile_is_adopted(forge, run, pushed):
    pushed().delete()
    append_event(run.id, Phase(name="verify", status="failed"))
    forge.interruptions[f"GET {forge.pulls_path}"] = 200, [], {}
    assert (pushed().number, len(forge.pulls)) == (1, 1)
    assert "Verify: **failed**" in forge.pulls[0][forge.body_key]


@only_github
def test_a_poller_finishes_for_a_worker_that_died(forge, pushed, polled, monkeypatch):
    def die(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(polling, "_store", die)
        pushed()
    polling.poll_due()
    assert PullRequest.objects.get().state == "opening"
    assert (polled().number, len(forge.pulls)) == (1, 1)


@only_github
def test_a_forge_that_is_down_is_tried_again_and_reported_once(forge, run, pushed, polled):
    for attempt in (pushed, polled):
        forge.interruptions["GET /pulls"] = 502, "<h1>Bad Gateway</h1>", {}
        assert attempt().error.endswith("It seems to be down. Hookboard will try again.")
    assert len(notices(run)) == 1
    assert polled().state == "open"


def test_a_refused_token_is_named_and_a_new_push_tries_again(forge, run, pushed):
    forge.interruptions[f"POST {forge.pulls_path}"] = 403, {"message": f"No, {forge.token}"}, {}
    refused = pushed()
    assert "The token in GIT lacks the right" in notices(run)[0]
    assert forge.token not in refused.error
    assert refused.next_poll_at is None
    put_secret(name="GIT", value="an-expired-token", author=run.author)
    assert "wrong or has expired" in pushed().error
    put_secret(name="GIT", value=f"{forge.token}\n", author=run.author)
    assert pushed(title="Anew").title == "Anew"
    assert PullRequest.objects.get() == refused


@only_github
@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 0}, 900),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (429, "Retry later", {"RateLimit-Remaining": 0, "RateLimit-Reset": 0}, 300),
        (429, "Retry later", {"Retry-After": 120}, 120),
    ],
)
def test_no_request_is_sent_during_a_rate_limit(
    forge, pushed, polled, status, message, headers, seconds
):
    pushed()
    until = timezone.now() + timedelta(seconds=seconds)
    headers = {k: int(until.timestamp()) if "Reset" in k else v for k, v in headers.items()}
    forge.interruptions["GET /pulls/1"] = status, {"message": message}, headers
    assert abs(polled().next_poll_at - until) < timedelta(seconds=25)
    forge.requests.clear()
    assert "takes no more requests until" in polled().error
    assert not forge.requests
    PullRequest.objects.update(limited_until=timezone.now())
    assert polled().error == ""


@only_github
def test_polls_grow_rarer_and_end(pushed, polled):
    pushed()
    for age, wait in ((timedelta(minutes=30), 3), (timedelta(days=2), 10)):
        PullRequest.objects.update(changed_at=timezone.now() - age)
        row = polled()
        assert round((row.next_poll_at - row.polled_at).total_seconds() / 60) == wait
    PullRequest.objects.update(changed_at=timezone.now() - timedelta(days=31))
    assert polled().next_poll_at is None


@only_github
def test_the_token_follows_no_link_or_redirect_to_another_site(forge, pushed, polled):
    pushed()
    with serving(GitHub) as other:
        forge.link_site = other.site
        forge.check("failed")  # It is on the second page.
        assert polled().checks == "failed"
        forge.interruptions["GET /pulls/1"] = 301, {}, {"Location": f"{other.site}/pulls/1"}
        assert "redirects to where the token is not sent" in polled().error
        assert not other.requests
    forge.content["/renamed"] = {**forge.pulls[0], "title": "Moved"}
    forge.interruptions["GET /pulls/1"] = 301, {}, {"Location": f"{forge.base}/renamed"}
    assert polled().title == "Moved"


def test_the_body_tells_of_the_run_and_is_masked_and_inert(forge, run, pushed):
    summary = "Done with later-a-secret, @ada.\n```\nFixes #7\n/merge\n![](http://127.0.0.1/x.png)"
    append_event(run.id, AgentText(text=summary))
    append_event(run.id, AgentText(text="A subagent's.", parent_tool_use_id="call"))
    append_event(run.id, Phase(name="verify", status="failed"))
    for status in ("approved", "rejected"):
        asked = {"asks": [], "tool_input": {}, "deadline": timezone.now()}
        Approval.objects.create(run=run, status=status, **asked)
    issue = f"{forge.url.removesuffix('.git')}/issues/12"
    Run.objects.update(denial_count=3, issue_url=issue)
    put_secret(name="LATER", value="later-a-secret", author=run.author)
    pushed(title="Closes #8 for @ada")
    sent = forge.posted[0]
    body = sent.get("body") or sent["description"]
    for part in ("Fix the parser.", "Verify: **failed**", "Denials: 3", "Approvals: 1"):
        assert part in body
    assert f"/runs/{run.id})" in body
    assert body.endswith("\n\nCloses #12")
    assert "@ada.\n```\nFixes #7\n/merge" in body.replace(ZERO_WIDTH_SPACE, "")
    assert body.count("```") == 4
    for active in ("later-a-secret", "@ada", "#7", "#8", "\n/merge", "subagent"):
        assert active not in body + sent["title"]


def test_a_later_push_renews_the_facts_and_keeps_what_a_person_wrote(forge, run, pushed):
    pushed()
    pull, key = forge.pulls[0], forge.body_key
    assert "Verify: **did not run**" in pull[key]
    pull[key] = f"Mine.\n\n{pull[key]}\n- Tried by hand.".replace("\n", "\r\n")
    later = launch_run(launch=Launch(spec="a", prompt="More."), author=run.author)
    append_event(later.id, Phase(name="verify", status="succeeded"))
    Run.objects.update(denial_count=2)
    pushed(later)
    assert pull[key].startswith("Mine.\r\n\r\n### Task\r\n")
    assert "- Verify: passed\n- Denials: 4\n" in pull[key]
    assert f"/runs/{run.id})\n" in pull[key]
    assert pull[key].endswith(f"/runs/{later.id})\r\n- Tried by hand.")
    forge.interruptions[f"{forge.edit_method} {forge.pulls_path}/1"] = 502, "", {}
    pushed()
    assert "still tells of an earlier push" in notices(run)[-1]
    edited = pull[key] = pull[key].replace("passed", "passed, on my machine too")
    pushed()
    assert pull[key] == edited


@only_github
def test_the_token_is_the_one_that_the_spec_gives_to_the_repository_today(
    forge, run, pushed, polled
):
    def change(**workspace):
        body = run.spec.definition.model_dump(mode="json")
        body["workspace"] |= workspace
        update_spec(name="a", definition=SpecDefinition.parse(body), author=run.author)

    opened = pushed()
    change(url=f"{forge.site}/team/other.git")
    forge.requests.clear()
    assert "no longer gives a token" in polled().error
    with pytest.raises(ForgeError, match="no longer gives a token"):
        read_review(pull_request=opened)
    assert not forge.requests
    forge.token = "a-newer-token-0123456789"
    put_secret(name="NEWER", value=forge.token, author=run.author)
    change(url=forge.url, credential="NEWER")
    assert polled().error == ""


def test_a_forge_is_found_by_asking_its_host(forge, db):
    assert find_forge(forge.url, "", forge.token) == forge.name
    with pytest.raises(ForgeError, match="token in the form is wrong"):
        find_forge(forge.url, "", "a-wrong-token")


def test_no_token_is_tried_on_a_host_without_an_api(git_server, db):
    signed = []
    git_server.before = lambda handler: signed.append("Authorization" in handler.headers)
    with pytest.raises(ForgeError, match="does not answer as GitHub"):
        find_forge(f"{git_server.url}/team/shop", "", git_server.token)
    assert signed == [False] * 3


def test_only_what_a_forge_would_act_on_is_defused():
    active = [
        *("@ada", "_@team/all_", "(@ada)", "é@ada", "fixes #1", "Closes: team/shop#1", "closes !1"),
        *("fixed GH-1", "resolves https://host/a/b/-/issues/1", "Implements issue SHOP-12"),
        *("closes [issue:1]", "/approve", "a\r/close", "a\n  /Merge"),
    ]
    for text in active:
        assert ZERO_WIDTH_SPACE in defuse(text), text
        assert defuse(text).replace(ZERO_WIDTH_SPACE, "") == text.replace("\r", "\n")
    for text in ("Fix the parser!", "Mail ada@example.com", "# Title", "Use a/b and UTF-8"):
        assert defuse(text) == text


def test_each_forge_has_its_api_where_it_documents_it():
    for forge, page, api in [
        ("github", "https://github.com/a/b", "https://api.github.com/repos/a/b"),
        ("github", "https://team.ghe.com/a/b", "https://api.team.ghe.com/repos/a/b"),
        ("github", "https://git.example/a/b", "https://git.example/api/v3/repos/a/b"),
        ("gitlab", "https://gitlab.com/a/b/c", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
        ("gitea", "https://git.example/tea/a/b", "https://git.example/tea/api/v1/repos/a/b"),
    ]:
        assert Repository(forge, page).api_url == api


@only_github
def test_a_pull_request_is_forgotten_with_its_last_run(run, pushed):
    later = launch_run(launch=Launch(spec="a", prompt="More."), author=run.author)
    assert pushed() == pushed(later)
    Run.objects.update(state="succeeded")
    for each, left in ((run, 1), (later, 0)):
        delete_run(run_id=each.id, author=run.author)
        assert PullRequest.objects.count() == left
