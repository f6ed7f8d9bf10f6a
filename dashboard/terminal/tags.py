"""The panel "Use in your terminal" of a spec's page."""

from shlex import quote
from typing import TYPE_CHECKING, Any

from django import template

from dashboard.accounts.models import Role
from dashboard.accounts.people_views import link_url
from hooks_registry.errors import HookboardError
from sessions.agent.remote import wire
from sessions.agent.remote.address import is_unencrypted
from sessions.agent.remote.consent import label
from sessions.agent.terminal.local_chain import refuse_sandboxed_hooks
from sessions.runs.authority import why_not_launch
from sessions.terminal.opening import offer_spec

if TYPE_CHECKING:
    from sessions.models import Spec

register = template.Library()


@register.inclusion_tag("terminal/panel.html", takes_context=True)
def terminal_panel(context: template.RequestContext, spec: "Spec") -> dict[str, Any]:
    """Asks what a client would ask, so that the panel and the command cannot disagree."""
    person = context["user"]
    if person.role == Role.VIEWER or why_not_launch(spec, person):
        return {}
    try:
        chain = offer_spec(name=spec.name, person=person).chain
        refuse_sandboxed_hooks(chain)
    except HookboardError as error:
        return {"refusal": error}
    url = link_url(context.request, "/").rstrip("/")
    start = f"hookboard claude --spec {quote(spec.name)} --url {quote(url)}"
    code = ",".join(label(hook) for hook in chain if hook.definition.runs_code)
    trust = f"HOOKBOARD_TRUST_HOOKS={quote(code)} " if code else ""
    return {
        "version": wire.VERSION,
        "unencrypted": is_unencrypted(url),
        "runs_code": bool(code),
        "install": f"pipx install ./hookboard-{wire.VERSION}-py3-none-any.whl",
        "login": f"hookboard login {quote(url)}",
        "start": start,
        "in_ci": f'{trust}{start} -- -p "Your prompt"',
    }
