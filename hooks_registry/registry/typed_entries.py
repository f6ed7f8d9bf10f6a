"""What people mean by the entries that they type, or paste from a document, a shell or JSON."""

import json
import re
import unicodedata
from contextlib import suppress

_NO_WIDTH = "\ufeff\u200b\u200e\u200f\u2060"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_ODD_SPACES = "".join(space for space in _SPACES if not space.isascii())
_PLAIN = str.maketrans(_ODD_SPACES, " " * len(_ODD_SPACES), _NO_WIDTH)
_ODD_BESIDE_A_WORD = re.compile(rf"\w[{_ODD_SPACES}{_NO_WIDTH}]|[{_ODD_SPACES}{_NO_WIDTH}]\w")
_OPENING, _CLOSING = "“„‘«", "”“’»"

_LIST_MARK = r"[-–—•◦▪·]|\d{1,3}[.)]"
_AROUND_AN_ENTRY = re.compile(rf"^(?:{_LIST_MARK}|\*)\s+|\s+#(?!\d).*")
# Earlier versions stored the `1.` of a numbered list as the host `1`.
_BETWEEN_WORDS = re.compile(rf"{_LIST_MARK}|\d{{1,3}}|and|or|[&\[\]]")
_AROUND_A_WORD = re.compile(r"""^•|^\[(?=["'])|(?<=["'])\]$""")
_COMMA = re.compile(r",(?![^{\[]*[}\]])")
# Not the backslash that escapes a bracket, a space or the dot after a wildcard.
_WINDOWS_SLASH = re.compile(r"(?:(?<=[\w.~\]])|(?<=\*\*))\\+(?![\[\](){} ])|(?<=\*)\\+(?=\w)")
_BETWEEN_RULES = f",;\"'`{_OPENING}{_CLOSING}{_SPACES}{_NO_WIDTH}"
_RULE_IN_A_LINE = re.compile(rf"[{_BETWEEN_RULES}]*(?:(?:and|or)\s)?([\w*.-]+)\s*(\()?")


def trimmed(typed: str) -> str:
    """The text without the spaces and zero-width marks that pasting puts around it."""
    return typed.strip(_SPACES + _NO_WIDTH)


def unquoted(typed: str) -> str:
    """The text without the quotes around it, whether straight, curly or backticks."""
    text = trimmed(typed).strip("\"'")
    curly = len(text) > 1 and text[0] in _OPENING + "`" and text[-1] in _CLOSING + "`"
    return text[1:-1] if curly else text


def plain_text(typed: str) -> str:
    """The text with a word processor's spaces and quotes replaced by plain ones.

    Such a character that stands alone is kept, since a rule may be there to find it.
    """
    text = typed.translate(_PLAIN) if _ODD_BESIDE_A_WORD.search(typed) else typed
    text = re.sub(r"“([^“”]*\w[^“”]*)”", r'"\1"', text)
    return re.sub(r"‘([^‘’]*\w[^‘’]*)’", r"'\1'", text)


def listed_words(words: list[str]) -> list[str]:
    """The words of a pasted list, without its bullets, numbers, brackets and conjunctions."""
    kept = (_AROUND_A_WORD.sub("", word) for word in words if not _BETWEEN_WORDS.fullmatch(word))
    return list(dict.fromkeys(kept)) or words


def tidy_path(typed: str) -> str:
    """The one path or glob that an entry most likely means."""
    path = _WINDOWS_SLASH.sub("/", unquoted(typed) or typed)
    return unicodedata.normalize("NFC", re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", path))


def path_spellings(typed: str) -> list[str]:
    """Every path that one entry may mean. A name on disk may really have such characters."""
    tidy = (tidy_path(typed), tidy_path(plain_text(typed)))
    decomposed = (unicodedata.normalize("NFD", path) for path in tidy)
    return list(dict.fromkeys(filter(None, [typed, unquoted(typed), *tidy, *decomposed])))


def path_meanings(entry: str) -> list[str]:
    """Every path that an entry may mean, also as a pasted line with a bullet, comment or commas."""
    parts = [] if entry[:1] == "#" else re.split(r",\s", _AROUND_AN_ENTRY.sub("", entry))
    for pieces in (re.split(rf"{_COMMA.pattern}|[|;]|\s(?:and|or)\s", part) for part in parts[:]):
        # Not `*.py,cover`, which is one name.
        parts += pieces if all("." in piece or "/" in piece for piece in pieces) else []
    meant = [entry, *filter(None, (unquoted(part.removesuffix(",")) for part in parts))]
    return list(dict.fromkeys(path for part in meant for path in path_spellings(part)))


def pasted_rules(line: str, key: str) -> list[str]:
    """The permission rules in a line, which may come from the list `key` in settings.json."""
    opening = rf'^(?:{_LIST_MARK})\s+|^(?:[{{\[\s]|"?(?:permissions|{key})"?\s*:)+'
    text = re.sub(opening, "", trimmed(line)).rstrip(",]} \t")
    with suppress(ValueError, RecursionError):
        if all(isinstance(one, str) for one in json.loads(f"[{text}]")):
            return [rule for one in json.loads(f"[{text}]") for rule in _side_by_side(one)]
    return _side_by_side(text)


def _side_by_side(text: str) -> list[str]:
    rules, at = [], 0
    while found := _RULE_IN_A_LINE.match(text, at):
        at, depth = found.end(), int(bool(found[2]))
        while depth and at < len(text):
            depth += {"(": 1, ")": -1}.get(text[at], 0)
            at += 2 if text[at] == "\\" and text[at + 1 : at + 2] in ("(", ")") else 1
        rules.append(text[found.start(1) : at].strip())
    return [text] if text[at:].strip(_BETWEEN_RULES) else rules


def path_flaw(entry: str) -> str | None:
    """Why an entry that names files could never cover one, with the fix."""
    if re.match(r"[A-Za-z]:[\\/]|\\\\\w|%\w+%", path := unquoted(entry)):
        return f"{path} is a Windows path. Write it from the workspace, as in config/prod.yml."
    if path.startswith("!"):
        return f"{path} is negated, which is not supported here. Name only the files to cover."
    return None


def dash_flaw(command: str) -> str | None:
    """An error message if an option starts with a long dash, which may stand for - or --."""
    if found := re.search(r"(?<!\S)[–—−][A-Za-z][\w-]*", command):
        return f"{found[0]} starts with a long dash, which no option does. Type - or -- instead."
    return None
