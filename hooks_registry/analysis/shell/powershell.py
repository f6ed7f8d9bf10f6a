"""Shell text for what PowerShell or cmd.exe is told to run. It is close enough to guess by."""

import base64
import re

from hooks_registry.analysis.shell.reading import ShellCommand

WINDOWS_SHELLS = re.compile(r"(pwsh|powershell|cmd)(\.exe)?")

_GIVES_TEXT = re.compile(r"-c(o|om|omm|omma|omman|ommand)?|--command|//?[ck]", re.IGNORECASE)
_GIVES_BASE64 = re.compile(r"-(e|ec|en\w*)", re.IGNORECASE)
_CMDLETS = {
    "remove-item|ri|del|erase|rd|rmdir": "rm -r",
    "get-content|gc|type": "cat",
    "set-content|clear-content|out-file": "tee",
    "copy-item|copy": "cp",
    "move-item|move": "mv",
    "set-location": "cd",
    "invoke-webrequest|invoke-restmethod|iwr|irm": "curl",
    "invoke-expression|iex": "sh",
    "publish-(module|script|psresource)": "nuget push",
}
_STATEMENT = re.compile(r"""(?:[^;|&{}\n'"]|'[^']*'|"[^"]*")+""")
_SPELLINGS = {
    r"-(whatif)\b.*": "--help",  # Neither does anything.
    r"-outfile\b": "-o",
    r"-(recurse|force|(literal)?path|destination|uri|usebasicparsing|raw)\b|/[sqf](?!\S)": "",
}
_HOME = re.compile(r"\$env:(home|userprofile)\b|%userprofile%", re.IGNORECASE)


def as_shell_text(command: ShellCommand) -> str:
    text = _HOME.sub("$HOME", _given_text(command)).replace("\\", "/")
    return _STATEMENT.sub(_statement, text).replace("& {", "{").replace("{", "(").replace("}", ")")


def _given_text(command: ShellCommand) -> str:
    texts = [word.text for word in command.arguments]
    for place, text in enumerate(texts[:-1], 1):
        if _GIVES_TEXT.fullmatch(text) and texts[place] != "-":
            return " ".join(texts[place:])
        if _GIVES_BASE64.fullmatch(text):
            try:
                return base64.b64decode(texts[place]).decode("utf-16-le").replace("\0", "")
            except ValueError:
                return ""
    return command.stdin.text if command.stdin else ""


def _statement(found: re.Match[str]) -> str:
    name, _, rest = found[0].strip().partition(" ")
    for cmdlets, program in _CMDLETS.items():
        if re.fullmatch(cmdlets, name, re.IGNORECASE):
            for spelling, usual in _SPELLINGS.items():
                rest = re.sub(rf"(?i)(?<!\S)(?:{spelling})", usual, rest)
            return f" {program} {rest} "
    return found[0]
