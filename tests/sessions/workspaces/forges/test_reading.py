from dataclasses import astuple

import pytest

from hooks_registry.errors import Conflict
from sessions.workspaces.forges.api_client import ForgeError
from sessions.workspaces.forges.reading import read_issue, read_review
from tests.support.forge_stand_ins import HEAD, GitHub, GitLab

only_github = pytest.mark.parametrize("forge", [GitHub], indirect=True)
ADA = {"login": "ada"}
NO_RIGHT = 403, {"message": "Resource not accessible by personal access token"}, {}


def review(pull_request):
    return [astuple(remark) for remark in read_review(pull_request=pull_request)]


def thread(body, line, *, resolved=False, state="SUBMITTED", author=ADA):
    comments = {"nodes": [{"body": body, "state": state, "author": author}]}
    place = {"path": "a.py", "line": line, "originalLine": 9}
    return {"isResolved": resolved, **place, "comments": comments}


@only_github
def test_github_gives_unresolved_comments_and_annotations(forge, pushed):
    opened = pushed()
    forge.threads = [
        thread("Settled.", 1, resolved=True),
        thread("Unsent.", 2, state="PENDING"),
        thread("Rename it.", 3),
        thread("Outdated.", None, author=None),
    ]
    output = {"title": "1 error", "summary": None, "text": None, "annotations_count": 2}
    states = ("APPROVED", "DISMISSED", "CHANGES_REQUESTED")
    forge.content |= {
        "/pulls/1/reviews": [{"user": ADA, "state": each, "body": each} for each in states],
        "/issues/1/comments": [{"user": ADA, "body": "And the docs."}],
        f"/commits/{HEAD}/check-runs": [
            {"id": 4, "name": "lint", "conclusion": "failure", "output": output}
        ],
        "/check-runs/4/annotations": [
            {"path": "b.py", "start_line": 5, "annotation_level": level, "message": level}
            for level in ("warning", "failure")
        ],
        f"/commits/{HEAD}/status": [{"context": "ci", "state": "error", "description": None}],
    }
    assert review(opened) == [
        ("comment", "ada", "CHANGES_REQUESTED", "", None),
        ("comment", "ada", "Rename it.", "a.py", 3),
        ("comment", "ghost", "Outdated.", "a.py", 9),
        ("comment", "ada", "And the docs.", "", None),
        ("check", "lint", "1 error", "", None),
        ("check", "lint", "failure", "b.py", 5),
        ("check", "ci", "It failed.", "", None),
    ]
    forge.interruptions["POST /api/graphql"] = 200, {"errors": [{"message": "Not yours."}]}, {}
    with pytest.raises(ForgeError, match="Not yours"):
        review(opened)


@only_github
def test_a_token_that_may_not_read_checks_reads_what_it_can(forge, pushed, polled):
    pushed()
    denied = {f"GET /commits/{HEAD}/check-runs": NO_RIGHT}
    forge.content["/actions/runs"] = [
        {"id": number, "workflow_id": 1, "event": "push", "name": "CI", "conclusion": conclusion}
        for number, conclusion in ((2, "success"), (1, "cancelled"))
    ]
    forge.interruptions = dict(denied)
    assert polled().checks == "passed"

    denied["GET /actions/runs"] = NO_RIGHT
    forge.interruptions = dict(denied)
    forge.end(merged=False)
    closed = polled()
    assert (closed.state, "lacks the right" in closed.error) == ("closed", True)
    forge.interruptions, forge.threads = dict(denied), [thread("Rename it.", 3)]
    forge.content |= {"/pulls/1/reviews": [], "/issues/1/comments": []}
    comment, check = read_review(pull_request=closed)
    assert (comment.text, check.text[:29]) == ("Rename it.", "The checks could not be read.")


@pytest.mark.parametrize("forge", [GitLab], indirect=True)
def test_gitlab_gives_unresolved_notes_logs_and_failed_tests(forge, pushed):
    opened = pushed()
    forge.check("failed")
    note = {"author": {"username": "ada"}, "system": False}
    removed = {"new_path": "a.py", "old_path": "a.py", "new_line": None, "old_line": 4}
    notes = [
        {**note, "body": "added 1 commit", "system": True},
        {**note, "body": "Settled.", "resolved": True},
        {**note, "body": "Keep this.", "resolved": False, "position": removed},
        {**note, "body": "And the docs."},
    ]
    job = {"allow_failure": False, "failure_reason": "script_failure"}
    case = {"name": "test_a", "file": "test_a.py", "system_output": "assert 1 == 2"}
    cases = [{**case, "status": status} for status in ("success", "failed")]
    forge.content |= {
        "/merge_requests/1/discussions": [{"notes": [each]} for each in notes],
        "/pipelines/46/jobs": [
            {**job, "id": 6, "name": "optional", "allow_failure": True},
            {**job, "id": 7, "name": "lint"},
            {**job, "id": 8, "name": "erased"},
        ],
        "/jobs/7/trace": "early\n" * 99 + "\x1b[31;1mb.py:5: unused\x1b[0m\r\n",
        "/pipelines/46/test_report": {"test_suites": [{"name": "unit", "test_cases": cases}]},
    }
    assert review(opened) == [
        ("comment", "ada", "Keep this.", "a.py", 4),
        ("comment", "ada", "And the docs.", "", None),
        ("check", "lint", "early\n" * 59 + "b.py:5: unused", "", None),
        ("check", "erased", "script_failure", "", None),
        ("check", "unit", "test_a\nassert 1 == 2", "test_a.py", None),
    ]


def test_an_issue_is_read_masked_and_only_from_the_workspaces_repository(forge, run):
    text = {"github": "body", "gitlab": "description"}[forge.name]
    forge.content["/issues/12"] = {"title": "It crashes", text: f"With {forge.token}."}
    workspace = run.latest_attempt().spec.workspace
    page = f"{forge.site}/{forge.path}{'/-' * (forge.name == 'gitlab')}/issues/12"
    issue = read_issue(workspace=workspace, url=f" {page}/#note_1 ")
    assert (issue.url, issue.title, issue.body[:5]) == (page, "It crashes", "With ")
    assert forge.token not in issue.body
    with pytest.raises(Conflict, match="not in the workspace's repository"):
        read_issue(workspace=workspace, url=page.replace("shop", "other"))
