"""Which forge a repository is on, and where its pages and API are."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from hooks_registry.errors import Conflict, HookboardError
from sessions.specs.git_address import GitAddress
from sessions.specs.workspace import Workspace

_BY_HOST = {
    "github": {"github", "ghe"},
    "gitlab": {"gitlab"},
    "gitea": {"gitea", "forgejo", "codeberg"},
}
_PULL_PAGES = {"github": "pull", "gitlab": "-/merge_requests", "gitea": "pulls"}
_ISSUE = re.compile(
    r"(https?://[^/\s]+/\S+?)(?:/-)?/(?:issues|work_items)/(\d{1,9})/?(?:[?#]\S*)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Repository:
    forge: str
    url: str
    """The address of its page."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Repository":
        """Raises `Conflict` if the workspace has no forge whose API could be used."""
        address = GitAddress.of(workspace.url) if workspace.url else None
        if not address or address.scheme not in ("http", "https"):
            raise Conflict("Pull requests and issues need a workspace with an HTTPS URL.")
        if not (forge := workspace.forge or forge_named_by(workspace.url or "")):
            raise Conflict(
                f"The name {address.host} does not tell which forge it is. "
                "Set the spec's workspace.forge to github, gitlab or gitea."
            )
        url = page_of(workspace.url or "")
        if url.count("/") < 4:
            raise Conflict("The repository's URL does not name both an owner and a repository.")
        return cls(forge, url)

    @property
    def path(self) -> str:
        """Such as team/shop. Only GitLab nests groups; Gitea may be served under a prefix."""
        parts = self.url.split("/")[3:]
        return "/".join(parts if self.forge == "gitlab" else parts[-2:])

    @property
    def api_root(self) -> str:
        site = self.url.removesuffix(f"/{self.path}")
        if self.forge == "github" and re.fullmatch(r"https://(github|[\w-]+\.ghe)\.com", site):
            return site.replace("://", "://api.")
        return f"{site}/api/{ {'github': 'v3', 'gitlab': 'v4', 'gitea': 'v1'}[self.forge] }"

    @property
    def api_url(self) -> str:
        if self.forge == "gitlab":
            return f"{self.api_root}/projects/{quote(self.path, safe='')}"
        return f"{self.api_root}/repos/{self.path}"

    def pull_request_page(self, number: int) -> str:
        return f"{self.url}/{_PULL_PAGES[self.forge]}/{number}"

    def issue_page(self, number: int) -> str:
        return f"{self.url}/{'-/issues' if self.forge == 'gitlab' else 'issues'}/{number}"


def forge_named_by(url: str) -> str | None:
    names = set(re.split(r"[.-]", GitAddress.of(url).host.lower()))
    return next((forge for forge, words in _BY_HOST.items() if names & words), None)


def page_of(url: str) -> str:
    """The address of a repository's page. Forges ignore the case of its path."""
    address = GitAddress.of(url)
    usual_port = ":443" if address.scheme == "https" else ":80"
    site = address.site.lower().removesuffix(usual_port).replace("//www.github.com", "//github.com")
    return f"{site}/{address.path.strip('/').removesuffix('.git')}"


def split_issue_url(url: str) -> tuple[str, int]:
    """The address of an issue's repository, and the issue's number."""
    if found := _ISSUE.fullmatch(url.strip()):
        try:
            GitAddress.of(found[1])
        except ValueError:
            pass
        else:
            return found[1], int(found[2])
    raise HookboardError("Give an issue's address, such as https://host/team/project/issues/12.")
