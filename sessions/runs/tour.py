"""The first-run tour: a scripted run that needs no key and no sandbox."""

import secrets
from typing import Any

from django.db import transaction

from hooks_registry.models import Actor, Hook
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.configuration.secrets import put_secret
from sessions.configuration.specs import create_spec
from sessions.models import Run, Secret, Spec
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition

TOUR_SECRET = "TOUR_TOKEN"
_ONE_NOTE = """\
def one_note(input_data, tool_use_id, context):
    for path in context["paths"]["writes"]:
        # The state lasts for the run, and keeps only what allowed calls put in it.
        first = context["state"].setdefault("note", path)
        if path != first:
            name = first.removeprefix(context["workspace"] + "/")
            return {
                "hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "deny",
                    "permissionDecisionReason": f"One note is enough. Use {name}.",
                }
            }
    return {}
"""
_HOOKS: list[dict[str, Any]] = [
    {"name": "tour-sites", "kind": "domain_allowlist", "config": {"domains": ["docs.example.com"]}},
    {"name": "tour-audit", "kind": "audit_log"},
    {
        "name": "tour-one-note",
        "kind": "function",
        "config": {"matcher": "Write", "code": _ONE_NOTE},
    },
]
_SPEC = {
    "description": "The tour. The model is scripted; the CLI, hooks and tools are real.",
    "prompt": "Show me what Hookboard allows and denies.",
    "script": "tour",
    "tools": ["Read", "Write", "Edit", "Glob", "Grep", "WebFetch"],
    "files": {"writable": ["notes"]},
    "subagents": {
        "reviewer": {
            "description": "Reads the notes and reports on them",
            "prompt": "Review the files that you are pointed to.",
            "tools": ["Read", "Glob", "Grep"],
        }
    },
    "hooks": [hook["name"] for hook in _HOOKS],
}


def launch_tour(*, author: Actor) -> Run:
    with transaction.atomic():
        if not Secret.objects.filter(name=TOUR_SECRET).exists():
            put_secret(name=TOUR_SECRET, value=secrets.token_hex(16), author=author)
        for hook in _HOOKS:
            if not Hook.objects.active().filter(name=hook["name"]).exists():
                create_hook(definition=HookDefinition.parse(hook), author=author)
        spec = Spec.objects.active().filter(body__script="tour").first() or _create_spec(author)
    # The script speaks of every hook, and a spec that was made earlier may lack one.
    listed = {use.name for use in spec.definition.hooks}
    added = [hook["name"] for hook in _HOOKS if hook["name"] not in listed]
    launch = Launch.parse({"spec": spec.name, "prompt": _SPEC["prompt"], "hooks": added})
    return launch_run(launch=launch, author=author)


def _create_spec(author: Actor) -> Spec:
    taken = Spec.objects.active().filter(name="tour").exists()
    name = f"tour-{secrets.token_hex(2)}" if taken else "tour"
    return create_spec(definition=SpecDefinition.parse({"name": name, **_SPEC}), author=author)
