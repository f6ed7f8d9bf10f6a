"""The Launch page's form: its controls, and which of them a spec offers."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dashboard.specs.chain_picker import ChainPicker, active_hooks
from dashboard.ui.forms.control import Bound
from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.fields import Choice, Password
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from sessions.configuration.baseline import current_baseline
from sessions.runs.launching import Launch
from sessions.runs.queries import first_attempt
from sessions.runs.repository_specs import takes_any_repository
from sessions.specs.definition import SpecDefinition
from sessions.specs.launch_choices import listed_urls
from sessions.specs.url_patterns import short_name
from sessions.specs.workspace import Workspace

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from sessions.models import Run


def entries_of(run: "Run") -> dict[str, list[str]]:
    first = first_attempt(run=run)
    added = [hook for hook in first.own_hooks if hook.origin == "launch"]
    return {
        "url": [(run.chose_url and first.spec.workspace.url) or ""],
        "model": [(run.chose_model and first.spec.model) or ""],
        "ref": [first.spec.workspace.ref or ""],
        "issue": [run.issue_url],
        "prompt": [run.prompt],
        "hooks": [hook.definition.name for hook in added],
        "hooks.observe": [hook.definition.name for hook in added if hook.observe],
    }


def launch_controls(spec: SpecDefinition | None, person: "Actor", model: str) -> GroupControl:
    """`model` is the one chosen so far, which stays on offer so that a refusal can name it."""
    chain = ChainPicker(
        label="Chain",
        help="Each call passes these from the top. Hooks added here only tighten: their allows "
        "are ignored and their rewrites deny.",
        hooks=active_hooks(),
        baseline=current_baseline(),
        locked=spec.hooks if spec else (),
        heading="Added for this run",
        offer="Tick a hook to add it for this run",
    )
    workspace = spec.workspace if spec else Workspace()
    own = spec and spec.model
    others = [
        name for name in (*(spec.other_models if spec else ()), model) if name and name != own
    ]
    options = [("", own or "The CLI's default"), *((name, name) for name in dict.fromkeys(others))]
    token = Password(
        label="Token",
        placeholder=f"{workspace.credential} is used for {short_name(workspace.url)}"
        if workspace.url and workspace.credential
        else "",
        help="To clone a private repository, or to push. It is saved as a secret for this "
        "repository alone, and the agent never gets it.",
    )
    derived = controls_for(Launch)
    typed = {key: control for key, control in derived.controls.items() if key != "attachments"}
    return (
        replace(derived, controls=typed)
        .replacing(hooks=chain, token=token, model=Choice(label="Model", options=options))
        .adjusting(
            "url",
            placeholder=workspace.url or "e.g. https://github.com/team/project",
            help=_url_help(workspace, is_open=bool(spec and takes_any_repository(spec, person))),
        )
        .adjusting(
            "ref", label="Branch, tag or commit", placeholder=workspace.ref or "The default branch"
        )
        .adjusting("issue", placeholder="Optional: an issue's URL, to fill in the prompt", help="")
        .adjusting("prompt", placeholder="What should the agent do?")
    )


def _url_help(workspace: Workspace, *, is_open: bool) -> str:
    if not is_open:
        return f"This spec permits {listed_urls(workspace)}." if workspace.url else ""
    if workspace.url:
        return "Paste another, and a copy of this spec is saved for it."
    return "Paste its URL, and a copy of this spec is saved for it. Or start in an empty folder."


def offered_choices(form: Form, spec: SpecDefinition | None, person: "Actor") -> list[Bound]:
    """The fields that the spec leaves open, and any other that holds text or a problem."""
    is_open = spec and takes_any_repository(spec, person)
    offers = {
        "url": is_open or (spec and spec.workspace.other_urls),
        "token": is_open,
        "ref": is_open or (spec and spec.workspace.url),
        "model": spec and spec.other_models,
        "issue": is_open or (spec and (spec.workspace.url or "").startswith("http")),
    }
    fields = [form.fields[name] for name in offers]
    return [field for field in fields if offers[field.name] or field.text or field.errors]
