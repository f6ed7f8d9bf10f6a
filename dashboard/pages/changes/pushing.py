"""The "Push branch" form on the Changes tab."""

from typing import Any

from django.http import HttpRequest

from sessions.models import PushState, Run
from sessions.services import pushes


def _typed(request: HttpRequest) -> dict[str, str]:
    fields = pushes.PushRequest.model_fields
    return {name: request.POST.get(name, "").replace("\r\n", "\n") for name in fields}


def typed_request(request: HttpRequest) -> pushes.PushRequest:
    return pushes.PushRequest.parse(_typed(request))


def push_context(request: HttpRequest, run: Run) -> dict[str, Any]:
    made = list(pushes.list_pushes(run=run))
    typed = pushes.suggest_push(run=run)._asdict()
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
        "why_not_pushable": pushes.why_not_pushable(run=run),
        "typed": typed,
        "default_email": pushes.DEFAULT_EMAIL,
    }
