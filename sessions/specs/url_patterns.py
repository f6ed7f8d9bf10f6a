"""Holding a repository's URL against a spec's patterns, and reading one from a browser's address.

A URL that a server could read in two ways matches nothing. One that matches is spelt anew from
the pattern, so that what git gets is what was compared.
"""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from hooks_registry.registry.typed_entries import unquoted
from sessions.specs.git_address import GitAddress, clean_url

# Only a space or a byte beyond ASCII may be escaped: servers differ on %2e, %2f and %25.
_SEGMENT = re.compile(r"(?:[\w.~+*-]|%20|%[89A-Fa-f][0-9A-Fa-f])+", re.ASCII)
_PORTS = {"https": 443, "http": 80, "ssh": 22, "file": 0}
_IGNORE_CASE = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_PAGES = (
    "tree|blob|src|pulls?|pull-requests|issues|commits?|branches|tags|releases|actions|wiki|"
    "settings|compare|projects|activity"
)
_GITHUB_PAGE = re.compile(r"(https://github\.com/[^/]+/[^/]+)/(.*)", re.IGNORECASE)
_GITLAB_PAGE = re.compile(r"(https?://.+?)/-/(.*)")
_PAGE = re.compile(rf"(https?://(?![^/]*gitlab)[^/]+/[^/]+/[^/]+)/((?:{_PAGES})(?:/.*)?)")
_AT_A_REF = re.compile(r"(?:tree|blob|commits?|src)/(?:(?:branch|tag|commit)/)?(.+)")


class Repository(NamedTuple):
    """What the spellings of one repository's URL have in common."""

    site: tuple[str, str, int, str]
    """The scheme, host, port and, for SSH, the account."""
    segments: tuple[str, ...]


def repository_of(url: str) -> Repository | None:
    """None for a URL that is malformed, or that servers could read in different ways."""
    try:
        address = GitAddress.of(url)
    except ValueError:
        return None
    host, segments = address.host.lower(), _segments(address)
    segments[-1] = segments[-1].removesuffix(".git")
    is_plain = address.scheme == "file" or all(map(_SEGMENT.fullmatch, segments))
    if not (is_plain and host.isascii() and all(unquote(each).strip(". ") for each in segments)):
        return None
    account = re.match(r"(?:ssh://)?([\w.-]+)@", url) if address.scheme == "ssh" else None
    port = int(address.port[1:] or _PORTS[address.scheme])
    names = map(str.lower, segments) if host in _IGNORE_CASE else segments
    return Repository((address.scheme, host, port, account[1] if account else ""), tuple(names))


def _segments(address: GitAddress) -> list[str]:
    return address.path.removeprefix("/").rstrip("/").split("/")


def same_repository(one: str, other: str) -> bool:
    found = repository_of(one)
    return one == other or (found is not None and found == repository_of(other))


def clean_pattern(typed: str) -> str:
    if re.match(r"\s*(\w+://)?[^/:~]*\*|\s*\w+://[^/]*\*", typed):
        raise ValueError("Name the host in full. A * may stand only in the path.")
    pattern = clean_url(typed)
    if "**" in pattern:
        raise ValueError("A * stands for one folder's name. For two levels, write */*.")
    if repository_of(pattern) is None:
        raise ValueError("Give a plain path, such as https://github.com/team/*.")
    if max(each.count("*") for each in pattern.split("/")) > 2:
        raise ValueError("Use at most two * in one name.")
    return pattern


def matched_url(pattern: str, url: str) -> str | None:
    """`url` as the pattern would spell it, or None if the pattern does not match it."""
    wanted, found = repository_of(pattern), repository_of(url)
    if not (wanted and found) or "*" in url or wanted.site != found.site:
        return None
    globs = [re.sub(r"[\[?]", r"[\g<0>]", each) for each in wanted.segments]
    if len(globs) != len(found.segments) or not all(map(fnmatchcase, found.segments, globs)):
        return None
    address = GitAddress.of(pattern)
    own, typed = _segments(address), _segments(GitAddress.of(url))
    names = [name if "*" in glob else glob for glob, name in zip(own, typed, strict=True)]
    if own[-1].endswith(".git"):
        names[-1] = names[-1].removesuffix(".git") + ".git"
    if address.scheme == "file":
        return "/" * address.path.startswith("/") + "/".join(names)
    return pattern.rstrip("/").removesuffix("/".join(own)) + "/".join(names)


class Pasted(NamedTuple):
    """A repository's URL as a person pasted it, perhaps from a browser's address bar."""

    whole: str
    repository: str
    """`whole` without the part that names one of a forge's pages."""
    place: str
    """The branch, tag or commit that the page shows, perhaps with a path after it."""

    @classmethod
    def of(cls, typed: str) -> "Pasted":
        """Raises ValueError, with a message that does not repeat what was typed."""
        url = unquoted(typed.strip().removeprefix("git clone "))
        if re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?/", url):
            url = f"https://{url}"
        if re.match(r"(?i)https?://", url):
            url = re.split(r"[?#]", url)[0]
        url = clean_url(url).rstrip("/")
        page = _GITHUB_PAGE.fullmatch(url) or _GITLAB_PAGE.fullmatch(url) or _PAGE.fullmatch(url)
        if not page or url.endswith(".git") or repository_of(url) is None:
            return cls(url, url, "")
        shown = _AT_A_REF.fullmatch(page[2])
        return cls(url, page[1], unquote(shown[1]) if shown else "")


def short_name(url: str) -> str:
    """Such as team/shop."""
    path = re.sub(r"^(\w+://[^/]*|[^/:]*:)", "", url).strip("/").removesuffix(".git")
    return "/".join(path.split("/")[-2:])
