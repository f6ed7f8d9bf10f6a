"""The Launch page, where an admin may paste a new repository with its token and an issue."""

from contextlib import suppress

from django.db import transaction

from hooks_registry.errors import HookboardError
from hooks_registry.models import Actor
from hooks_registry.registry.typed_entries import trimmed
from sessions.models import Run
from sessions.runs.launching import Launch, launch_run, spec_to_launch
from sessions.runs.repository_specs import save_repository, takes_any_repository, workspace_to_save
from sessions.specs.git_address import GitAddress
from sessions.specs.workspace import Workspace
from sessions.workspaces.forges.api_client import ForgeError
from sessions.workspaces.forges.connection import find_forge
from sessions.workspaces.forges.repository import forge_named_by, split_issue_url
from sessions.workspaces.issue_launch import (
    at_the_issue_field,
    choice_for_issue,
    issue_prompt,
    link_issue,
    with_issue,
)


def save_and_launch(*, launch: Launch, token: str, author: Actor) -> tuple[Run, list[str]]:
    """Also gives what was saved on the way, such as "the spec shop". A refusal saves nothing."""
    token, forge = trimmed(token), None
    launch, workspace = _pasted(launch, author)
    if workspace and (token or launch.issue):
        # If the host is down, the clone will say so.
        with suppress(ForgeError):
            forge = _forge(workspace, token)
    with transaction.atomic():
        launch, saved = save_repository(launch=launch, token=token, forge=forge, author=author)
        return launch_run(launch=link_issue(launch=launch, author=author), author=author), saved


def offer_issue(*, launch: Launch, token: str, author: Actor) -> Launch:
    """The launch with its issue's repository and prompt. It blocks, and saves nothing."""
    token = trimmed(token)
    meant = launch.url or spec_to_launch(launch.spec, author).definition.workspace.url
    launch, workspace = _pasted(launch.model_copy(update={"url": ""}), author)
    if workspace is None:
        return with_issue(launch=launch, author=author)
    with at_the_issue_field():
        # This is asked at a paste, before the person has confirmed where the token belongs.
        if token and meant and _host(meant) != _host(workspace.url or ""):
            raise HookboardError(
                f"This issue is not on {_host(meant)}, so the token was not sent. If the token "
                "is for the issue, paste its address as the Repository."
            )
        try:
            known = workspace.model_copy(update={"forge": _forge(workspace, token)})
            return launch.model_copy(update={"prompt": issue_prompt(known, launch.issue, token)})
        except ForgeError as error:
            if error.status and not (token or workspace.secrets_used):
                raise HookboardError(
                    "The issue was not found. If the repository is private, paste a token."
                ) from None
            raise


def _host(url: str) -> str:
    address = GitAddress.of(url)
    return f"{address.host.lower()}{address.port}"


def _pasted(launch: Launch, author: Actor) -> tuple[Launch, Workspace | None]:
    """If the person may paste any repository: the launch on it, and the workspace that it gets."""
    spec = spec_to_launch(launch.spec, author).definition
    if not takes_any_repository(spec, author):
        return launch, None
    if launch.issue and not launch.url:
        with at_the_issue_field():
            url = choice_for_issue(spec.workspace, split_issue_url(launch.issue)[0])
        launch = launch.model_copy(update={"url": url})
    return launch, workspace_to_save(picked=spec, typed=launch.url)


def _forge(workspace: Workspace, token: str) -> str | None:
    """The workspace's `forge`, which is asked of the host if its name does not tell."""
    url = workspace.url or ""
    if workspace.forge or not url.startswith("http") or forge_named_by(url):
        return workspace.forge
    return find_forge(url, workspace.api_credential, token)
