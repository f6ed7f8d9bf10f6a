"""Credentials that can be told by their shape. A group, where there is one, is the secret part."""

import re
from collections.abc import Collection, Iterator

import re2

_KEY_LINE = r"[A-Za-z0-9+/=]"
FORMATS = {
    "anthropic-key": r"\bsk-ant-[A-Za-z0-9_-]{20,}",
    "openai-key": r"\bsk-(?:(?:proj|svcacct|admin)-[A-Za-z0-9_-]{32,}|[A-Za-z0-9]{40,})",
    "aws-access-key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "aws-secret-key": r"(?i:secret_?access_?key)[\\\"' \t]*[:=][\\\"' \t]*([A-Za-z0-9/+]{40})",
    "azure-storage-key": r"AccountKey=([A-Za-z0-9+/]{86}==)",
    "google-key": r"\bAIza[A-Za-z0-9_-]{35}",
    "google-oauth-secret": r"\bGOCSPX-[A-Za-z0-9_-]{24,}",
    "github-token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{40,})",
    "gitlab-token": r"\bgl(?:pat|dt|rt|ptt)-[A-Za-z0-9_.-]{20,}",
    "slack-token": r"\b(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{15,}",
    "slack-webhook": r"hooks\.slack\.com/services/(T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,})",
    "stripe-key": r"\b(?:[sr]k_live|whsec)_[A-Za-z0-9]{20,}",
    "sendgrid-key": r"\bSG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}",
    "shopify-token": r"\bshp(?:at|ca|pa|ss)_[0-9a-f]{32}",
    "npm-token": r"\bnpm_[A-Za-z0-9]{36}",
    "pypi-token": r"\bpypi-Ag[A-Za-z0-9_-]{50,}",
    "docker-token": r"\bdckr_pat_[A-Za-z0-9_-]{27,}",
    "hugging-face-token": r"\bhf_[A-Za-z0-9]{34}\b",
    "digitalocean-token": r"\bdo[opr]_v1_[0-9a-f]{64}",
    "vault-token": r"\bhv[sb]\.[A-Za-z0-9_-]{24,}",
    "age-key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "jwt": r"\beyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{20,}",
    # A header alone is only a mention. The body runs over numbered, escaped or prefixed lines.
    "private-key": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,150}?"
        rf"({_KEY_LINE}{{20,}}(?:(?:\r?\n|\\n)[^\n]{{0,80}}?{_KEY_LINE}{{20,}})*"
        rf"(?:(?:\r?\n|\\n)[ \t0-9]*{_KEY_LINE}{{1,19}}(?:\r?\n|\\n))?)"
    ),
    # A shorter one is mostly a test's.
    "url-password": r"\b[a-z][a-z0-9+]*://[^\s/:@]*:([\w%.~+=!*^-][\w%.~+=!*^$-]{11,})@",
}

_ANY = re2.compile("|".join(FORMATS.values()))
_EACH = {name: re2.compile(pattern) for name, pattern in FORMATS.items()}
# Passwords in examples are words, as in `postgres://app:your-password@db`, or variables.
_NO_PASSWORD = re.compile(r"^\D*$|\$[A-Z_]{2}")
SURROGATES = re.compile("[\ud800-\udfff]")


def find_credentials(text: str, harmless: Collection[str] = ()) -> Iterator[tuple[int, int, str]]:
    """The start, end and format name of each credential in `text`."""
    text = text if text.isascii() else SURROGATES.sub("?", text)
    if len(text) < 20 or not _ANY.search(text):
        return
    for name, pattern in _EACH.items():
        for match in pattern.finditer(text):
            start, end = match.span(pattern.groups)
            found = text[start:end]
            wordy = name == "url-password" and _NO_PASSWORD.search(found)
            if not wordy and found not in harmless:
                yield start, end, name
