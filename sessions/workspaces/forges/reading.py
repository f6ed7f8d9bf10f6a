"""Reading other people's writing from a forge: a review, or an issue. Both calls block."""

from dataclasses import replace

from hooks_registry.errors import Conflict
from hooks_registry.secrecy.redaction import cut, redact
from sessions.configuration.secrets import current_masker
from sessions.models import PullRequest
from sessions.specs.workspace import Workspace
from sessions.workspaces.forges.api_client import ForgeError
from sessions.workspaces.forges.connection import connect, connect_to
from sessions.workspaces.forges.interface import Issue, Remark
from sessions.workspaces.forges.repository import Repository, page_of, split_issue_url

REMARK_CHARACTERS = 10_000


def read_review(*, pull_request: PullRequest) -> list[Remark]:
    """The unresolved comments and then the failed checks, as the forge has them now, masked."""
    if pull_request.number is None:
        raise Conflict("The pull request has not been opened yet.")
    with connect_to(pull_request) as forge:
        status = forge.status(pull_request.number)
        found = list(forge.comments(status))
        try:
            found += forge.failures(status)
        except ForgeError as error:
            if error.status not in (403, 404):
                raise
            found.append(Remark("check", "Hookboard", f"The checks could not be read. {error}"))
    masker = current_masker()
    return [
        replace(
            each,
            author=redact(each.author, masker),
            path=redact(each.path, masker),
            text=cut(redact(each.text, masker), REMARK_CHARACTERS),
        )
        for each in found
    ]


def read_issue(*, workspace: Workspace, url: str, token: str = "") -> Issue:
    """An issue of the workspace's own repository, masked. `split_issue_url` says which that is."""
    repository = Repository.of(workspace)
    its_repository, number = split_issue_url(url)
    if page_of(its_repository).lower() != repository.url.lower():
        raise Conflict(f"This issue is not in the workspace's repository, {repository.url}.")
    with connect(repository, workspace.api_credential, token) as forge:
        title, body = forge.issue(number)
    masker = current_masker()
    return Issue(repository.issue_page(number), redact(title, masker), redact(body, masker))
