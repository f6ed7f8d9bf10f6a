"""Guards that name the project by its full path, though a run works on a copy of it."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from hooks_registry.matching.permission_rules import parse_rule
from sessions.configuration.claude_code.draft import ImportDraft


def rules_for_the_copy(draft: ImportDraft, text: str, where: str) -> list[str]:
    """What a deny or ask rule needs beside it to cover the same files in the workspace."""
    rule = parse_rule(text)
    if rule.subject == "path" and rule.specifier.startswith(("//", "~", "../")):
        paths = paths_in_the_copy(draft, re.sub("^//", "/", rule.specifier), where)
        return [f"{rule.tool}({path.removeprefix('.')})" for path in paths]
    if rule.subject != "command":
        return []
    home = f"{Path.home()}/"
    folders = [f"{folder}/" for folder in _spellings(draft)]
    folders += [f"~/{folder.removeprefix(home)}" for folder in folders if folder.startswith(home)]
    return [
        text.replace(folder, start) for folder in folders if folder in text for start in ("", "*/")
    ]


def paths_in_the_copy(draft: ImportDraft, pattern: str, where: str) -> list[str]:
    """The parts of the project that a path or glob from outside it covers, each as ./part."""
    if not pattern.startswith(("/", "~", "../")):
        return []
    # These name a home's own dotfiles or the system's, and no project lies there.
    if draft.folder is None and not re.match(r"~/\.|/(etc|proc|sys|dev|\*\*)/", pattern):
        draft.warnings.append(
            f"{where} has a full path, and the upload does not say where the project was. If "
            f"{pattern} is in the project, import its folder, or write the path from its root."
        )
    found = (
        "/".join([".", *rest]) if rest else "./**"
        for folder in _spellings(draft)
        for whole in [os.path.normpath(os.path.join(folder, os.path.expanduser(pattern)))]
        for rest in _below(whole.strip("/").split("/"), folder.strip("/").split("/"))
    )
    return list(dict.fromkeys(found))


def _spellings(draft: ImportDraft) -> list[str]:
    folders = [draft.folder.absolute(), draft.folder.resolve()] if draft.folder else []
    return list(dict.fromkeys(map(str, folders)))


def _below(pattern: list[str], folder: list[str]) -> list[list[str]]:
    """What is left of the pattern, for each way in which its first names match the folder's."""
    places = {0}
    for name in folder:
        reached = set()
        while places:
            at = places.pop()
            while pattern[at : at + 1] == ["**"]:
                reached.add(at)
                at += 1
            if at == len(pattern):
                return [[]]
            if pattern[at] == name or fnmatchcase(name, pattern[at]):
                reached.add(at + 1)
        places = reached
    return [pattern[at:] for at in sorted(places)]
