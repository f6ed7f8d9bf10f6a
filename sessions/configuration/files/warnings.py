"""What a person should know before trusting a hook or spec that comes from a file."""

import shlex
from collections.abc import Collection, Iterator, Mapping

from hooks_registry.code.configs import EventHook
from hooks_registry.errors import Invalid
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.secrecy.masking import MASK, Masker
from hooks_registry.secrecy.redaction import texts_in
from sessions.configuration.files.tidy import Definition, tidy
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition

_STRICTNESS = ["allow", "ask", "deny"]


def hook_warnings(hook: HookDefinition) -> Iterator[str]:
    if isinstance(config := hook.typed_config(), EventHook) and config.matcher_warning:
        yield f"The hook {hook.name} may never run. {config.matcher_warning}"
    if hook.kind == "command":
        yield f"The hook {hook.name} runs a command on this machine: {hook.config['command']}"
    elif hook.kind == "webhook":
        yield f"The hook {hook.name} sends what the agent does to {hook.config['url']}"
    elif hook.runs_code:
        yield f"The hook {hook.name} runs Python code outside the sandbox. {config.summary()}"


def spec_warnings(spec: SpecDefinition) -> Iterator[str]:
    if not spec.sandbox.enabled:
        yield (
            f"The spec {spec.name} turns the sandbox off, so its commands could read secrets "
            "and approve the agent's own calls."
        )
    for name, server in spec.mcp_servers.items():
        if server.type == "stdio":
            command = shlex.join([server.command, *server.args])
            yield f"The spec {spec.name} runs the MCP server {name} unsandboxed: {command}"
        else:
            yield f"The spec {spec.name} connects to the MCP server {name} at {server.url}"
    if spec.workspace.source == "in_place":
        yield f"The spec {spec.name} changes {spec.workspace.path} itself, not a copy."


def loosening_warnings(before: SpecDefinition, after: SpecDefinition) -> Iterator[str]:
    enforced = {use.name for use in after.hooks if not use.observe}
    if lost := [use.name for use in before.hooks if not use.observe and use.name not in enforced]:
        yield f"The spec {after.name} is no longer guarded by {', '.join(lost)}."
    if _STRICTNESS.index(after.otherwise) < _STRICTNESS.index(before.otherwise):
        yield f"The spec {after.name} goes from otherwise: {before.otherwise} to {after.otherwise}."
    if after.access.is_wider_than(before.access):
        yield f"The spec {after.name} opens to more people: {before.access} → {after.access}."


def approver_loosening_warnings(before: HookDefinition, after: HookDefinition) -> Iterator[str]:
    old, new = before.approvers, after.approvers
    if old and (not new or new.count < old.count or not set(new.groups) <= set(old.groups)):
        yield f"The hook {after.name} needed {old}, and now needs {new or 'any one operator'}."


def group_warnings(spec: SpecDefinition, stored: Collection[str]) -> Iterator[str]:
    for name in spec.access.groups:
        if name not in stored:
            yield f"There is no group named {name}, so it gives nobody access to {spec.name}."


def baseline_loosening_warnings(
    before: BaselineDefinition, after: BaselineDefinition
) -> Iterator[str]:
    if lost := [name for name in before.enforced if name not in after.enforced]:
        yield f"The baseline no longer enforces {', '.join(lost)}."
    if before.require_sandbox and not after.require_sandbox:
        yield "The baseline no longer requires the sandbox."
    if after.allows_own_sessions and not before.allows_own_sessions:
        yield "The baseline now allows sessions that people start themselves."


def secret_warnings(name: str, used: Collection[str], stored: Collection[str]) -> Iterator[str]:
    if missing := [secret for secret in dict.fromkeys(used) if secret not in stored]:
        yield f"{name} needs these secrets to be stored in Settings: {', '.join(missing)}."


def allow_list_warnings(spec: SpecDefinition, hooks: Mapping[str, HookDefinition]) -> Iterator[str]:
    if spec.otherwise != "allow":
        return
    for hook in (hooks[use.name] for use in spec.hooks if not use.observe):
        if (hook.kind == "permissions" and hook.config.get("allow")) or (
            hook.kind == "rule" and hook.config["action"] == "allow"
        ):
            yield (
                f"The allow list in {hook.name} restricts nothing: the spec {spec.name} has "
                "otherwise: allow, so calls that are not on it run too. Choose ask or deny."
            )


def _masks(data: object) -> set[str]:
    return {mask[0] for text in texts_in(data) for mask in MASK.finditer(text)}


def refuse_masks_over_values(new: Definition, stored: Definition, masker: Masker) -> None:
    """Refuses to store a mask over a real value. A preview masks both, so would show no change."""
    before = tidy(stored)
    exported = _masks(masker.value(before)) - _masks(before)
    for key, part in tidy(new).items():
        if lost := sorted(_masks(part) & exported):
            raise Invalid.field(
                key,
                f"The mask {lost[0]} would replace a value that has since become a secret, and "
                "is only text. Write this part without it, or delete the secret, stop masking it "
                "in Settings and export again.",
            )


def mask_warnings(owner: str, definition: Definition) -> Iterator[str]:
    for mask in sorted(_masks(tidy(definition))):
        yield f"{owner} holds the mask {mask}, which is only text and stands for no value."
