"""The least role that each route needs. `*` stands for a parameter of the route.

A route that is not listed fails closed: a viewer may read it, and all else is an admin's.
"""

import re

from dashboard.accounts.models import Role, Scope, User
from sessions.agent.remote import wire

VIEWER, OPERATOR, ADMIN = Role.VIEWER, Role.OPERATOR, Role.ADMIN

# With no method, a line holds for all of them. GET includes HEAD, and WS is a socket.
ROUTES = {
    "WS /ws/runs/*": VIEWER,
    "WS /ws/approvals": VIEWER,
    "POST /sign-out": VIEWER,
    "POST /account/connect": VIEWER,
    "POST /account/password": VIEWER,
    "POST /account/profile": VIEWER,
    "POST /account/tokens": VIEWER,
    "POST /account/tokens/*/revoke": VIEWER,
    "POST /api/v1/tokens": VIEWER,
    "DELETE /api/v1/tokens/*": VIEWER,
    "POST /api/v1/terminal/logout": VIEWER,
    "/device": OPERATOR,
    "/launch": OPERATOR,
    "POST /launch/issue": OPERATOR,
    "POST /hooks/-/bench": OPERATOR,
    "POST /specs/-/bench": OPERATOR,
    "POST /replays": OPERATOR,
    "POST /replays/-/hook": OPERATOR,
    "POST /replays/-/spec": OPERATOR,
    "POST /replays/*/again": OPERATOR,
    "POST /replays/*/cancel": OPERATOR,
    "POST /api/v1/bench": OPERATOR,
    "POST /api/v1/replays": OPERATOR,
    "POST /api/v1/replays/*/cancel": OPERATOR,
    "POST /approvals/*/answer": OPERATOR,
    "POST /denials/groups/*/review": OPERATOR,
    "POST /runs/*/cancel": OPERATOR,
    "POST /runs/*/changes": OPERATOR,
    "POST /runs/*/comments": OPERATOR,
    "GET /runs/*/review": OPERATOR,
    "POST /runs/*/messages": OPERATOR,
    "POST /runs/*/messages/*/withdraw": OPERATOR,
    "POST /runs/*/mode": OPERATOR,
    "POST /runs/*/resolve-conflicts": OPERATOR,
    "POST /runs/*/revoke/*": OPERATOR,
    "POST /api/v1/approvals/*": OPERATOR,
    "PUT /api/v1/denial-groups/*/review": OPERATOR,
    "DELETE /api/v1/denial-groups/*/review": OPERATOR,
    "POST /api/v1/runs": OPERATOR,
    "POST /api/v1/runs/*/cancel": OPERATOR,
    "POST /api/v1/runs/*/interrupt": OPERATOR,
    "POST /api/v1/runs/*/messages": OPERATOR,
    "POST /api/v1/runs/*/messages/*/withdraw": OPERATOR,
    "PUT /api/v1/runs/*/mode": OPERATOR,
    "POST /api/v1/runs/*/pushes": OPERATOR,
    "POST /api/v1/runs/*/resolve-conflicts": OPERATOR,
    "GET /api/v1/runs/*/review": OPERATOR,
    "POST /api/v1/runs/*/review": OPERATOR,
    "DELETE /api/v1/runs/*/standing-approvals/*": OPERATOR,
    "GET /api/v1/terminal/specs/*": OPERATOR,
    "POST /api/v1/terminal/sessions": OPERATOR,
    "POST /api/v1/terminal/sessions/*/records": OPERATOR,
    "POST /api/v1/terminal/sessions/*/questions": OPERATOR,
    "GET /api/v1/terminal/sessions/*/questions/*": OPERATOR,
    "DELETE /api/v1/terminal/sessions/*/questions/*": OPERATOR,
    "POST /api/v1/terminal/sessions/*/end": OPERATOR,
}

# Only admins may open these paths and those below them, even with GET.
ADMIN_AREAS = (
    "/settings",
    "/import",
    "/hooks/-/new",
    "/hooks/*/delete",
    "/runs/*/delete",
    "/schedules/-/new",
    "/schedules/*/delete",
    "/specs/-/new",
    "/specs/*/delete",
    "/specs/*/duplicate",
    "/api/v1/budgets",
    "/api/v1/change-log",
    "/api/v1/disk",
    "/api/v1/groups",
    "/api/v1/people",
    "/api/v1/secrets",
    "/api/v1/webhooks",
    "/api/v1/workspace-roots",
)


def needed_role(method: str, route: str) -> Role:
    """`route` is the pattern that matched, such as `runs/<uuid:run_id>`, never the typed path."""
    route = "/" + re.sub(r"<[^>]+>", "*", route)
    method = "GET" if method == "HEAD" else method
    if listed := ROUTES.get(f"{method} {route}") or ROUTES.get(route):
        return listed
    closed = any(f"{route}/".startswith(f"{area}/") for area in ADMIN_AREAS)
    return VIEWER if method == "GET" and not closed else ADMIN


def why_refused(user: User, method: str, route: str, scope: str = Scope.FULL) -> str | None:
    """`scope` is that of the request's token, if it has one."""
    if scope != Scope.FULL and not f"/{route}".startswith(f"{wire.PREFIX}/"):
        return "This token can only fetch specs and record terminal sessions."
    needed = needed_role(method, route)
    if Role.values.index(user.role) >= Role.values.index(needed):
        return None
    who = "an admin" if needed == ADMIN else "an operator or an admin"
    return f"Only {who} can do this, and your role is {user.role}."
