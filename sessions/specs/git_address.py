"""Repository URLs and refs as people type them, reduced to what git cannot misread."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from hooks_registry.registry.typed_entries import unquoted

_HOST = r"(?P<host>[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:]+\])"
_USER = r"(?:\w[\w.-]*@)?"
_URL = re.compile(
    rf"(?P<scheme>https?|ssh)://{_USER}{_HOST}(?P<port>:\d{{1,5}})?/(?P<path>[^\s?#-][^\s?#]*)"
)
_SCP = re.compile(rf"{_USER}{_HOST}:(?!//)(?P<path>[^\s:-][^\s:]*)")
_CREDENTIALS = re.compile(r"https?://[^/]*@|(\w+://)?[^/@]*:[^/@]*@")
_NAME_IN_URL = re.compile(r"(https?://)((?:[\w.+-]|%40){1,100})@(?=[^/@]+/)")
_TOKEN_PREFIX = re.compile(r"gh[a-z]_|github_pat_|glpat-|AT[AC]TT|ATBB")
_NOT_IN_A_REF = re.compile(r"[\s~^:?*\[\\]|\.\.|@\{|//|^[-+/]|(^|/)\.|\.lock(/|$)|[/.]$|^@$")


class GitAddress(NamedTuple):
    """A repository's URL or folder, split into parts. `of` raises ValueError for a bad one."""

    scheme: Literal["https", "http", "ssh", "file"]
    host: str
    port: str
    """The port with its colon, or empty."""
    path: str

    @classmethod
    def of(cls, url: str) -> "GitAddress":
        if not url.isprintable():
            raise ValueError("This holds an invisible character; remove it.")
        url, _ = split_user(url)
        if _CREDENTIALS.match(url):
            raise ValueError(
                "Take the user name and password out of the URL. Store the token as a secret, "
                "and name that secret as the credential."
            )
        if url.startswith(("/", "~")):
            return cls("file", "", "", url)
        if url.startswith("file:///") and unquote(url).isprintable():
            return cls("file", "", "", unquote(url.removeprefix("file://")))
        if found := _URL.fullmatch(url):
            return cls._make(found.groupdict("").values())
        if found := _SCP.fullmatch(url):
            return cls("ssh", found["host"], "", found["path"])
        raise ValueError(
            "Give a URL such as https://host/team/project.git or git@host:team/project.git, "
            "or a folder's full path."
        )

    @property
    def site(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}"


def split_user(url: str) -> tuple[str, str | None]:
    """`https://name@host/…` without its name, and the name. What may be a token stays in."""
    found = _NAME_IN_URL.match(url)
    if not found or _may_be_a_token(name := unquote(found[2])):
        return url, None
    return found[1] + url[found.end() :], name


def _may_be_a_token(name: str) -> bool:
    """Whether a URL's user name looks like a token, which some forges accept there."""
    random = len(name) >= 20 and len(re.findall("[A-Z0-9]", name)) > 4
    return random or bool(_TOKEN_PREFIX.match(name))


def clean_url(typed: str) -> str:
    url = unquoted(typed.strip().removeprefix("git clone "))
    url = re.sub(r"^\w+://", lambda scheme: scheme[0].lower(), url)
    GitAddress.of(url)
    return url


def clean_ref(typed: str) -> str:
    ref = typed.strip()
    if len(ref) > 200 or not ref.isprintable() or _NOT_IN_A_REF.search(ref):
        raise ValueError(
            "Git does not take this name. Use up to 200 characters, without spaces, two dots "
            "or any of ~ ^ : ? * [ \\, and start and end with a letter or digit."
        )
    return ref
