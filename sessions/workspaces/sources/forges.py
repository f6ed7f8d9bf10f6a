"""The page on which a forge opens a pull request for a pushed branch."""

import re
from urllib.parse import quote, urlencode

from sessions.specs.git_address import Address

_PRINTED = re.compile(r"^remote:\s+(https?://[\w.:-]+/[!-~]*)\s*$", re.MULTILINE)
_OPENS_A_REQUEST = re.compile(r"/(pull|pulls|pull-requests|merge_requests|compare)\b")


def pull_request_url(url: str, *, branch: str, base: str | None, printed: str = "") -> str:
    """Empty for a forge that is neither known by its host's name nor printed a link."""
    links = (link for link in _PRINTED.findall(printed) if _OPENS_A_REQUEST.search(link))
    offered: str = next(links, "")
    address = Address.of(url)
    site = f"https://{address.host}" if address.scheme == "ssh" else address.site
    # The hosts that serve SSH on port 443 have no pages.
    site = re.sub(r"//(alt)?ssh\.", "//", site)
    project = f"{site}/{address.path.strip('/').removesuffix('.git')}"
    names = set(re.split(r"[.-]", address.host.lower()))
    # A link made here comes first, as a printed one aims at the default branch, not at `base`.
    if "github" in names:
        return f"{project}/compare/{_range(base, branch)}?expand=1"
    if names & {"gitea", "forgejo", "codeberg"}:
        return f"{project}/compare/{_range(base, branch)}"
    if "gitlab" in names:
        query = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"{project}/-/merge_requests/new?{_query(query)}"
    if site == "https://bitbucket.org":
        return f"{project}/pull-requests/new?{_query({'source': branch, 'dest': base})}"
    return offered


def _range(base: str | None, branch: str) -> str:
    return quote(f"{base}...{branch}" if base else branch)


def _query(values: dict[str, str | None]) -> str:
    return urlencode({key: value for key, value in values.items() if value})
