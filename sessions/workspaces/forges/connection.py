"""Reaching a repository's forge with a stored token."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime

from django.db.models import Max, QuerySet
from django.utils import timezone

from hooks_registry.secrecy.redaction import cut, redact
from sessions.configuration.secrets import current_masker, secret_values
from sessions.models import PullRequest
from sessions.workspaces.forges.api_client import ApiClient, ForgeError, RateLimited, Unavailable
from sessions.workspaces.forges.gitea import Gitea
from sessions.workspaces.forges.github import GitHub
from sessions.workspaces.forges.gitlab import GitLab
from sessions.workspaces.forges.interface import Forge
from sessions.workspaces.forges.repository import Repository

_FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}


@contextmanager
def connect(repository: Repository, credential: str) -> Iterator[Forge]:
    """Every failure inside the block is a `ForgeError` with a masked message."""
    host = repository.url.split("/")[2]
    sharing = PullRequest.objects.filter(
        credential=credential, repository__startswith="/".join(repository.url.split("/")[:3]) + "/"
    )
    if until := _limited_until(sharing):
        raise RateLimited(host, until)
    api = ApiClient(repository.api_url, token=_token(credential), credential=credential)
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


def _token(credential: str) -> str:
    token = secret_values().get(credential) if credential else ""
    if token is None:
        raise ForgeError(f"There is no secret named {credential}. Add it in Settings.")
    if not (token.isascii() and token.strip().isprintable()):
        raise ForgeError(f"{credential} is not a one-line token.")
    return token.strip()
