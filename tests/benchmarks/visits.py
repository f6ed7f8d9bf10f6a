"""The pages that people visit in an invented history, and the queries that each takes."""

from datetime import timedelta
from urllib.parse import urlencode

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sessions.models import Decision, DenialGroup, Passage, Run
from tests.benchmarks.invented_calls import NAMES


def addresses(person):
    """By what a person asks for. Later pages start in the middle of the history."""
    now = timezone.now()
    week, half_a_year = (now - timedelta(days=7)).date(), now - timedelta(days=182)
    group = DenialGroup.objects.visible_to(person).order_by("-count")[0]
    one_group = f"/denials/groups/{group.pk}"
    middle = Decision.objects.latest("id").pk // 2
    busiest_run = Run.objects.visible_to(person).order_by("-denial_count")[0]
    passage = Passage.objects.count() // 2
    first_edit = Decision.objects.filter(tool_name="Edit", verdict="allow").earliest("id")
    rare = "{file_path} {old_string} {new_string}".format_map(first_edit.tool_input)
    spring = {"since": (half_a_year - timedelta(days=90)).date(), "until": half_a_year.date()}
    pages = {
        "Runs": ("/", {}),
        "Runs, failed ones of a spec": ("/", {"state": "failed", "spec": "fix-tests"}),
        "Runs of a seldom used spec": ("/", {"spec": "release"}),
        "Runs of the busiest spec": ("/", {"spec": "fix-tests"}),
        "Runs of a person": ("/", {"author": "admin"}),
        "Runs of a past quarter": ("/", spring),
        "Runs, a later page": ("/", {"before": half_a_year.isoformat()}),
        "Denial groups": ("/denials/groups", {}),
        "Groups, most first, page 3": ("/denials/groups", {"sort": "count", "page": 3}),
        "Groups of a hook": ("/denials/groups", {"hook": "trusted-sites"}),
        "Groups of a tool": ("/denials/groups", {"tool": "Bash"}),
        "Groups of the busiest spec": ("/denials/groups", {"spec": "fix-tests"}),
        "Groups of the main agent": ("/denials/groups", {"agent": "main"}),
        "Groups of a subagent in a spec": (
            "/denials/groups",
            {"agent": "tester", "spec": "review"},
        ),
        "Groups of the last week": ("/denials/groups", {"since": week}),
        "Groups of a past quarter": ("/denials/groups", spring),
        "Would have denied": ("/denials/observed", {}),
        "The largest group": (one_group, {}),
        "The largest group, a spec and agent": (one_group, {"spec": "review", "agent": "main"}),
        "The largest group, a past quarter": (one_group, spring),
        "Every denial": ("/denials", {}),
        "Every denial, a later page": ("/denials", {"before": middle}),
        "Every denial of a hook": ("/denials", {"hook": "no-sudo"}),
        "Every denial of a tool": ("/denials", {"tool": "Bash"}),
        "Every denial of a tool never denied": ("/denials", {"tool": "Glob"}),
        "Every denial of a spec": ("/denials", {"spec": "fix-tests"}),
        "Every denial of a seldom used spec": ("/denials", {"spec": "release"}),
        "Every denial of a past quarter": ("/denials", spring),
        "Every denial of a run": ("/denials", {"run": busiest_run.id}),
        "Approvals, history": ("/approvals/history", {}),
        "Specs": ("/specs", {}),
        "A hook": ("/hooks/no-sudo", {}),
        "Overview, 7 days": ("/overview", {"days": 7}),
        "Overview, 30 days": ("/overview", {}),
        "Overview, 90 days": ("/overview", {"days": 90}),
        "Overview, 52 weeks": ("/overview", {"days": 364}),
        "Overview, 52 weeks of a spec": ("/overview", {"days": 364, "spec": "fix-tests"}),
        "Metrics": ("/metrics", {}),
        "Search, a common word": ("/search", {"q": "failed"}),
        "Search, a later page": ("/search", {"q": "failed", "cursor": passage}),
        "Search, a path": ("/search", {"q": f"src/billing/{NAMES[9]}.py"}),
        "Search, one old edit": ("/search", {"q": rare}),
        "Search, an absent word": ("/search", {"q": "nowhere"}),
        "Search, a command": ("/search", {"q": "git push --force"}),
        "Search, common words that never meet": ("/search", {"q": "pytest AssertionError"}),
        "Search, common words out of order": ("/search", {"q": "py/src"}),
        "Search in a spec's last 90 days": (
            "/search",
            {"q": "git push", "spec": "review", "days": 90},
        ),
        "Search in a tool's results": ("/search", {"q": "total", "tool": "Read", "kind": "result"}),
        "Search in a run": ("/search", {"q": "py", "run": busiest_run.id}),
    }
    return {label: f"{path}?{urlencode(query)}" for label, (path, query) in pages.items()}


def query_count(client, address):
    with CaptureQueriesContext(connection) as queries:
        response = client.get(address)
    assert response.status_code == 200, address
    return len(queries)
