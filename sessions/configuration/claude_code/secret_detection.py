"""Telling a credential from a setting, by its name or its looks. In doubt, it is a credential."""

import re

from hooks_registry.secrecy.credential_formats import find_credentials

_NAMED = re.compile(
    r"(key|token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|signature)"
    r"(?![a-z])|(?<![a-z])(pass|pwd|pw|pat|auth|dsn|sig|bearer|webhook)(?![a-z])",
    re.IGNORECASE,
)
_ABOUT_ONE = re.compile(r"[_-](file|path|dir|type|mode|method|ttl)$", re.IGNORECASE)
_HARMLESS = re.compile(r"|true|false|yes|no|none|\d{1,3}", re.IGNORECASE)
_MARKED = re.compile(
    r"://[^/\s:@]*:[^/\s@$][^/\s@]*@|-----BEGIN|\b(Bearer|Basic) +[\w+/.~-]{6}"
    r"|\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|AKIA|ASIA|AIza|npm_|hf_)[\w-]{12}"
)
_LONG_RUN = re.compile(r"[A-Za-z0-9+]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ASSIGNED = re.compile(r"""(?<![\w-])([\w-]{1,64})["']?(?:=|: *)["']?([^\s"'&;$=?][^\s"'&;?]*)""")
REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def names_a_credential(name: str) -> bool:
    return bool(_NAMED.search(name)) and not _ABOUT_ONE.search(name)


def holds_a_marked_credential(text: str) -> bool:
    return bool(_MARKED.search(text)) or any(find_credentials(text))


def looks_like_a_credential(text: str) -> bool:
    runs = _LONG_RUN.findall(text)
    return holds_a_marked_credential(text) or any(not run.isalpha() for run in runs)


def holds_a_credential(text: str) -> bool:
    """Whether there is a credential, even inside the text, as in `?token=…` or `Password=…`."""
    return looks_like_a_credential(text) or any(
        names_a_credential(name) and not _HARMLESS.fullmatch(value)
        for name, value in _ASSIGNED.findall(text)
    )


def is_credential(name: str, value: str) -> bool:
    return not _HARMLESS.fullmatch(value) and (
        names_a_credential(name) or holds_a_credential(value)
    )


def mask_marked(text: str) -> str:
    """Masks credentials in a message that quotes the project's files."""
    return re.sub(
        r"(?:(?:Bearer|Basic) +)?\S+",
        lambda word: "[credential]" if holds_a_marked_credential(word[0]) else word[0],
        text,
    )
