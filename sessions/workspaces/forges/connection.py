"""Reaching a repository's forge with a stored token."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import datetime

from django.db.models import Max, QuerySet
from django.utils import timezone

from hooks_registry.secrecy.redaction import cut, redact
from sessions.configuration.secrets import current_masker, secret_values
from sessions.models import PullRequest
from sessions.specs.git_address import GitAddress
from sessions.workspaces.forges.api_client import (
    ApiClient,
    ForgeError,
    RateLimited,
    Unavailable,
    Unreachable,
)
from sessions.workspaces.forges.gitea import Gitea
from sessions.workspaces.forges.github import GitHub
from sessions.workspaces.forges.gitlab import GitLab
from sessions.workspaces.forges.interface import Forge
from sessions.workspaces.forges.repository import Repository, page_of

_FORGES: dict[str, type[Forge]] = {"gitea": Gitea, "gitlab": GitLab, "github": GitHub}


def connect_to(pull_request: PullRequest) -> AbstractContextManager[Forge]:
    """Connects with the token that a spec of its runs gives to the repository today."""
    for run in pull_request.runs.select_related("spec").order_by("-queued_at"):
        cloned = run.latest_attempt().spec.workspace.url or ""
        workspace = run.spec.definition.workspace
        credential = workspace.api_credential
        if credential and workspace.permitted_url(cloned):
            if credential != pull_request.credential:
                PullRequest.objects.filter(pk=pull_request.pk).update(credential=credential)
            return connect(Repository(pull_request.forge, pull_request.repository), credential)
    raise ForgeError(
        f"The spec no longer gives a token to {pull_request.repository}. An admin can add that "
        "to its workspace.other_urls."
    )


def find_forge(url: str, credential: str, token: str = "") -> str:
    """Which forge's API knows the repository. A token goes only to where an API has answered."""
    failure = ForgeError(
        f"{GitAddress.of(url).host} does not answer as GitHub, GitLab or Gitea does."
    )
    for name in _FORGES:
        for sign_in in dict.fromkeys([("", ""), (credential, token)]):
            try:
                with connect(Repository(name, page_of(url)), *sign_in) as forge:
                    forge.default_branch()
                return name
            except Unreachable:
                raise
            except ForgeError as error:
                if not error.in_json:
                    break
                failure = error
    raise failure


@contextmanager
def connect(repository: Repository, credential: str, token: str = "") -> Iterator[Forge]:
    """Every failure inside the block is a `ForgeError` with a masked message.

    A `token` that is not stored yet is used instead of the secret named `credential`.
    """
    host = repository.url.split("/")[2]
    sharing = PullRequest.objects.filter(
        credential=credential, repository__startswith="/".join(repository.url.split("/")[:3]) + "/"
    )
    if until := _limited_until(sharing):
        raise RateLimited(host, until)
    credential = "the form" if token else credential
    api = ApiClient(repository.api_url, token=_token(credential, token), credential=credential)
    try:
        with closing(api):
            yield _FORGES[repository.forge](repository, api)
    except ForgeError as error:
        error.args = (cut(redact(str(error), current_masker()), 1000),)
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise Unavailable(
            f"{host} did not answer as {repository.forge} does. Check workspace.forge."
        ) from error
    finally:
        if api.limited_until:
            sharing.update(limited_until=api.limited_until)


def _limited_until(sharing: QuerySet[PullRequest]) -> datetime | None:
    limited = sharing.filter(limited_until__gt=timezone.now())
    until: datetime | None = limited.aggregate(until=Max("limited_until"))["until"]
    return until


def _token(credential: str, typed: str) -> str:
    token = typed or (secret_values().get(credential) if credential else "")
    if token is None:
        raise ForgeError(f"There is no secret named {credential}. Add it in Settings.")
    if not (token.isascii() and token.strip().isprintable()):
        raise ForgeError(f"The text in {credential} is not a one-line token.")
    return token.strip()
