"""Conditions that are well formed, but would not match what their author meant."""

import re
from collections.abc import Iterator, Sequence

from hooks_registry.errors import Location
from hooks_registry.facts.tools import (
    ALIASES,
    INPUT_FIELDS,
    PATH_FIELDS,
    PUSH_BRANCH,
    fields_of,
    selects,
)
from hooks_registry.matching.conditions import Condition
from hooks_registry.registry.typed_entries import dash_flaw, path_flaw, unquoted

_WRITTEN = {aliases["text"] for aliases in ALIASES.values()}
_KNOWN = {field for tool in INPUT_FIELDS for field in fields_of(tool)}
_OF_A_PUSH = {"files": "file_path", "url": "remote", "branch": "remote"}
"""What a push's fields are checked as: a path, and one word that needs no scheme."""
_SEVERAL = "A condition takes one value, and this looks like several."
_GLOB = re.compile(r"\*|\{[^{}]*,[^{}]*\}")
_REGEX = re.compile(r"^\^|\$$|\\\.\w+$")
_LIKE_A_FILE = re.compile(r"\*|\.[A-Za-z]\w*$|/$")


def condition_flaws(
    conditions: Sequence[Condition], tools: Sequence[str]
) -> Iterator[tuple[Location, str]]:
    equal: dict[str, str] = {}
    for place, one in enumerate(conditions):
        if flaw := _field_flaw(one.field, tools):
            yield (place, "field"), flaw
        elif flaw := _values_flaw(one, of_a_push=PUSH_BRANCH in tools):
            yield (place, "value"), flaw
        elif _is_single(one) and equal.setdefault(one.field, one.value) != one.value:
            both = f"{one.field} cannot be both {equal[one.field]} and {one.value}"
            yield (place, "value"), f"All conditions must hold, and {both}. Make a rule for each."


def _is_single(condition: Condition) -> bool:
    return condition.op == "equals" and condition.field != "argument" and not condition.negated


def _values_flaw(condition: Condition, *, of_a_push: bool) -> str | None:
    if not condition.values:
        return "List at least one value."
    op = "glob" if condition.op == "one_of" else condition.op
    field = _OF_A_PUSH.get(condition.field, condition.field) if of_a_push else condition.field
    flaws = (_value_flaw(field, op, value) for value in condition.values)
    return next(filter(None, flaws), None)


def _field_flaw(field: str, tools: Sequence[str]) -> str | None:
    key = field.partition(".")[0]
    covered = [tool for tool in INPUT_FIELDS if selects(tools, tool)]
    lacking = [tool for tool in covered if key not in fields_of(tool)]
    if key in _WRITTEN and (missed := [tool for tool in lacking if tool in ALIASES]):
        return (
            f"{missed[0]} has no field {field}, so the rule would never apply to it. Use the "
            "field text, which is what Write, Edit or NotebookEdit would put in a file."
        )
    if named := [tool for tool in lacking if tool in tools]:
        fix = f"Use one of its fields: {', '.join(fields_of(named[0]))}."
        if lacking != covered:
            fix = f"Give {named[0]} a rule of its own. {fix}"
        return f"{named[0]} has no field {field}, so the rule would never apply to it. {fix}"
    # An MCP tool may have any field, so only a slip in a known one can be told.
    meant = re.sub(r"[\s-]+", "_", unquoted(field).lower().removeprefix("tool_input."))
    if covered and key not in _KNOWN and (meant in _KNOWN or " " in field):
        return f"No tool has a field {field}. Write {meant if meant in _KNOWN else 'one name'}."
    return None


def _value_flaw(field: str, op: str, typed: str) -> str | None:
    value = unquoted(typed)
    if field == "file_path" and op == "equals" and value.endswith("/"):
        return f"A file never equals a folder. Choose the test Glob (op: glob) for {value}**."
    if field in PATH_FIELDS:
        return _path_flaw(op, value)
    if field == "package":
        return _package_flaw(op, value)
    if field in ("program", "url", "remote") and op != "regex":
        return _word_flaw(field, op, value)
    if field in ("command", "arguments", "argument"):
        return _command_flaw(op, value)
    return None


def _package_flaw(op: str, value: str) -> str | None:
    if op == "regex":
        if "^" in value or "$" in value:
            return None
        return f"This would also match inside other packages' names. Write ^({value})$."
    if re.search(r"[\s,|{]", value):
        return "To name several packages, choose the test One of (op: one_of), with commas between."
    if op != "glob" and "*" in value:
        return _not_a_pattern(op, "Glob", value)
    if versioned := re.match(r"(@?[\w./-]+)(@|[=<>~]=)[\d^~]", value):
        return f"A package is compared without its version. Write {versioned[1]}."
    return None


def _command_flaw(op: str, value: str) -> str | None:
    """A command may really hold * and |, so only the unlikely places for them count."""
    if op == "glob" and re.search(r"\*\|\w", value):
        return f"{_SEVERAL} Choose the test Regex, put | between them, and write .* for *."
    if op != "regex" and re.search(r"\\s[+*]|^(\^|\\b)\w", value):
        return _not_a_pattern(op, "Regex", value)
    if op in ("equals", "contains") and re.search(r"^\*\w|(:|(?<!\S)[a-z]+)\*$", value):
        return f"{_not_a_pattern(op, 'Glob', value.replace(':*', '*'))} There, [*] is a plain *."
    return dash_flaw(value)


def _not_a_pattern(op: str, test: str, value: str) -> str:
    return (
        f"{op.capitalize()} does not read this as a {test.lower()}, so it would never match. "
        f"Choose the test {test} (op: {test.lower()}) for {value}."
    )


def _path_flaw(op: str, value: str) -> str | None:
    if op == "regex":
        is_glob = re.search(r"\w/\*\.\w+$", value)
        return _not_a_pattern(op, "Glob", value) if is_glob else None
    if _REGEX.search(value) and ("\\." not in value or re.search(r"^\^|\$$|\.\*|^\\", value)):
        return _not_a_pattern(op, "Regex", value)
    if paths := _several_paths(value):
        if op == "contains" and "*" not in value:
            return f"{_SEVERAL} Choose the test Regex and write {_either(paths)}"
        # Beside a path with a slash, a name alone would be found only at the top.
        paths = [f"**/{one}" if "/" in value and "/" not in one else one for one in paths]
        return f"{_SEVERAL} Choose the test Glob and write {{{','.join(paths)}}}."
    if op != "glob" and _GLOB.search(value):
        return _not_a_pattern(op, "Glob", value)
    if op == "contains" and value.startswith(("./", "~/")):
        return f"No path contains {value[:2]}. Choose the test Glob (op: glob) for {value}."
    return path_flaw(value)


def _several_paths(value: str) -> list[str]:
    if re.search(r"\{[^{}]*,\s", value):
        return [re.sub(r",\s+", ",", value).removeprefix("{").removesuffix("}")]
    sure = re.split(r"\s*(?:[|\n]|,\s)\s*", value)
    likely = re.split(r"\s+(?:and|or)\s+|[\s;]+|,(?![^{\[]*[}\]])", value)
    paths = sure if sure[1:] else likely if all(map(_LIKE_A_FILE.search, likely)) else []
    return list(map(unquoted, filter(None, paths))) if paths[1:] else []


def _word_flaw(field: str, op: str, value: str) -> str | None:
    between = r"\s*[|\n]\s*|,\s+|\s+or\s+" + ("|," if field == "program" else "")
    if (words := re.split(between, value.strip("{}")))[1:]:
        example = f", as in ^({_either(words)})$" if field == "program" else "."
        return f"{_SEVERAL} Choose the test Regex and put | between them{example}"
    if op != "glob" and "*" in value:
        return _not_a_pattern(op, "Glob", value)
    if field == "program" and re.search(r"[\s/]", value):
        return (
            f"A program is a name alone, such as {value.split()[0].rpartition('/')[2]}. Test what "
            "follows it with another condition, on argument or arguments."
        )
    if field == "url" and op != "contains" and not re.match(r"\*|\w+\S*://|http", value):
        return f"A URL starts with its scheme. Choose the test Glob and write https://{value}*."
    return None


def _either(words: Sequence[str]) -> str:
    return "|".join(re.escape(word).replace(r"\*", ".*") for word in words)
