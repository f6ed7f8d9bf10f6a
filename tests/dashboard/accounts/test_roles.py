"""Every route, method and role, against a table that is written apart from the product's."""

import re
import uuid

from django.urls import URLResolver, get_resolver

from dashboard.accounts.access import needed_role
from dashboard.server.socket_routes import websocket_urlpatterns

ROLES = ["viewer", "operator", "admin"]
METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
OPEN = {"/healthz", "/sign-in", "/sign-in/*", "/join/*", "/join/*/connect"}
OPEN |= {"/oidc/start", "/oidc/callback", "/oidc/name"}
OPEN |= {f"/api/v1/terminal/logins{step}" for step in ("", "/collect", "/cancel")}
NO_SUCH_ROUTE = {"/api/v1/", "/api/v1/*"}

# The least role. Any other GET is a viewer's, and any other method must not exist.
TABLE = {
    "viewer": """
        WS /ws/runs/*
        WS /ws/approvals
        POST /account/connect
        POST /sign-out
        POST /api/v1/terminal/logout
        POST /account/password
        POST /account/profile
        POST /account/tokens
        POST /account/tokens/*/revoke
        POST /api/v1/tokens
        DELETE /api/v1/tokens/*
    """,
    "operator": """
        GET POST PUT PATCH DELETE OPTIONS /launch
        GET POST PUT PATCH DELETE OPTIONS /device
        POST /launch/issue
        POST /hooks/-/bench
        POST /specs/-/bench
        POST /replays
        POST /replays/-/hook
        POST /replays/-/spec
        POST /replays/*/again
        POST /replays/*/cancel
        POST /api/v1/bench
        POST /api/v1/replays
        POST /api/v1/replays/*/cancel
        POST /approvals/*/answer
        POST /denials/groups/*/review
        POST /runs/*/cancel
        POST /runs/*/messages/*/withdraw
        POST /runs/*/changes
        POST /runs/*/comments
        GET /runs/*/review
        POST /runs/*/messages
        POST /runs/*/mode
        POST /runs/*/resolve-conflicts
        POST /runs/*/revoke/*
        POST /api/v1/approvals/*
        PUT DELETE /api/v1/denial-groups/*/review
        POST /api/v1/runs
        POST /api/v1/runs/*/cancel
        POST /api/v1/runs/*/messages/*/withdraw
        POST /api/v1/runs/*/interrupt
        POST /api/v1/runs/*/messages
        PUT /api/v1/runs/*/mode
        POST /api/v1/runs/*/pushes
        POST /api/v1/runs/*/resolve-conflicts
        GET POST /api/v1/runs/*/review
        DELETE /api/v1/runs/*/standing-approvals/*
        GET /api/v1/terminal/specs/*
        POST /api/v1/terminal/sessions
        POST /api/v1/terminal/sessions/*/records
        POST /api/v1/terminal/sessions/*/questions
        GET DELETE /api/v1/terminal/sessions/*/questions/*
        POST /api/v1/terminal/sessions/*/end
    """,
    "admin": """
        POST /baseline
        PUT /api/v1/baseline
        POST /replays/-/baseline
        POST /denials/enforce
        GET /hooks/-/new
        GET POST /hooks/-/new/*
        POST /hooks/*
        POST /hooks/*/attach
        GET POST /hooks/*/delete
        GET POST /import
        POST GET /import/apply
        GET POST /import/claude-code
        POST /replays/*/save
        GET POST /runs/*/delete
        DELETE /api/v1/runs/*
        GET /settings
        GET POST /settings/key
        GET POST /settings/groups
        GET POST /settings/groups/*/members
        GET POST /settings/groups/*/delete
        GET /settings/log
        GET /settings/audit
        GET /settings/audit.jsonl
        GET POST /settings/people
        GET POST /settings/people/*/link
        GET POST /settings/people/*/remove
        GET POST /settings/people/*/role
        GET POST /settings/roots
        GET POST /settings/roots/remove
        GET POST /settings/secrets
        GET POST /settings/secrets/*/forget
        GET POST /settings/secrets/*/delete
        GET POST /specs/-/new
        POST /specs/*
        GET POST /specs/*/delete
        GET POST /specs/*/duplicate
        POST /tour
        GET /api/v1/change-log
        POST /api/v1/hooks
        PUT DELETE /api/v1/hooks/*
        POST /api/v1/import
        POST /api/v1/import/claude-code
        GET /api/v1/groups
        GET PUT DELETE /api/v1/groups/*
        GET POST /api/v1/people
        GET DELETE /api/v1/people/*
        GET POST /api/v1/people/*/link
        GET PUT /api/v1/people/*/role
        GET /api/v1/secrets
        GET PUT DELETE /api/v1/secrets/*
        POST /api/v1/specs
        PUT DELETE /api/v1/specs/*
        POST /api/v1/specs/*/hooks/*/enforce
        POST /api/v1/tour
        GET POST DELETE /api/v1/workspace-roots
        POST /schedules/*
        GET POST /schedules/-/new
        GET POST /schedules/*/delete
        POST /schedules/*/switch
        GET POST /settings/budgets
        GET POST /settings/budgets/*
        GET PUT /api/v1/budgets
        GET PUT DELETE /api/v1/budgets/*
        GET /settings/workers
        GET /settings/disk
        GET POST /settings/disk/free
        GET /api/v1/disk
        GET POST /api/v1/disk/free
        GET POST /settings/webhooks
        GET POST /settings/webhooks/-/new
        GET POST /settings/webhooks/*
        GET POST /settings/webhooks/*/test
        GET POST /settings/webhooks/*/delete
        POST /api/v1/schedules
        PUT DELETE /api/v1/schedules/*
        POST /api/v1/schedules/*/disable
        POST /api/v1/schedules/*/enable
        GET POST /api/v1/webhooks
        GET PUT DELETE /api/v1/webhooks/*
        GET /api/v1/webhooks/*/deliveries
        GET POST /api/v1/webhooks/*/test
    """,
}
LEAST = {
    (method, line.split()[-1]): role
    for role, lines in TABLE.items()
    for line in lines.strip().splitlines()
    for method in line.split()[:-1]
}


def routes(patterns, prefix="/"):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def starred(route):
    return re.sub(r"<[^>]+>", "*", route)


def test_every_route_gives_each_role_what_the_table_says(admin, operator, viewer, api_of):
    clients = {user.role: api_of(user) for user in (viewer, operator, admin)}
    found = {starred(route): route for route in routes(get_resolver().url_patterns)}
    sockets = {starred(route): route for route in routes(websocket_urlpatterns)}
    assert {route for _, route in LEAST} - {*found, *sockets} == set()
    wrong = []
    for route in sorted(found.keys() - OPEN):
        path = re.sub(r"<uuid:\w+>", str(uuid.UUID(int=1)), found[route])
        path = re.sub(r"<[^>]+>", "999", path)
        if route == "/api/v1/openapi.json":
            taken = "GET"  # It gives the same document for any method, and is slow to make.
        else:
            taken = clients["admin"].options(path).get("Allow", " ".join(METHODS))
        for method in METHODS:
            reads = method in ("GET", "HEAD")
            listed = LEAST.get(("GET" if reads else method, route))
            least = listed or ("viewer" if reads else "admin")
            if needed_role(method, found[route][1:]) != least:
                wrong.append(f"{method} {route} does not need {least}")
            if method not in taken or method == "HEAD" or route in NO_SUCH_ROUTE:
                continue
            if not listed and not reads:
                wrong.append(f"{method} {route} is not in the table")
            for role, client in clients.items():
                reply = client.generic(method, path, headers={"Accept": "application/json"})
                refused = reply.status_code == 403 and f"your role is {role}" in reply.text
                if refused != (ROLES.index(role) < ROLES.index(least)) or reply.status_code == 401:
                    wrong.append(f"{method} {route} as {role}: {reply.status_code}")
    assert not wrong, "\n".join(wrong)
    for route, pattern in sockets.items():
        assert needed_role("WS", pattern[1:]) == LEAST["WS", route]


def test_a_route_that_nobody_classified_fails_closed():
    assert needed_role("GET", "new/<int:id>") == "viewer"
    assert needed_role("GET", "settings/new") == "admin"
    assert {needed_role(method, "new") for method in ("POST", "DELETE", "WS")} == {"admin"}


def test_a_page_says_which_role_it_needs(client, viewer):
    client.force_login(viewer)
    refusal = client.get("/launch")
    assert refusal.status_code == 403
    assert "Only an operator or an admin can do this, and your role is viewer." in refusal.text
