"""Exporting hooks, specs and the baseline, and importing them, all or nothing."""

import hashlib
import json
from collections.abc import Iterator
from typing import Literal

from django.db import transaction

from hooks_registry.errors import Conflict, Invalid, Location
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.secrecy.masking import Masker
from sessions.configuration.approvers import why_too_few
from sessions.configuration.baseline import (
    baseline_chain,
    baseline_warnings,
    current_baseline,
    update_baseline,
)
from sessions.configuration.bench import broken_examples
from sessions.configuration.files import warnings
from sessions.configuration.files.file import ConfigFile
from sessions.configuration.files.preview import Change, Incoming, Preview
from sessions.configuration.files.tidy import Definition, as_yaml, tidy, tidy_file
from sessions.configuration.files.warnings import mask_warnings, refuse_masks_over_values
from sessions.configuration.hooks import create_hook, update_hook
from sessions.configuration.secrets import current_masker
from sessions.configuration.specs import create_spec, get_spec, list_specs, update_spec
from sessions.models import Group, Secret, Spec
from sessions.record.change_log import log_change
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition


def export_configuration(
    *, spec: str | None = None, baseline: bool = False, viewer: Actor | None = None
) -> str:
    """Everything as YAML, or else only one `spec` or the `baseline`, with the hooks it uses."""
    hooks, specs, shared = _stored_hooks(), _stored_specs(viewer), current_baseline()
    if spec is not None or baseline:
        specs = {} if spec is None else {spec: get_spec(name=spec, viewer=viewer).definition}
        names = [use.name for each in specs.values() for use in each.hooks]
        hooks = {name: hooks[name] for name in (shared.names if baseline else []) + names}
    else:
        baseline = shared != BaselineDefinition()
    config = ConfigFile.model_construct(
        hooks=[*hooks.values()], specs=[*specs.values()], baseline=shared if baseline else None
    )
    # A value may have been stored as a secret after it was typed into a hook or spec.
    return as_yaml(current_masker().value(tidy_file(config)))


@transaction.atomic
def preview_import(*, incoming: Incoming, author: Actor) -> Preview:
    """Imports and rolls back, so that a preview refuses whatever the import would."""
    preview = apply_import(incoming=incoming, author=author)
    transaction.set_rollback(True)
    return preview


@transaction.atomic
def apply_import(*, incoming: Incoming, author: Actor, digest: str | None = None) -> Preview:
    """With a preview's `digest`, does exactly what that preview showed, or nothing."""
    config, masker = incoming.config, current_masker()
    list(Hook.objects.filter(name__in=[hook.name for hook in config.hooks]).select_for_update())
    list(Spec.objects.filter(name__in=[spec.name for spec in config.specs]).select_for_update())
    hooks, specs = _stored_hooks(), _stored_specs(author)
    of_hooks = [_change("hook", hooks.get(new.name), new, masker) for new in config.hooks]
    of_specs = [_change("spec", specs.get(new.name), new, masker) for new in config.specs]
    baseline = current_baseline()
    baselines = [] if config.baseline is None else [config.baseline]
    of_baseline = [_change("baseline", baseline, new, masker) for new in baselines]
    for change in (change for change in of_hooks if change.action == "changed"):
        change.used_by = [name for name, spec in specs.items() if _uses(spec, {change.name})]
        change.used_by += ["the baseline"] * (change.name in baseline.names)
    changes = [*of_hooks, *of_specs, *of_baseline]
    found = hashlib.sha256(json.dumps([each.model_dump() for each in changes]).encode()).hexdigest()
    if digest not in (None, found):
        raise Conflict("Something changed after the preview was made. Nothing was imported.")

    problems: dict[Location, str] = {}
    for key, entries, planned, stored in (
        ("hooks", config.hooks, of_hooks, hooks),
        ("specs", config.specs, of_specs, specs),
        ("baseline", baselines, of_baseline, {"baseline": baseline}),
    ):
        for index, change in enumerate(planned):
            try:
                if change.action == "changed":
                    refuse_masks_over_values(entries[index], stored[change.name], masker)
                _store(entries[index], change, author)
            except Invalid as error:
                entry = (key,) if key == "baseline" else (key, index)
                problems |= {(*entry, *at): what for at, what in error.problems.items()}
        if problems:
            fault = Invalid(problems)
            raise incoming.document.with_lines(fault) if incoming.document else fault

    broken = [
        f"{new.name}: {tried}"
        for new in config.hooks
        for tried in broken_examples(before=hooks.get(new.name, new.with_examples(None)), after=new)
    ]
    if made := [each.title for each in changes if each.action != "unchanged"]:
        log_change(author, "applied", "import", found[:8], ", ".join(made))
    warned = [*broken, *_warnings(config, changes, specs), *incoming.warnings]
    for new in config.hooks:
        warned += warnings.approver_loosening_warnings(hooks.get(new.name, new), new)
    warned += warnings.baseline_loosening_warnings(baseline, current_baseline())
    warned += baseline_warnings(current_baseline(), viewer=author)
    return Preview(
        changes=changes,
        warnings=masker.value(list(dict.fromkeys(warned))),
        left_out=masker.value(incoming.left_out),
        digest=found,
    )


def guard_warnings(*, spec: Spec) -> list[str]:
    hooks = {hook.name: hook.version.definition for hook in spec.hooks.select_related("current")}
    baseline = current_baseline()
    chain = [*hooks.values(), *(hook.definition for hook in baseline_chain(baseline))]
    refusal = baseline.why_refused(spec.definition, chain)
    return [
        *([f"{refusal} It cannot be launched."] if refusal else []),
        *(f"{'.'.join(map(str, where))}: {flaw}" for where, flaw in spec.definition.flaws()),
        *(
            f"The hook {name} does not guard what it seems to. {flaw}"
            for name, hook in hooks.items()
            for flaw in hook.flaws
        ),
        *warnings.allow_list_warnings(spec.definition, hooks),
        *warnings.group_warnings(spec.definition, _stored_groups()),
    ]


def _stored_hooks() -> dict[str, HookDefinition]:
    return {hook.name: hook.definition for hook in Hook.objects.active()}


def _stored_specs(viewer: Actor | None) -> dict[str, SpecDefinition]:
    return {spec.name: spec.definition for spec in list_specs(viewer=viewer)}


def _stored_groups() -> set[str]:
    return set(Group.objects.values_list("name", flat=True))


def _uses(spec: SpecDefinition, hooks: set[str]) -> bool:
    return any(use.name in hooks for use in spec.hooks)


def _change(
    kind: Literal["hook", "spec", "baseline"],
    stored: Definition | None,
    new: Definition,
    masker: Masker,
) -> Change:
    if isinstance(new, HookDefinition):
        kept = stored.examples if isinstance(stored, HookDefinition) else None
        new = new.with_examples(kept if new.examples is None else new.examples or None)
    name = kind if isinstance(new, BaselineDefinition) else new.name
    after = masker.value(tidy(new))
    if stored is None:
        return Change(type=kind, name=name, action="created", before="", after=as_yaml(after))
    before = masker.value(tidy(stored))
    # As JSON, since Python takes true for 1; sorted, since PostgreSQL reorders keys.
    same = json.dumps(before, sort_keys=True) == json.dumps(after, sort_keys=True)
    return Change(
        type=kind,
        name=name,
        action="unchanged" if same else "changed",
        before=as_yaml(before),
        after=as_yaml(after),
    )


def _store(definition: Definition, change: Change, author: Actor) -> None:
    match definition, change.action:
        case HookDefinition() as hook, "created":
            create_hook(definition=hook, author=author)
        case HookDefinition() as hook, "changed":
            update_hook(name=hook.name, definition=hook, author=author)
        case SpecDefinition() as spec, "created":
            create_spec(definition=spec, author=author)
        case SpecDefinition() as spec, "changed":
            update_spec(name=spec.name, definition=spec, author=author)
        case BaselineDefinition() as baseline, "changed":
            update_baseline(definition=baseline, author=author)


def _warnings(
    config: ConfigFile, changes: list[Change], earlier: dict[str, SpecDefinition]
) -> Iterator[str]:
    touched = {(change.type, change.name) for change in changes if change.action != "unchanged"}
    hooks, secrets = _stored_hooks(), set(Secret.objects.values_list("name", flat=True))
    for hook in (hook for hook in config.hooks if ("hook", hook.name) in touched):
        yield from warnings.hook_warnings(hook)
        if why := why_too_few(hook.approvers):
            yield f"The hook {hook.name} has too few approvers, or an unknown group. {why}"
        yield from mask_warnings(f"The hook {hook.name}", hook)
        used = hook.typed_config().secrets_used
        yield from warnings.secret_warnings(f"The hook {hook.name}", used, secrets)
    for spec in config.specs:
        if ("spec", spec.name) in touched:
            yield from warnings.spec_warnings(spec)
            yield from warnings.group_warnings(spec, _stored_groups())
            yield from mask_warnings(f"The spec {spec.name}", spec)
            yield from warnings.loosening_warnings(earlier.get(spec.name, spec), spec)
        yield from warnings.secret_warnings(f"The spec {spec.name}", spec.secrets_used, secrets)
    named = {hook.name for hook in config.hooks}
    others = {name: spec for name, spec in earlier.items() if _uses(spec, named)}
    for spec in (others | {spec.name: spec for spec in config.specs}).values():
        yield from warnings.allow_list_warnings(spec, hooks)
