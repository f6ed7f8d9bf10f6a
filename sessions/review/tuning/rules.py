"""A first draft of a rule for calls like a given one."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from hooks_registry.analysis.hosts import url_host
from hooks_registry.errors import Invalid
from hooks_registry.facts.scope import within
from hooks_registry.facts.tools import PATH_FIELDS
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.registry.examples import Trial
from sessions.configuration.bench import WORKSPACE, Bench
from sessions.review.denials.shapes import has_subcommands, shape_of

_TELLING = ("command", "url", "file_path", "notebook_path", "subagent_type", "skill", "path")


def rule_like(trial: Trial, action: Literal["allow", "deny"]) -> dict[str, Any]:
    """The widest guess that does decide this very call, or else the narrowest."""
    shape = shape_of(trial.tool_name, trial.tool_input, cwd=WORKSPACE, workspace=WORKSPACE)
    words = re.findall(r"[a-z0-9]+", f"{action} {trial.tool_name} {shape}".lower())
    for guess in _guesses(trial, shape):
        match = [{"field": field, "op": op, "value": value} for field, op, value in guess]
        config = {"tools": [trial.tool_name], "match": match, "action": action}
        rule = {"name": "-".join(words)[:64], "kind": "rule", "config": config}
        with suppress(Invalid):
            decision = Bench().judge(trial, [ChainedHook(definition=HookDefinition.parse(rule))])
            if decision.hook and decision.verdict == action:
                break
    return rule


def _guesses(trial: Trial, shape: str) -> Iterator[list[tuple[str, str, str]]]:
    given = {key: value for key, value in trial.tool_input.items() if isinstance(value, str)}
    field = next((key for key in _TELLING if key in given), None)
    if trial.tool_name == "Bash" and ", " not in shape and not has_subcommands(shape):
        program, _, rest = shape.partition(" ")
        arguments = [("arguments", "regex", f"^{rest}( |$)")] if rest else []
        yield [("program", "equals", program), *arguments]
    elif field == "url" and (host := url_host(given[field])):
        yield [(field, "regex", f"^https?://{re.escape(host)}([/?#]|$)")]
    elif field in ("file_path", "notebook_path") and not shape.endswith("*"):
        # With no file type, the glob would cover the folders there and all that is in them.
        yield [(field, "glob", shape if "/" in shape else f"./{shape}")]
    yield [_only(field, given[field], trial.cwd or WORKSPACE)] if field else []


def _only(field: str, value: str, cwd: str) -> tuple[str, str, str]:
    """A condition for this value alone. A run's workspace is not where the bench's is."""
    if field in PATH_FIELDS and not value.startswith("~"):
        path = posixpath.normpath(posixpath.join(WORKSPACE, cwd, value))
        inside = within(path, WORKSPACE)
        return field, "equals", posixpath.relpath(path, WORKSPACE) if inside else path
    if field == "command" and WORKSPACE in value:
        return field, "regex", "^" + r"/[\w./-]+".join(map(re.escape, value.split(WORKSPACE))) + "$"
    return field, "equals", value
