"""The "Push branch" form on the Changes tab."""

from typing import Any

from django.http import HttpRequest

from sessions.models import PushState, Run
from sessions.workspaces.pushes import services


def _typed(request: HttpRequest) -> dict[str, str]:
    fields = services.PushRequest.model_fields
    return {name: request.POST.get(name, "").replace("\r\n", "\n") for name in fields}


def typed_request(request: HttpRequest) -> services.PushRequest:
    return services.PushRequest.parse(_typed(request))


def push_context(request: HttpRequest, run: Run) -> dict[str, Any]:
    made = list(services.list_pushes(run=run))
    typed = services.suggest_push(run=run)._asdict()
    if request.method == "POST":
        typed = _typed(request)
    elif made:
        # A failed push is tried again as it was typed; a later one keeps only its author.
        kept = ["author_name", "author_email"]
        kept += ["branch", "message"] if made[0].state == PushState.FAILED else []
        typed |= {name: getattr(made[0], name) for name in kept}
    return {
        "pushes": made,
        "pushed": any(push.state == PushState.SUCCEEDED for push in made),
        "why_not_pushable": services.why_not_pushable(run=run),
        "typed": typed,
        "default_email": services.DEFAULT_EMAIL,
    }
