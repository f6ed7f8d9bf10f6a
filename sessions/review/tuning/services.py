"""The test bench on this installation, and the examples of stored hooks."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from hooks_registry.builtins import BUILT_INS
from hooks_registry.errors import Forbidden, Invalid
from hooks_registry.models import Actor, Hook
from hooks_registry.registry import storing as registry
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.registry.examples import MAX_EXAMPLES, Example, Trial, TrialStep
from sessions.agent.guard_builder import chained_hooks
from sessions.configuration.baseline import baseline_chain, current_baseline
from sessions.configuration.bench import Bench
from sessions.configuration.bench_steps import Played
from sessions.configuration.secrets import current_masker, refuse_secret_values, secret_values
from sessions.review.tuning.bench_workspace import in_fresh_workspace
from sessions.review.tuning.passes import Pass, passes_of
from sessions.specs.baseline import in_force
from sessions.specs.definition import SpecDefinition


@dataclass(frozen=True)
class Result:
    steps: list[Played]
    """What the hooks did at each step. It ends early at a step where a hook fails."""
    tried: Played
    """The step that was asked about, or the earlier one at which a hook failed."""
    passes: list[Pass]
    untried: list[str]
    """Hooks that run code, and were left out."""
    where: str
    """Says in which folder a spec's command hooks ran, if any did."""
    ended_early: bool
    """Whether a hook failed before the step that was asked about."""


def open_bench(*, author: Actor, run_code: bool = False) -> Bench:
    if run_code and author.role != "admin":
        raise Forbidden("Only an admin can try a hook that runs code.")
    secrets, masker = secret_values(), current_masker()
    return Bench(run_code, secrets=secrets, masker=masker, protected=settings.PROTECTED_PATHS)


def try_call(
    *,
    bench: Bench,
    trial: Trial,
    spec: SpecDefinition | None = None,
    drafts: Sequence[HookDefinition] = (),
    later: Sequence[TrialStep] = (),
) -> Result:
    """Plays a trial, and then the `later` steps. Drafts replace a spec's hooks of the same name,
    or else are the whole chain.
    """
    chain = [ChainedHook(definition=draft) for draft in drafts]
    if spec is not None:
        stored = Hook.objects.active().filter(name__in=[use.name for use in spec.hooks])
        numbers = {hook.name: hook.version.number for hook in stored}
        for draft in drafts:
            numbers.pop(draft.name, None)
        chain = [
            hook.model_copy(update={"version": numbers.get(hook.definition.name)})
            for hook in chained_hooks(spec, [*(hook.definition for hook in stored), *drafts])
        ]
        chain = in_force([*baseline_chain(current_baseline(), drafts), *chain])
    hooks = [hook.definition for hook in chain if spec]
    with in_fresh_workspace(bench, spec, hooks) as (placed, where):
        steps = placed.play([*trial.steps, *later], chain, spec)
    tried = [hook for hook in chain if bench.tries(hook.definition)]
    played, passes = steps[: len(trial.steps)][-1], []
    if decision := played.decision:
        first = decision.tool_input if decision.first_input is None else decision.first_input
        passes = passes_of(decision.steps, tried, first, built_ins=BUILT_INS if spec else ())
    untried = [hook.definition.name for hook in chain if hook not in tried]
    return Result(steps, played, passes, untried, where, len(steps) < len(trial.steps))


def with_example(examples: Sequence[Example], example: Example) -> list[Example]:
    """The examples with this one added, in place of any other example of the same call."""
    refuse_secret_values(example)
    others = [other for other in examples if other.key != example.key]
    if len(others) >= MAX_EXAMPLES:
        raise Invalid({(): f"A hook has at most {MAX_EXAMPLES} examples. Remove one first."})
    return [*others, example]


@transaction.atomic
def add_example(*, name: str, example: Example, author: Actor) -> Hook:
    hook = _editable(name, author)
    return registry.set_examples(hook, with_example(hook.definition.examples or [], example))


@transaction.atomic
def remove_example(*, name: str, key: str, author: Actor) -> Hook:
    hook = _editable(name, author)
    return registry.set_examples(hook, [e for e in hook.definition.examples or [] if e.key != key])


def _editable(name: str, author: Actor) -> Hook:
    if author.role != "admin":
        raise Forbidden("Only an admin can change a hook's examples.")
    return registry.lock_hook(name=name)
